package diagnose

import (
	"fmt"
	"math"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/stampede"
)

// A Step is one thing to do.
type Step struct {
	Text string
	// Commands are for redis-cli, and Shell for a shell.
	Commands []string
	Shell    string
	// Placeholder is the last word of the command, if the user must replace that with Fill.
	Placeholder, Fill string
}

const (
	staleWindow = 60_000
	jitterPPM   = 100_000
	maxLoads    = 32
	minRate     = 50
	// maxHold is the longest HOLD to raise further. Clients time out soon after twice that.
	maxHold = 1000
)

// done stands for a cure that has been applied since the misses that call for it.
func done(rule *guards.Rule) []Step {
	return []Step{{Text: fmt.Sprintf("Nothing is left to do: the guard on %s now has the cure.", Legible(rule.Prefix))}}
}

func setGuard(text string, db int, rule guards.Rule) Step {
	return Step{Text: text, Commands: inDB(db, stampede.GuardCommand(&rule))}
}

// inDB leaves the prompt in database 0, for which the other cures are written.
func inDB(db int, command string) []string {
	if db == 0 {
		return []string{command}
	}
	return []string{fmt.Sprint("SELECT ", db), command, "SELECT 0"}
}

// amend is setGuard, unless the rule is in force already.
func (s *survey) amend(text string, db int, rule guards.Rule) []Step {
	if g := s.guardOf(db, rule.Prefix); g != nil && stampede.GuardCommand(&g.Rule) == stampede.GuardCommand(&rule) {
		return nil
	}
	return []Step{setGuard(text, db, rule)}
}

// withOneLoad keeps a herd from the origin: plain reads are held, and GETORLOCK gets the old value.
func withOneLoad(r guards.Rule, plain bool) guards.Rule {
	if plain {
		r.Auto = true
	} else if r.Stale == 0 {
		r.HasStale, r.Stale = true, staleWindow
	}
	return r
}

func withJitter(r guards.Rule) guards.Rule {
	if r.Jitter == 0 && r.JitterPPM == 0 {
		r.HasJitter, r.JitterPPM = true, jitterPPM
	}
	return r
}

func (s *survey) cureBreakdown(h Herd) []Step {
	rule := s.ruleFor(s.placeOfKey(h.Example))
	mixed := !s.holdsOneKind(h.DB, &rule)
	if mixed {
		rule = s.ruleFor(place{h.DB, h.Key})
	}
	if h.Plain {
		return s.curePlainHerd(h, rule)
	}
	var steps []Step
	switch {
	case rule.Stale != 0:
	case mixed && s.coversOthers(h.DB, &rule):
		steps = append(steps, Step{Text: "Serve the old value while one caller reloads it: have the application add STALE 1m to this key's FILL. " +
			"A guard would also keep other keys that start in the same way past their ttl."})
	default:
		steps = append(steps, setGuard("Serve the old value while one caller reloads it. This starts with the key's next write, and suits "+
			"only keys that may be read after their ttl:", h.DB, withOneLoad(rule, false)))
	}
	switch {
	case h.Loss == cachestore.Deleted:
		return append(steps, s.invalidate(h))
	case len(steps) > 0:
		return steps
	case !h.Guarded:
		return done(&rule)
	}
	return []Step{{Text: "The guard has a stale window, but there was no old value. Make the load faster, " +
		"store the key ahead of its readers, or give it STALE FOREVER."}}
}

func (s *survey) invalidate(h Herd) Step {
	step := Step{Text: "The key was deleted, which leaves nothing to serve. In place of DEL, have the application send:"}
	key, found := wholeKey(s.machine, h.ID, h.Key)
	key = commands.Quote(key)
	if !found {
		key, step.Placeholder, step.Fill = "KEY", "KEY", "the whole key, which is too long to be remembered"
	}
	step.Commands = inDB(h.DB, "INVALIDATE "+key)
	return step
}

func (s *survey) curePlainHerd(h Herd, rule guards.Rule) []Step {
	switch {
	case !rule.Auto:
		return s.amend("Let one caller load the key, and hold the others back until it is stored. This changes no reply:", h.DB, withOneLoad(rule, true))
	case !h.Guarded:
		return done(&rule)
	}
	steps := []Step{usePackage(h.Example, "AUTO is set already, and cannot hold callers that share a connection, or that read after READONLY, in MULTI or in a script.")}
	if rule.HoldTime() > maxHold {
		return steps
	}
	rule.Hold = 2 * rule.HoldTime()
	return append(steps, setGuard("If the load takes longer than HOLD, raise that, but keep it under the clients' timeout:", h.DB, rule))
}

// spreading returns the rule that keeps a family's keys from being loaded all at once, but for
// its budget, and what to say of it. Where there may be other keys, it changes no reply.
func (s *survey) spreading(f family) (rule guards.Rule, advice string) {
	rule, plain := s.ruleFor(f.place), isPlain(f.examples)
	if !s.holdsOneKind(f.db, &rule) {
		rule.Auto = rule.Auto || plain
		return rule, "Other kinds of key may have this prefix, so this changes no value and no ttl:"
	}
	return withJitter(withOneLoad(rule, plain)), "JITTER spreads the next expiries, and suits only cached copies:"
}

// cureAvalanche budgets the loads. The origin's capacity is not known, only that it
// bears its usual load, and that the present one is too much.
func (s *survey) cureAvalanche(f family, rate, usual float64) []Step {
	rule, advice := s.spreading(f)
	budget := roundDown(clamp(max(2*usual, rate/4)*f.share, minRate, guards.MaxBudget))
	budget = min(budget, roundDown(max(rate*f.share/2, 1)))
	if rule.Rate == 0 || rule.Rate > budget {
		rule.Rate = budget
	}
	if rule.MaxLoads == 0 {
		rule.MaxLoads = maxLoads
	}
	steps := s.amend("Give the origin a budget, and raise RATE and MAXLOADS as far as it can bear. "+advice, f.db, rule)
	if isPlain(f.examples) {
		return append(steps, usePackage(f.examples[0], "A plain read is held for no longer than HOLD, and then goes to the origin whatever the budget."))
	}
	if len(steps) == 0 {
		return done(&rule)
	}
	return steps
}

// roundDown keeps two digits.
func roundDown(x float64) int {
	unit := math.Pow(10, max(math.Floor(math.Log10(x))-1, 0))
	return int(math.Floor(x/unit) * unit)
}

func isPlain(examples []Example) bool {
	return shareOf(examples, func(e Example) bool { return e.Plain }) > 0.5
}

func shareOf(examples []Example, is func(Example) bool) float64 {
	var part, whole float64
	for _, e := range examples {
		whole += e.Weight
		if is(e) {
			part += e.Weight
		}
	}
	return ratio(part, whole)
}
