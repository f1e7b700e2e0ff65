package cachestore

import (
	"github.com/corral-cache/corral/cachestore/eviction"
	"github.com/corral-cache/corral/cachestore/table"
)

// A Policy says which keys may be evicted. Absent markers always may. Load locks,
// filters, guards and the keys under EVICT NEVER never may.
type Policy uint8

// The policies. Logs and snapshots hold these numbers.
const (
	EvictCache Policy = iota // copies
	EvictAny                 // copies, then keys with a ttl, then the rest
	EvictNone
	EvictTTL // copies, then keys with a ttl

	// LastPolicy is the highest that this build knows.
	LastPolicy = EvictTTL
)

var policies = [LastPolicy + 1]struct {
	name, inRedis string
	evicts        table.Tiers
	cure          string
}{
	EvictCache: {"cache", "noeviction", eviction.Copies,
		"Mark a cache's keys by adding EVICT FIRST to their GUARD.SET, let every key with a ttl go with CONFIG SET maxmemory-policy volatile-lfu, or raise the limit with CONFIG SET maxmemory."},
	EvictTTL: {"ttl", "volatile-lfu", eviction.Copies | eviction.Expiring,
		"Give keys a ttl, let every key go with CONFIG SET maxmemory-policy allkeys-lfu, or raise the limit with CONFIG SET maxmemory."},
	EvictAny: {"any", "allkeys-lfu", eviction.Copies | eviction.Expiring | eviction.Lasting,
		"Delete filters or keys under EVICT NEVER, or raise the limit with CONFIG SET maxmemory."},
	EvictNone: {"none", "noeviction", 0,
		"Delete keys, let copies go with CONFIG SET maxmemory-policy cache, or raise the limit with CONFIG SET maxmemory."},
}

// ParsePolicy returns the policy whose String is name, or the nearest to one of Redis's.
func ParsePolicy(name string) (Policy, bool) {
	switch name {
	case "noeviction":
		return EvictCache, true
	case "volatile-lfu", "volatile-lru", "volatile-lrm", "volatile-random", "volatile-ttl":
		return EvictTTL, true
	case "allkeys-lfu", "allkeys-lru", "allkeys-lrm", "allkeys-random":
		return EvictAny, true
	}
	for p := range LastPolicy + 1 {
		if p.String() == name {
			return p, true
		}
	}
	return 0, false
}

// String returns the policy's name for --evict.
func (p Policy) String() string { return policies[p].name }

// InRedis names the nearest of Redis's policies, as it treats what Redis's commands write.
func (p Policy) InRedis() string { return policies[p].inRedis }

// Cure says what to do when the memory fills with keys that the policy does not evict.
func (p Policy) Cure() string { return policies[p].cure }

func (p Policy) evicts() table.Tiers { return policies[p].evicts }
