// Package inventory copies from the keyspace what INFO, the metrics, the diagnosis
// and the live page show of it.
package inventory

import (
	"cmp"
	"slices"
	"time"

	"github.com/corral-cache/corral/bloomstore"
	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/commands/stampede"
)

// MaxFilters bounds the filters that are listed, besides those that guards name.
const MaxFilters = 1000

// An Inventory is a node's state at one moment.
type Inventory struct {
	Now         int64 // the log's time
	Used        int64
	Unevictable int64
	Tags        int
	Settings    cachestore.Settings
	Counts      cachestore.Counts
	Databases   [cachestore.Databases]cachestore.Census
	Guards      []Guard
	Filters     []Filter
	Feeds       []Feed
}

// A Guard is a rule and its counters.
type Guard struct {
	DB int
	guards.Rule
	Running, Recent int
	Open            bool
	Granted, Failed uint64
	Tally           *cachestore.Tally
	Kept            uint64
	FilterState     string // missing, incomplete or behind; empty if it gates, or the guard has none
}

// A Filter is one that exists, or that a guard names.
type Filter struct {
	DB              int
	Name            string
	Missing         bool
	Reason          bloomstore.Reason
	Items, Capacity int64
	Scales          bool
}

// Take makes an inventory.
func Take(machine *machine.Machine) *Inventory {
	inv, now := new(Inventory), machine.Clock().Time(time.Now())
	machine.View(func(view *cachestore.Txn) {
		store := view.Store()
		inv.Now, inv.Used, inv.Settings, inv.Counts = view.Now, store.Used(), store.Settings, store.Counts
		inv.Unevictable = store.Unevictable()
		for db := range inv.Databases {
			inv.Databases[db] = store.Census(db)
			inv.add(view.In(db))
			inv.addFeeds(view.In(db), max(view.Now, now.UnixMilli()))
		}
	})
	order := func(a, b Filter) int { return cmp.Or(a.DB-b.DB, cmp.Compare(a.Name, b.Name)) }
	slices.SortFunc(inv.Filters, order)
	inv.Filters = slices.Compact(inv.Filters)
	return inv
}

func (inv *Inventory) add(db *cachestore.Txn) {
	inv.Tags += db.Tags().Count()
	for name := range db.Filters().All() {
		if len(inv.Filters) >= MaxFilters {
			break
		}
		inv.Filters = append(inv.Filters, describe(db, name))
	}
	for _, g := range db.Guards().All() {
		guard := Guard{
			DB: db.Index(), Rule: g.Rule, Running: g.Running(db.Now), Recent: g.Recent(db.Now),
			Open: g.Open(), Granted: g.Granted, Failed: g.Failed, Tally: db.Guards().Tally(g),
		}
		guard.Kept = guard.Tally[cachestore.Kept].Load()
		if g.Filter != nil {
			filter := describe(db, g.Filter)
			inv.Filters = append(inv.Filters, filter)
			if !filter.Gates() {
				guard.FilterState = filter.State()
			} else if db.Feeds().Behind(g.Filter) {
				guard.FilterState = "behind"
			}
		}
		inv.Guards = append(inv.Guards, guard)
	}
}

func describe(db *cachestore.Txn, name []byte) Filter {
	it, _ := db.Get(name)
	f, ok := it.Object.(*bloomstore.Filter)
	if !ok {
		return Filter{DB: db.Index(), Name: string(name), Missing: true}
	}
	return Filter{
		DB: db.Index(), Name: string(name), Reason: f.Incomplete(),
		Items: f.Count(), Capacity: f.Capacity(), Scales: f.Spec().Expansion != 0,
	}
}

// Total sums the databases.
func (inv *Inventory) Total() (total cachestore.Census) {
	for _, c := range inv.Databases {
		total.Keys, total.Markers = total.Keys+c.Keys, total.Markers+c.Markers
		total.Loads, total.Guards = total.Loads+c.Loads, total.Guards+c.Guards
	}
	return total
}

// Gates reports whether the filter rules anything out.
func (f *Filter) Gates() bool { return !f.Missing && f.Reason == bloomstore.Complete }

// State is one word: complete, incomplete or missing.
func (f *Filter) State() string {
	switch {
	case f.Missing:
		return "missing"
	case f.Gates():
		return "complete"
	}
	return "incomplete"
}

// Trouble says why the filter does not gate.
func (f *Filter) Trouble() string {
	if f.Missing {
		return "a guard names it, but it does not exist"
	}
	return f.Reason.String()
}

// Cure returns the shell command that loads the filter.
func (f *Filter) Cure() string { return stampede.FilterCure(f.DB, []byte(f.Name)) }

// Fullness is the share of its present capacity that the filter has used.
func (f *Filter) Fullness() float64 { return float64(f.Items) / float64(max(f.Capacity, 1)) }
