package guards

import (
	"cmp"
	"slices"

	"github.com/corral-cache/corral/cachestore/rules"
)

// Loads reach the origin a little after their grants, some later than others.
// The extra time keeps the count within the rate where the origin takes it.
const rateWindow = 1_050

// A Guard is a rule, and the state of the loads under it.
type Guard struct {
	Rule
	running []place // in order of token, where the guard has MAXLOADS
	recent  []burst // oldest first, where it has RATE
	breaker breaker
	// Granted and Failed count loads over the whole cluster.
	Granted, Failed uint64
}

// A LoadID names one load by its token and the hash of its key.
type LoadID struct{ Token, Key uint64 }

// A place is held by a load until it finishes or its lock time is over.
type place struct {
	LoadID
	until int64
}

// A burst is the grants of one millisecond.
type burst struct {
	at     int64
	before uint64 // the guard's count of grants until then
}

// An Outcome is how a load ended.
type Outcome uint8

// The outcomes.
const (
	Succeeded Outcome = iota
	Failed
	Abandoned
)

// SetRule replaces the rule. Loads that are running keep their places.
func (g *Guard) SetRule(rule Rule) {
	if g.Breaker != rule.Breaker {
		g.breaker = breaker{}
	}
	g.Rule = rule
}

// Running counts the loads that hold a place under MAXLOADS.
func (g *Guard) Running(now int64) (n int) {
	for _, p := range g.running {
		if now < p.until {
			n++
		}
	}
	return n
}

// Recent counts the grants that count against RATE.
func (g *Guard) Recent(now int64) int {
	if i := g.firstRecent(now); i < len(g.recent) {
		return int(g.Granted - g.recent[i].before)
	}
	return 0
}

func (g *Guard) firstRecent(now int64) int {
	i, _ := slices.BinarySearchFunc(g.recent, now-rateWindow+1, func(b burst, at int64) int { return cmp.Compare(b.at, at) })
	return i
}

// Full reports whether MAXLOADS or RATE leaves no room for another load. It tells work
// the steps that this took.
func (g *Guard) Full(now int64, work func(steps int)) bool {
	if g.MaxLoads != 0 && len(g.running) >= g.MaxLoads {
		work(len(g.running) / rules.PlacesCounted)
		if g.Running(now) >= g.MaxLoads {
			return true
		}
	}
	return g.Rate != 0 && g.Recent(now) >= g.Rate
}

// Start counts a load that has been granted. If the breaker is open, the load is its probe.
func (g *Guard) Start(id LoadID, now, until int64) {
	if g.MaxLoads != 0 {
		if len(g.running) >= g.MaxLoads {
			g.running = slices.DeleteFunc(g.running, func(p place) bool { return p.until <= now })
		}
		g.running = append(g.running, place{id, until})
	}
	if n := len(g.recent); g.Rate != 0 && (n == 0 || g.recent[n-1].at != now) {
		g.recent = append(g.recent[g.firstRecent(now):], burst{now, g.Granted})
	}
	g.Granted++
	if g.Open() {
		g.breaker.probe = place{id, until}
	}
}

func (g *Guard) placeOf(id LoadID) (int, bool) {
	i, found := slices.BinarySearchFunc(g.running, id.Token, func(p place, token uint64) int { return cmp.Compare(p.Token, token) })
	return i, found && g.running[i].Key == id.Key
}

// Holds reports whether the load has a place, or is the breaker's probe.
func (g *Guard) Holds(id LoadID) bool {
	_, placed := g.placeOf(id)
	return placed || g.breaker.isProbe(id)
}

// Extend follows a change to when a load's lock ends.
func (g *Guard) Extend(id LoadID, until int64) {
	if i, found := g.placeOf(id); found {
		g.running[i].until = until
	}
	if g.breaker.isProbe(id) {
		g.breaker.probe.until = until
	}
}

// Finish frees a load's place, and tells the breaker how it ended. It returns the steps
// that this took.
func (g *Guard) Finish(id LoadID, now int64, outcome Outcome, message []byte) (steps int) {
	if i, found := g.placeOf(id); found {
		steps = (len(g.running) - i) / rules.PlacesMoved
		g.running = slices.Delete(g.running, i, i+1)
	}
	if outcome == Failed {
		g.Failed++
	}
	g.breaker.finish(g.Breaker, id, now, outcome, message)
	return steps
}
