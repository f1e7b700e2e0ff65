package cachestore

import (
	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/cachestore/rules"
)

// A Budget is what one load has to fit: the MAXLOADS, EACH, RATE and BREAKER of every guard
// that covers its key. It is good until the end of the command.
type Budget struct {
	t      *Txn
	guards []*guards.Guard
	load   guards.Load
}

// budget returns the budget of a load of key with a token. Under rules 1 only the key's own guard has a say.
func (gs Guards) budget(key []byte) Budget {
	t := gs.t
	b := Budget{t: t, load: guards.Load{ID: guards.LoadID{Key: t.Hash(key)}, Key: key}}
	if t.Rules() >= rules.V2 {
		b.guards = t.db.guards.All(key)
		t.Work(rules.VisitSteps * len(b.guards))
	} else if g := gs.Of(key); g != nil {
		b.guards = []*guards.Guard{g}
	}
	return b
}

// PlainBudget returns the budget of a miss of key under AUTO. Such a miss has to fit beside the
// loads that have tokens, but never counts against them, and has nothing to do with breakers.
//
// Misses with the same call, unless that is 0, share one place and one start. Ask each of them
// whether it is Full before any of them Starts. To Finish one, call may be 0.
func (gs Guards) PlainBudget(key []byte, call uint64) Budget {
	b := gs.budget(key)
	b.load.Call, b.load.Plain = call, true
	return b
}

// Full returns a guard that has no room for the load, or nil. It changes nothing.
func (b *Budget) Full() *guards.Guard {
	for _, g := range b.guards {
		if g.Full(&b.load, b.t.Now, b.t.Work) {
			return g
		}
	}
	return nil
}

// broken returns a guard whose breaker turns the load away, or nil. An early refresh may be
// ignored, so it makes no probe.
func (b *Budget) broken(keyHasFailed, early bool) *guards.Guard {
	for _, g := range b.guards {
		if g.BreakerRefuses(&b.load, b.t.Now, keyHasFailed) || g.Open() && early {
			return g
		}
	}
	return nil
}

// Start spends the budget. The load keeps its place until it is finished with the same token,
// or until this time. No other running load of the key may have that token.
func (b *Budget) Start(token uint64, until int64) {
	b.load.ID.Token, b.load.Until = token, until
	nests{b.t}.put(&b.load)
	for _, g := range b.guards {
		b.t.Guards().edit(g, func() { g.Start(&b.load, b.t.Now, b.t.Rules()) })
	}
}

func (b *Budget) extend(token uint64, until int64) {
	b.load.ID.Token, b.load.Until = token, until
	b.load.Inside = nests{b.t}.of(b.load.ID)
	nests{b.t}.put(&b.load)
	for _, g := range b.guards {
		b.t.Guards().edit(g, func() { g.Extend(&b.load) })
	}
}

// Finish gives the load's place up, if it still has one.
func (b *Budget) Finish(token uint64) { b.report(token, guards.Abandoned, nil) }

// report tells the guards how a load ended, even if its token has been fenced.
func (b *Budget) report(token uint64, outcome guards.Outcome, message []byte) {
	t := b.t
	if t.Rules() >= rules.V2 {
		message = nil // it stays with its key
	}
	b.load.ID.Token = token
	nests{t}.forget(b.load.ID)
	for _, g := range b.guards {
		if g.Holds(&b.load) || t.Loads().CanFill(b.load.Key, token) {
			t.Guards().edit(g, func() { t.Work(g.Finish(&b.load, t.Now, outcome, message)) })
		}
	}
}
