package diagnose

import (
	"fmt"
	"math"
	"slices"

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

func withStale(r guards.Rule, plain bool) guards.Rule {
	r.Auto = r.Auto || plain
	if r.Stale == 0 {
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
	steps := s.amend("Serve the old value while one caller reloads it. This starts with the key's next write, and suits "+
		"only keys that may be read after their ttl:", p.db, withStale(s.ruleFor(p), h.Plain))
	if h.Loss == cachestore.Deleted {
		steps = append(steps, Step{Text: "The key was deleted, which leaves nothing to serve. In place of DEL, have the application send:",
			Commands: []string{"INVALIDATE " + commands.Quote(h.Key)}})
	}
	switch {
	case h.Plain && h.Loss != cachestore.Expired && h.Loss != cachestore.Deleted:
		steps = append(steps, Step{Text: useGetOrLock + "while a key holds nothing, every GET goes to the origin."})
	case len(steps) == 0:
		steps = []Step{{Text: "The guard has a stale window, but there was no old value. Make the load faster, " +
			"store the key ahead of its readers, or give it STALE FOREVER."}}
	}
	return steps
}

// cureAvalanche budgets the loads. The origin's capacity is not known, only that it
// bears its usual load, and that the present one is too much.
func (s *survey) cureAvalanche(f family, rate, usual float64) []Step {
	plain := isPlain(f.examples)
	rule := withJitter(withStale(s.ruleFor(f.place), plain))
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
	return slices.Concat(
		[]Step{{Text: "No command can hold back a GET that finds nothing. Until the cache is warm, limit the application's " +
			"connections to the origin, or shed traffic."}},
		s.amend("Keep the next expiries apart, and serve old values through them. This suits only keys that may be read after their ttl:", f.db, rule),
		[]Step{{Text: useGetOrLock + "the guard's budget then covers a cold start too."}},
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
