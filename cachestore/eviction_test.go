package cachestore

import (
	"container/list"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
)

// A fullCache is a store of equal entries under a memory limit.
type fullCache struct {
	txn     Txn
	key     [8]byte
	item    Item
	victims []Victim
}

const entrySize = 140 // of each, as Used counts it

func newFullCache(entries int) *fullCache {
	s := New()
	s.Advance(1, 1, rules.Latest)
	s.Settings.MaxMemory = int64(entries) * entrySize
	c := &fullCache{
		txn:  Txn{Writable: true, Local: true},
		item: Item{Kind: object.String, Value: make([]byte, 100), Deadline: math.MaxInt64},
	}
	c.txn.Open(s, 0)
	return c
}

func (c *fullCache) name(key int) []byte {
	return binary.LittleEndian.AppendUint64(c.key[:0], uint64(key))
}

func (c *fullCache) get(key int) bool {
	_, hit := c.txn.Read(c.name(key))
	return hit
}

// read stores a key that misses, and reports whether it hit.
func (c *fullCache) read(key int) bool {
	hit := c.get(key)
	if !hit {
		c.set(key)
	}
	return hit
}

func (c *fullCache) set(key int) {
	s := c.txn.store
	c.victims = c.victims[:0]
	s.Victims(entrySize, func(v Victim) bool {
		v.Key = slices.Clone(v.Key)
		c.victims = append(c.victims, v)
		return true
	})
	for _, v := range c.victims {
		s.Evict(v)
	}
	c.txn.PutAsIs(c.name(key), &c.item, nil, "set") // the item is a copy, and stays one
}

// exactLRU is the yardstick.
func exactLRU(entries int) func(key int) bool {
	order, places := list.New(), map[int]*list.Element{}
	return func(key int) bool {
		if place := places[key]; place != nil {
			order.MoveToFront(place)
			return true
		}
		places[key] = order.PushFront(key)
		if order.Len() > entries {
			delete(places, order.Remove(order.Back()).(int))
		}
		return false
	}
}

func TestEvictionBesideExactLRU(t *testing.T) {
	const entries, reads = 2500, 240_000
	// Rank r is drawn with a chance near 1/r.
	zipf := func(r *rand.Rand) int { return int(math.Pow(20*entries, r.Float64())) }
	for name, c := range map[string]struct {
		key   func(i int, r *rand.Rand) int
		bound float64 // on the misses, as a share of LRU's
	}{
		"zipf": {func(_ int, r *rand.Rand) int { return zipf(r) }, 0.85},
		"scans": {func(i int, r *rand.Rand) int {
			if i%(10*entries) > 8*entries {
				return -i
			}
			return zipf(r)
		}, 0.9},
		"popularity shifts": {func(i int, r *rand.Rand) int { return zipf(r) + i/(20*entries)*1e6 }, 1.02},
		"interest fades":    {func(i int, r *rand.Rand) int { return i/8 - int(r.ExpFloat64()*entries/4) }, 1.1},
		"zipf beside fading interest": {func(i int, r *rand.Rand) int {
			if i%2 == 0 {
				return -zipf(r) - 1e6
			}
			return i/8 - int(r.ExpFloat64()*entries/20)
		}, 1.05},
		"a loop": {func(i int, _ *rand.Rand) int { return i % (entries * 3 / 2) }, 0.45},
	} {
		cache, lru, r := newFullCache(entries), exactLRU(entries), rand.New(rand.NewPCG(2, 2))
		var ours, theirs float64
		for i := range reads {
			key := c.key(i, r)
			if !cache.read(key) && i > reads/3 {
				ours++
			}
			if !lru(key) && i > reads/3 {
				theirs++
			}
		}
		assert.Less(t, ours/theirs, c.bound, name)
		cache.txn.store.Release()
	}
}

// Sessions are written, first read much later, and not written again on a miss.
func TestKeysThatAreReadLateDisplaceDeadOnes(t *testing.T) {
	const entries = 2500
	cache, hits := newFullCache(entries), 0
	defer cache.txn.store.Release()
	for key := range 10 * entries {
		cache.set(key)
		if cache.get(key-entries/4) && key >= 9*entries {
			hits++
		}
	}
	assert.Greater(t, hits, entries*9/10)
}

func TestEvictionReachesEveryDatabase(t *testing.T) {
	const entries = 1000
	cache := newFullCache(entries)
	store := cache.txn.store
	defer store.Release()
	for _, db := range []int{15, 0, 7} {
		cache.txn.Select(db)
		for key := range 5 * entries {
			cache.set(key)
			cache.get(key)
		}
		assert.Greater(t, store.Census(db).Keys, entries*9/10)
		assert.Equal(t, store.Settings.MaxMemory, store.Used())
	}
}

// Misses move the queue's target, and readers run beside the choice of victims.
func TestMissesDuringAChoiceOfVictims(t *testing.T) {
	const entries = 16
	cache := newFullCache(entries)
	store := cache.txn.store
	defer store.Release()
	for key := range 100 * entries {
		cache.set(key)
		cache.get(key)
		if key%entries != entries-1 {
			continue
		}
		chosen := 0
		store.Victims(entries*entrySize, func(Victim) bool {
			for old := max(key-4*entries, 0); old < key; old++ {
				cache.get(old)
			}
			chosen++
			return true
		})
		assert.Equal(t, entries, chosen)
	}
}

func BenchmarkEviction(b *testing.B) {
	const entries = 500_000
	cache, key := newFullCache(entries), 0
	for ; key < entries; key++ {
		cache.read(key)
	}
	for ; b.Loop(); key++ {
		cache.read(key)
	}
}
