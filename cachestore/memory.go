package cachestore

import (
	"errors"

	"github.com/corral-cache/corral/cachestore/table"
)

// ErrOOM is Redis's error for a write that there is no room for.
var ErrOOM = errors.New("OOM command not allowed when used memory > 'maxmemory'.") //nolint:revive,staticcheck // Redis's text

// A Policy says which keys may be evicted. Absent markers always may; locks,
// filters and guards never.
type Policy uint8

// The policies. Logs and snapshots hold these numbers.
const (
	EvictCache Policy = iota // only what is plainly a cache entry
	EvictAny
	EvictNone
)

func (p Policy) allows(tier table.Tier) bool {
	return p == EvictCache && tier == table.Cache || p == EvictAny && tier != table.Pinned
}

// evictable sums the bytes of values that the policy lets go.
func (s *Store) evictable() (bytes int64) {
	for i := range s.dbs {
		for tier, n := range s.dbs[i].tables[values].Usage() {
			if s.Settings.Evict.allows(table.Tier(tier)) {
				bytes += n
			}
		}
	}
	return bytes
}

// OffHeap is the part of Used that lies outside Go's heap.
func (s *Store) OffHeap() (bytes int64) {
	s.eachTable(func(_ int, _ Space, t *table.Table) { bytes += t.OffHeap() })
	return bytes
}

// overCeiling stops a single log entry that grows by far more than its own size.
// The leader makes room between entries, and cannot foresee that.
func (s *Store) overCeiling() bool {
	limit := s.Settings.MaxMemory
	return limit != 0 && s.Used() > limit+limit/8+16<<20
}

// Room is how many bytes a write may add, counting on the eviction of all that
// may be evicted.
func (t *Txn) Room() int64 { return t.store.room() }

func (s *Store) room() int64 {
	if s.Settings.MaxMemory == 0 {
		return 1 << 40
	}
	if s.overCeiling() {
		return 0
	}
	_, marked := s.sum(markers)
	return max(marked+s.evictable()+s.Settings.MaxMemory-s.Used(), 0)
}

// Fits reports whether there is Room for size more bytes.
func (t *Txn) Fits(size int) bool { return t.store.Fits(size) }

// Fits is Txn.Fits, for the leader to ask before it evicts for a write.
func (s *Store) Fits(size int) bool {
	return s.Used()+int64(size) < s.Settings.MaxMemory || int64(size) < s.room()
}
