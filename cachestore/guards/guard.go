package guards

import (
	"github.com/zeebo/xxh3"

	"github.com/corral-cache/corral/cachestore/rules"
)

// sweepInterval is how often a guard forgets the loads that never reported.
const sweepInterval = 1_000

// A Guard is a rule, and the state of the loads under it.
type Guard struct {
	Rule
	// A plain miss has to fit beside both ledgers, and a load with a token beside its own alone.
	// So junk that is read with GET cannot keep a GETORLOCK from the origin.
	tokens, plain ledger
	lines         lines
	breaker       breaker
	swept         int64 // when it last was; 0 until a load starts under rules 2
	// Granted and Failed count loads over the whole cluster.
	Granted, Failed uint64
}

// A ledger is what one kind of load has spent of a budget.
type ledger struct {
	places places
	starts starts
}

// A LoadID names one load by its token and the hash of its key.
type LoadID struct{ Token, Key uint64 }

// A Load is what a guard is told of the loading of one key.
type Load struct {
	ID     LoadID
	Key    []byte
	Until  int64    // when its lock ends
	Call   uint64   // the same for the keys of one query; 0 for a key on its own
	Inside []LoadID // the loads that are waiting for this one, nearest first
	Plain  bool     // it is a miss under AUTO, and has no lock
	Ticket uint64   // of such a miss, if it has had to wait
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

// HasBudget reports whether the rule has MAXLOADS, EACH or RATE.
func (r *Rule) HasBudget() bool { return r.MaxLoads != 0 || r.Each != 0 || r.Rate != 0 }

func (g *Guard) ledgerOf(l *Load) *ledger {
	if l.Plain {
		return &g.plain
	}
	return &g.tokens
}

// scopeOf names the value that l's key has for the stars.
func (g *Guard) scopeOf(l *Load) scope {
	end, _ := g.Covers(l.Key)
	return scope(xxh3.Hash(l.Key[:end]) | 1)
}

// Running counts the places that are in use.
func (g *Guard) Running(now int64) int {
	return g.tokens.places.count(wholeGuard, now) + g.plain.places.count(wholeGuard, now)
}

// Recent counts the starts within the window of RATE.
func (g *Guard) Recent(now int64) int {
	return g.tokens.starts.recent(now) + g.plain.starts.recent(now)
}

// Full reports whether MAXLOADS, EACH or RATE leaves no room for l. It tells work the steps
// that this took.
func (g *Guard) Full(l *Load, now int64, work func(steps int)) bool {
	return g.fullIn(wholeGuard, l, now, work) || g.Each != 0 && g.fullIn(g.scopeOf(l), l, now, work)
}

func (g *Guard) limitOf(s scope) int {
	if s == wholeGuard {
		return g.MaxLoads
	}
	return g.Each
}

func (g *Guard) fullIn(s scope, l *Load, now int64, work func(steps int)) bool {
	limit := g.limitOf(s)
	if limit != 0 && g.lacksPlace(s, limit-g.lines.ahead(s, l, limit, now), l, now, work) {
		return true
	}
	if s != wholeGuard || g.Rate == 0 || g.ledgerOf(l).places.batch(s, l, now) != nil {
		return false
	}
	if l.Plain {
		return g.Recent(now)+g.lines.ahead(s, l, g.Rate, now) >= g.Rate
	}
	return g.tokens.starts.recent(now) >= g.Rate
}

func (g *Guard) lacksPlace(s scope, limit int, l *Load, now int64, work func(steps int)) bool {
	plain := new(places)
	if l.Plain {
		plain = &g.plain.places
	}
	listed := len(g.tokens.places.taken[s]) + len(plain.taken[s])
	if listed < limit || g.ledgerOf(l).places.shares(s, l, now) {
		return false
	}
	work(listed / rules.PlacesCounted)
	return g.tokens.places.count(s, now)+plain.count(s, now) >= limit
}

// Start counts a load that has been granted. If the breaker is open, a load with a token is its probe.
func (g *Guard) Start(l *Load, now int64, version rules.Version) {
	if version >= rules.V2 {
		g.sweep(now)
	}
	g.Granted++
	spent := g.ledgerOf(l)
	if spent.places.batch(wholeGuard, l, now) == nil {
		spent.starts.add(now, g.Rate != 0)
	}
	// Under RATE alone a place caps nothing, but the rest of the batch finds its start there.
	if g.MaxLoads != 0 || g.Each != 0 || g.Rate != 0 && l.Call != 0 {
		spent.places.take(wholeGuard, l, g.MaxLoads, now)
	}
	if g.Each != 0 {
		spent.places.take(g.scopeOf(l), l, g.Each, now)
	}
	if g.Open() && !l.Plain {
		g.breaker.probe.take(wholeGuard, l, 1, now)
	}
}

func (g *Guard) sweep(now int64) {
	if now-g.swept >= sweepInterval {
		g.swept = now
		g.tokens.places.pruneAll(now)
		g.plain.places.pruneAll(now)
		g.lines.prune(now)
	}
}

// Holds reports whether the load has a place, or is the breaker's probe.
func (g *Guard) Holds(l *Load) bool {
	held := &g.ledgerOf(l).places
	return held.holds(wholeGuard, l.ID) || held.holds(g.scopeOf(l), l.ID) || g.breaker.probe.holds(wholeGuard, l.ID)
}

// Extend follows a change to when a load's lock ends.
func (g *Guard) Extend(l *Load) {
	held := &g.ledgerOf(l).places
	held.extend(wholeGuard, l.ID, l.Until)
	held.extend(g.scopeOf(l), l.ID, l.Until)
	g.breaker.probe.extend(wholeGuard, l.ID, l.Until)
}

// Finish ends a load's share of its place, and tells the breaker how it ended, unless it was a
// plain miss. It returns the steps that this took.
func (g *Guard) Finish(l *Load, now int64, outcome Outcome, message []byte) (steps int) {
	held := &g.ledgerOf(l).places
	steps = held.release(wholeGuard, l.ID)
	steps += held.release(g.scopeOf(l), l.ID)
	if l.Plain {
		return steps
	}
	if outcome == Failed {
		g.Failed++
	}
	g.breaker.finish(g.Breaker, l.ID, now, outcome, message)
	return steps
}
