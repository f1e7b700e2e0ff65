package diagnose

import (
	"slices"

	"github.com/corral-cache/corral/bloomstore"
	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/cachestore/loads"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/commands/meter"
	"github.com/corral-cache/corral/server/inventory"
)

const surveySize = 4096

// A survey is what the advice needs to know of the keyspace.
type survey struct {
	*inventory.Inventory
	node    *Node
	machine *machine.Machine
	indexes [cachestore.Databases]guards.Index[*inventory.Guard]
	strings []heldKey
	held    map[place]int // how many of the strings are under each prefix

	unevictable []Example   // weighed in bytes
	markable    map[ID]bool // those of them that EVICT FIRST would let go
	largest     []family    // of them
	shares      []Share
}

// A heldKey is a sampled string.
type heldKey struct {
	Example
	freshUntil int64 // 0 for ever
	hasWindow  bool
}

// takeSurvey samples each database's first keys, which are in the order of a hash.
func takeSurvey(machine *machine.Machine, inv *inventory.Inventory, node *Node) *survey {
	s := &survey{Inventory: inv, machine: machine, node: node, held: map[place]int{}, markable: map[ID]bool{}}
	for i := range inv.Guards {
		g := &inv.Guards[i]
		s.indexes[g.DB].Set(&g.Rule, g)
	}
	total := inv.Total().Keys
	for db, census := range inv.Databases {
		if census.Keys == 0 {
			continue
		}
		size := min(census.Keys, max(surveySize*census.Keys/total, surveySize/cachestore.Databases))
		machine.View(func(view *cachestore.Txn) { s.sample(view.In(db), size, float64(census.Keys)/float64(size)) })
	}
	for _, k := range s.strings {
		for prefix := range prefixes(k.Key) {
			s.held[place{k.DB, prefix}]++
		}
	}
	s.sortUnevictable()
	return s
}

func (s *survey) sample(db *cachestore.Txn, size int, weight float64) {
	db.Scan(0, size, func(key []byte, it *cachestore.Item) {
		if it.Kind != object.String || len(key) > meter.MaxKey || IsNull(it.Value) {
			return
		}
		k := heldKey{Example{ID: ID{db.Index(), db.Hash(key)}, Key: string(key), Weight: weight}, it.FreshUntil, it.Window != 0}
		k.Plain = k.freshUntil == 0
		if k.Plain || k.freshUntil == loads.Never {
			k.freshUntil = it.Deadline
		}
		s.strings = append(s.strings, k)
	})
	db.ScanUnevictable(size, func(key []byte, bytes int64, markable bool) {
		id := ID{db.Index(), db.Hash(key)}
		s.unevictable = append(s.unevictable, Example{ID: id, Key: string(key[:min(len(key), meter.MaxKey)]), Weight: weight * float64(bytes)})
		s.markable[id] = markable
	})
}

// IsNull reports whether a value is one that applications store for a missing row.
func IsNull(value []byte) bool {
	return len(value) == 0 || commands.Is(value, "null") || commands.Is(value, "nil") || commands.Is(value, "none")
}

// guardOf returns the most specific guard of a key or of a prefix, or nil.
func (s *survey) guardOf(db int, key string) *inventory.Guard {
	return s.indexes[db].MostSpecific([]byte(key))
}

// budgeted reports whether any guard of a key has a budget.
func (s *survey) budgeted(db int, key string) bool {
	return slices.ContainsFunc(s.indexes[db].All([]byte(key)), (*inventory.Guard).HasBudget)
}

// items returns what follows the rule's prefix in the sampled keys under it.
func (s *survey) items(db int, rule *guards.Rule) (items []string) {
	for _, k := range s.strings {
		if end, ok := rule.Covers([]byte(k.Key)); ok && k.DB == db {
			items = append(items, k.Key[end:])
		}
	}
	return items
}

func (s *survey) filter(db int, name string) *inventory.Filter {
	for i := range s.Filters {
		if f := &s.Filters[i]; f.DB == db && f.Name == name {
			return f
		}
	}
	return nil
}

// passes reports whether a filter lets every one of items through.
func (s *survey) passes(f *inventory.Filter, items ...string) (all bool) {
	s.machine.View(func(view *cachestore.Txn) {
		it, _ := view.In(f.DB).Get([]byte(f.Name))
		filter, ok := it.Object.(*bloomstore.Filter)
		for i := 0; ok && i < len(items); i++ {
			ok = filter.MayContain([]byte(items[i]))
		}
		all = ok
	})
	return all
}
