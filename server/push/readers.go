package push

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"
)

const (
	trackedOverhead = 176 // a key's place in the table
	readerOverhead  = 24
	readerShards    = 64
)

// readers knows who has read each key, until that changes and even if they have gone.
// Tracked reads run side by side, so the keys are spread over many locks.
type readers struct {
	size   atomic.Int64 // in bytes
	shards [readerShards]readerShard
}

type readerShard struct {
	sync.Mutex
	byKey map[string]set[*tracker]
	size  int64
	_     [104]byte // keeps each on its own cache lines
}

// lock returns the shard of a key, locked.
func (r *readers) lock(key []byte) *readerShard {
	s := &r.shards[xxh3.Hash(key)%readerShards]
	s.Lock()
	return s
}

func trackedSize(keyLength, readers int) int64 {
	if readers == 0 {
		return 0
	}
	return int64(keyLength + trackedOverhead + readers*readerOverhead)
}

func (r *readers) add(key []byte, tr *tracker) {
	s := r.lock(key)
	defer s.Unlock()
	before := s.byKey[string(key)]
	if _, known := before[tr]; known {
		return
	}
	if s.byKey == nil {
		s.byKey = map[string]set[*tracker]{}
	}
	r.grow(s, trackedSize(len(key), len(before)+1)-trackedSize(len(key), len(before)))
	join(s.byKey, string(key), tr)
}

// take forgets a key, and returns its readers.
func (r *readers) take(key []byte) set[*tracker] {
	s := r.lock(key)
	defer s.Unlock()
	taken := s.byKey[string(key)]
	if taken != nil {
		delete(s.byKey, string(key))
		r.grow(s, -trackedSize(len(key), len(taken)))
	}
	return taken
}

func (r *readers) grow(s *readerShard, size int64) {
	s.size += size
	r.size.Add(size)
}

// locked yields each shard under its lock, from a random one on.
func (r *readers) locked(yield func(*readerShard) bool) {
	first := rand.IntN(readerShards)
	for i, more := 0, true; i < readerShards && more; i++ {
		s := &r.shards[(first+i)%readerShards]
		s.Lock()
		more = yield(s)
		s.Unlock()
	}
}

// anyKey returns a key that is tracked, or nil.
func (r *readers) anyKey() []byte {
	for s := range r.locked {
		for key := range s.byKey {
			return []byte(key)
		}
	}
	return nil
}

func (r *readers) clear() {
	for s := range r.locked {
		s.byKey = nil
		r.grow(s, -s.size)
	}
}

// count returns the number of keys.
func (r *readers) count() (keys int) {
	for s := range r.locked {
		keys += len(s.byKey)
	}
	return keys
}
