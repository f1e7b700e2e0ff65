package cachestore

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/cachestore/loads"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
)

// MaxGuards bounds the guards of all databases together.
const MaxGuards = 10_000

var errTooManyGuards = fmt.Errorf("ERR the limit of %d guards is reached", MaxGuards)

// Guards keeps the guards of a database.
type Guards struct{ t *Txn }

// Guards returns the guards of the selected database.
func (t *Txn) Guards() Guards { return Guards{t} }

// Of returns the most specific guard of key, or nil.
func (gs Guards) Of(key []byte) *guards.Guard { return gs.t.db.guards.MostSpecific(key) }

// Limiting returns the most specific of key's guards that have a budget, or nil.
func (gs Guards) Limiting(key []byte) (best *guards.Guard) {
	for _, g := range gs.t.db.guards.All(key) {
		if g.HasBudget() && (best == nil || g.Outranks(&best.Rule, key)) {
			best = g
		}
	}
	return best
}

func (gs Guards) aging(key []byte) loads.Aging {
	if g := gs.Of(key); g != nil {
		return g.Aging
	}
	return loads.Aging{}
}

// edit must surround every change to a guard, for the sake of snapshots and the count of memory.
func (gs Guards) edit(g *guards.Guard, change func()) {
	tab, prefix := gs.t.db.tables[guardSpace], []byte(g.Prefix)
	tab.Edit(prefix)
	change()
	tab.Edited(gs.t.Hint, prefix)
}

// finish tells key's guards how a load ended, even if its token has been fenced.
func (gs Guards) finish(key []byte, token uint64, outcome guards.Outcome, message []byte) {
	budget := gs.budget(key)
	budget.report(token, outcome, message)
}

// All returns the guards in order of prefix.
func (gs Guards) All() (all []*guards.Guard) {
	for _, it := range gs.t.all(guardSpace) {
		all = append(all, it.Object.(*guards.Guard))
	}
	slices.SortFunc(all, func(a, b *guards.Guard) int { return strings.Compare(a.Prefix, b.Prefix) })
	return all
}

// UseFilter reports whether any guard has this filter.
func (gs Guards) UseFilter(name []byte) bool {
	for _, it := range gs.t.all(guardSpace) {
		if used := it.Object.(*guards.Guard).Filter; used != nil && bytes.Equal(used, name) {
			return true
		}
	}
	return false
}

// Set replaces the rule of a prefix.
func (gs Guards) Set(rule guards.Rule) error {
	t := gs.t
	if err := gs.vet(&rule); err != nil {
		return err
	}
	g := t.db.guards.Get(rule.Prefix)
	if g == nil {
		if count, _ := t.store.sum(guardSpace); count >= MaxGuards {
			return errTooManyGuards
		}
		g = &guards.Guard{Rule: rule}
		t.db.tables[guardSpace].Put([]byte(rule.Prefix), &Item{Kind: object.Guard, Object: g})
		t.store.indexGuard(t.index, g)
	} else {
		gs.edit(g, func() { g.SetRule(rule) })
		t.db.guards.Set(&rule, g) // its stars may have been literal
	}
	t.Work(rules.EntrySteps * t.db.setPreference(&rule))
	return nil
}

// indexGuard follows the storing of a new guard.
func (s *Store) indexGuard(db int, g *guards.Guard) {
	s.dbs[db].guards.Set(&g.Rule, g)
	s.tallies[g] = new(Tally)
}

// Delete reports whether the prefix had a guard.
func (gs Guards) Delete(prefix []byte) bool {
	t := gs.t
	none := &guards.Rule{Prefix: string(prefix)}
	delete(t.store.tallies, t.db.guards.Get(none.Prefix))
	t.db.guards.Set(none, nil)
	was := t.db.tables[guardSpace].Delete(prefix)
	t.Work(rules.EntrySteps * t.db.tables[guardSpace].Len())
	t.Work(rules.EntrySteps * t.db.setPreference(none))
	return was != object.None
}

// A Tally counts, by cause, the callers of this node that a guard kept from the
// origin. Refusals do not touch the log, so it is not replicated.
type Tally [Kept + 1]atomic.Uint64

// Kept is the place in a Tally for the queries that never ran, whatever the cause.
// Unlike the others, it counts a caller once however often that asks.
const Kept = Overloaded + 1

// Tally returns this node's counts for a guard.
func (gs Guards) Tally(g *guards.Guard) *Tally { return gs.t.store.tallies[g] }

// TallyOf returns the Tally of key's most specific guard, or nil.
func (gs Guards) TallyOf(key []byte) *Tally { return gs.Tally(gs.Of(key)) }

// count adds a refusal to the tally of g, which may be nil.
func (gs Guards) count(g *guards.Guard, cause Cause) {
	if g != nil && gs.t.Local && cause != NoCause && !gs.t.Early() {
		gs.Tally(g)[cause].Add(1)
	}
}
