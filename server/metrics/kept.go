package metrics

import (
	"strconv"

	"github.com/corral-cache/corral/commands"
)

// kept shows what Corral keeps from the origin, and what it keeps from eviction.
func (f *Figures) kept(s scrape) {
	s.gauge("memory_unevictable_bytes", float64(f.Inventory.Unevictable), "The part of the memory in use that the policy does not let go.")
	s.counter("queries_kept", f.Kept, "Callers of this node who found no fresh value and made no query, each counted once.")
	for _, g := range f.Inventory.Guards {
		s := s.with("db", strconv.Itoa(g.DB)).with("prefix", commands.Quote(g.Prefix))
		s.counter("guard_queries_kept", g.Kept, "The part of corral_queries_kept_total whose most specific guard is this one.")
	}
}
