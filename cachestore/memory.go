package cachestore

import (
	"errors"
	"fmt"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/table"
)

// ErrOOM is Redis's error for a write that there is no room for.
var ErrOOM = errors.New("OOM command not allowed when used memory > 'maxmemory'.") //nolint:revive,staticcheck // Redis's text

// OOM returns ErrOOM with its cure. A script can store an error, so rules 1 name none.
func (s *Store) OOM() error {
	if s.rules < rules.V2 {
		return ErrOOM
	}
	return fmt.Errorf("%w %s", ErrOOM, s.Settings.Evict.Cure())
}

// valueUsage sums the values of all databases.
func (s *Store) valueUsage() (sum table.Usage) {
	for i := range s.dbs {
		for tier, n := range s.dbs[i].tables[valueSpace].Usage() {
			sum[tier] += n
		}
	}
	return sum
}

// What looks like locks is kept under every policy, while it takes at most a tenth of the
// memory. More than that is rather a cache that writes with NX.
const lockShare = 10

// evictable returns the tiers from which values may be evicted now, and how many bytes.
func (s *Store) evictable(usage *table.Usage) (tiers table.Tiers, bytes int64) {
	tiers = s.Settings.Evict.evicts()
	bytes = usage.In(tiers)
	for _, locks := range [...]table.Tier{table.BriefCopies, table.BriefLocks} {
		if !tiers.Has(locks) {
			continue
		}
		kept := min(usage[locks], s.Settings.MaxMemory/lockShare)
		bytes -= kept
		if kept == usage[locks] {
			tiers &^= 1 << locks
		}
	}
	return tiers, bytes
}

// Unevictable is the part of Used that the policy does not let go.
func (s *Store) Unevictable() int64 {
	_, marked := s.sum(markerSpace)
	usage := s.valueUsage()
	_, evictable := s.evictable(&usage)
	return s.Used() - marked - evictable - s.evictableTags(evictable, usage.Total())
}

// evictableTags estimates how much of the tags' names would go if this many bytes of all the
// values were evicted, since a name goes with the last value that carries it.
func (s *Store) evictableTags(evictable, all int64) int64 {
	const scale = 1 << 10
	_, names := s.sum(tagSpace)
	return names * (evictable * scale / max(all, 1)) / scale
}

// OffHeap is the part of Used that lies outside Go's heap.
func (s *Store) OffHeap() (bytes int64) {
	s.eachTable(func(_ int, _ Space, t *table.Table) { bytes += t.OffHeap() })
	return bytes
}

// Relocate begins to pack the part of Used that lies on Go's heap.
func (s *Store) Relocate() *table.Relocation { return s.tables.Relocate() }

// overCeiling stops a single log entry that grows by far more than its own size.
// The leader makes room between entries, and cannot foresee that.
func (s *Store) overCeiling() bool {
	limit := s.Settings.MaxMemory
	return limit != 0 && s.Used() > limit+limit/8+16<<20
}

// AwaitsEviction reports whether there is no Room only because eviction has yet to catch up
// with what a transaction, a script or a stored result has added.
func (s *Store) AwaitsEviction() bool {
	return s.overCeiling() && s.rules >= rules.V2 && s.Unevictable() < s.Settings.MaxMemory
}

// Room is how many bytes a write may add, counting on the eviction of all that
// may be evicted.
func (s *Store) Room() int64 {
	if s.Settings.MaxMemory == 0 {
		return 1 << 40
	}
	if s.overCeiling() {
		return 0
	}
	return max(s.Settings.MaxMemory-s.Unevictable(), 0)
}

// Fits reports whether there is Room for size more bytes.
func (t *Txn) Fits(size int) bool { return t.store.Fits(size) }

// Fits is Txn.Fits, for the leader to ask before it evicts for a write.
func (s *Store) Fits(size int) bool {
	return s.Used()+int64(size) < s.Settings.MaxMemory || int64(size) < s.Room()
}
