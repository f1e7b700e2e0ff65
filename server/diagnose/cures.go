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
}

const (
	staleWindow = 60_000
	jitterPPM   = 100_000
	maxLoads    = 32
	minRate     = 50

	useGetOrLock = "Have the application read these keys with GETORLOCK and store them with FILL: "
)

// ruleFor returns the rule to amend. GUARD.SET replaces a whole rule, and a longer
// prefix would take keys away from the guard that they have.
func (s *survey) ruleFor(p place) guards.Rule {
	if g := s.guardOf(p.db, p.prefix); g != nil {
		return g.Rule
	}
	return guards.Rule{Prefix: p.prefix}
}

func setGuard(text string, db int, rule guards.Rule) Step {
	step := Step{Text: text}
	if db != 0 {
		step.Commands = []string{fmt.Sprint("SELECT ", db)}
	}
	step.Commands = append(step.Commands, stampede.GuardCommand(&rule))
	return step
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
	p := s.placeOfKey(h.Example)
	if p.prefix == "" {
		p.prefix = h.Key
	}
	if h.Plain {
		return s.curePlainHerd(p)
	}
	steps := s.amend("Serve the old value while one caller reloads it. This starts with the key's next write, and suits "+
		"only keys that may be read after their ttl:", p.db, withOneLoad(s.ruleFor(p), false))
	if h.Loss == cachestore.Deleted {
		steps = append(steps, Step{Text: "The key was deleted, which leaves nothing to serve. In place of DEL, have the application send:",
			Commands: []string{"INVALIDATE " + commands.Quote(h.Key)}})
	}
	if len(steps) == 0 {
		steps = []Step{{Text: "The guard has a stale window, but there was no old value. Make the load faster, " +
			"store the key ahead of its readers, or give it STALE FOREVER."}}
	}
	return steps
}

func (s *survey) curePlainHerd(p place) []Step {
	rule := s.ruleFor(p)
	if !rule.Auto {
		return s.amend("Let one caller load the key, and hold the others back until it is stored. This changes no reply:", p.db, withOneLoad(rule, true))
	}
	rule.Hold = min(2*rule.HoldTime(), guards.MaxHold)
	return append(
		s.amend("AUTO has let these callers through. If the load takes longer than HOLD, raise that, but keep it under the clients' timeout:", p.db, rule),
		Step{Text: useGetOrLock + "AUTO cannot hold callers that share a connection, or that read after READONLY, in MULTI or in a script."},
	)
}

// cureAvalanche budgets the loads. The origin's capacity is not known, only that it
// bears its usual load, and that the present one is too much.
func (s *survey) cureAvalanche(f family, rate, usual float64) []Step {
	plain := isPlain(f.examples)
	rule := withJitter(withOneLoad(s.ruleFor(f.place), plain))
	budget := roundDown(clamp(max(2*usual, rate/4)*f.share, minRate, guards.MaxBudget))
	budget = min(budget, roundDown(max(rate*f.share/2, 1)))
	if rule.Rate == 0 || rule.Rate > budget {
		rule.Rate = budget
	}
	if rule.MaxLoads == 0 {
		rule.MaxLoads = maxLoads
	}
	if !plain {
		return s.amend("Give the origin a budget, and spread the next expiries. Raise RATE and MAXLOADS as far as it can bear:", f.db, rule)
	}
	return append(
		s.amend("Hold misses back until the origin has room, and spread the next expiries. JITTER shortens ttls, so it suits only cached copies:", f.db, rule),
		Step{Text: useGetOrLock + "a plain read is held for no longer than HOLD, and then goes to the origin whatever the budget."},
	)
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
