package cachestore

import (
	"cmp"
	"slices"

	"github.com/corral-cache/corral/cachestore/rules"
)

const (
	// MaxBudget bounds a guard's MAXLOADS and RATE.
	MaxBudget = 1_000_000
	// MaxBreaker bounds a guard's BREAKER.
	MaxBreaker = 10_000

	// Loads reach the origin a little after their grants, some later than others.
	// The extra time keeps the count within the rate where the origin takes it.
	rateWindow = 1_050

	// A key that has failed may probe only after the others have had their chance.
	// Together these let loading resume within five seconds of a recovery.
	maxBreakerDelay = 4_000
	failedKeyDelay  = 500
)

// A budget tracks the loads under a guard.
type budget struct {
	running []place // in order of token, where the guard has MAXLOADS
	recent  []burst // oldest first, where it has RATE
}

// A place is held by a load until it reports back or its lock time is over.
// Voiding does not free it, since the origin is still at work.
type place struct {
	token uint64
	key   uint64 // the key's hash
	until int64
}

// A burst is the grants of one millisecond.
type burst struct {
	at     int64
	before uint64 // the guard's count of grants until then
}

// A breaker is open from its first backoff until a load succeeds.
type breaker struct {
	failing []uint64 // the hashes of the keys that have failed in a row
	probe   place
	backoff
}

type result uint8

const (
	succeeded result = iota
	faulted
	abandoned
)

func (t *Txn) keyHash(key []byte) uint64 { return t.db.tables[values].Hash(key) }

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

// Open reports whether the breaker has tripped.
func (g *Guard) Open() bool { return g.breaker.failed != 0 }

func (g *Guard) spent(t *Txn) bool {
	if g.MaxLoads != 0 && len(g.running) >= g.MaxLoads {
		if t.Work(len(g.running) / rules.PlacesCounted); g.Running(t.Now) >= g.MaxLoads {
			return true
		}
	}
	return g.Rate != 0 && g.Recent(t.Now) >= g.Rate
}

func (g *Guard) refusesProbe(now int64, keyHasFailed bool) bool {
	next := g.breaker.ends()
	if keyHasFailed {
		next += failedKeyDelay
	}
	return g.Open() && (now < next || now < g.breaker.probe.until)
}

func (g *Guard) start(now int64, p place) {
	if g.MaxLoads != 0 {
		if len(g.running) >= g.MaxLoads {
			g.running = slices.DeleteFunc(g.running, func(p place) bool { return p.until <= now })
		}
		g.running = append(g.running, p)
	}
	if n := len(g.recent); g.Rate != 0 && (n == 0 || g.recent[n-1].at != now) {
		g.recent = append(g.recent[g.firstRecent(now):], burst{now, g.Granted})
	}
	if g.Granted++; g.Open() {
		g.breaker.probe = p
	}
}

func (g *Guard) place(token uint64) (int, bool) {
	return slices.BinarySearchFunc(g.running, token, func(p place, token uint64) int { return cmp.Compare(p.token, token) })
}

func (g *Guard) extend(token uint64, until int64) {
	if i, found := g.place(token); found {
		g.running[i].until = until
	}
	if g.breaker.probe.token == token {
		g.breaker.probe.until = until
	}
}

// report tells key's guard how a load ended, whether or not its token is still good.
func (t *Txn) report(key []byte, token uint64, r result, message []byte) {
	g := t.GuardOf(key)
	if g == nil {
		return
	}
	hash := t.keyHash(key)
	i, placed := g.place(token)
	placed = placed && g.running[i].key == hash
	probed := g.Open() && g.breaker.probe.token == token && g.breaker.probe.key == hash
	if !placed && !probed && !t.CanFill(key, token) {
		return
	}
	if t.Rules() >= rules.V2 {
		message = nil // it stays with its key
	}
	t.editGuard(g, func() {
		if placed {
			t.Work((len(g.running) - i) / rules.PlacesMoved)
			g.running = slices.Delete(g.running, i, i+1)
		}
		if probed {
			g.breaker.probe = place{}
		}
		switch r {
		case succeeded:
			g.breaker = breaker{}
		case faulted:
			g.fail(t.Now, hash, probed, message)
		}
	})
}

// fail counts a failure. Once the breaker is open only probes lengthen its delay:
// other loads began before it opened, and tell nothing new.
func (g *Guard) fail(now int64, key uint64, probed bool, message []byte) {
	g.Failed++
	b := &g.breaker
	if g.Breaker == 0 || g.Open() && !probed {
		return
	}
	if !probed && !slices.Contains(b.failing, key) {
		b.failing = append(b.failing, key)
	}
	if len(b.failing) >= g.Breaker {
		b.fail(now, maxBreakerDelay, message)
	}
}
