package cachestore

import (
	"math/rand/v2"

	"github.com/corral-cache/corral/cachestore/table"
)

// A miss on a key that was held a moment ago means something other than a miss on
// one that never was. So each node remembers which keys it has lost lately. That
// is for the diagnosis alone: no reply and no replicated state depends on it.

// A Loss is how a key lost its value.
type Loss uint8

// The losses.
const (
	NotLost Loss = iota
	Expired
	Evicted
	Deleted
	Flushed
)

const (
	lossMemory = 5 * 60_000 // a loss is remembered for this long, and up to twice that
	lossWords  = 1 << 19    // 4 MiB, for some two million keys at 1% error
	maxFlushed = 1 << 15    // the keys of a flush that are remembered one by one
)

// losses is two generations of a Bloom filter, with each key's bits in one word.
// Overfilled, it takes keys for lost that are not, and never forgets one that is.
type losses struct {
	generations [2]generation
	settings    *Settings
}

type generation struct {
	number int64 // the time over lossMemory
	words  []uint64
	// unlisted marks the databases that lost too many keys in a flush to list.
	unlisted [Databases]bool
}

func (l *losses) current(now int64) *generation {
	number := now / lossMemory
	g := &l.generations[number%2]
	if g.number != number || g.words == nil {
		words := lossWords
		// A small node loses few keys, and has no memory to spare: it gives an eighth of its limit.
		for limit := l.settings.MaxMemory; limit != 0 && int64(8*words) > limit/8 && words > lossWords/16; {
			words /= 2
		}
		*g = generation{number: number, words: make([]uint64, words)}
	}
	return g
}

// bits keeps a key's losses in the same word, so that one cache miss finds all.
func (g *generation) bits(db int, hash uint64, loss Loss) (word *uint64, mask uint64) {
	r := rand.NewPCG(hash, uint64(db)<<8|uint64(loss)).Uint64()
	return &g.words[hash&uint64(len(g.words)-1)], 1<<(r&63) | 1<<(r>>6&63) | 1<<(r>>12&63) | 1<<(r>>18&63) | 1<<(r>>24&63)
}

func (l *losses) find(now int64, db int, hash uint64) Loss {
	for _, number := range []int64{now / lossMemory, now/lossMemory - 1} {
		g := &l.generations[number&1]
		if g.number != number || g.words == nil {
			continue
		}
		for loss := Expired; loss <= Flushed; loss++ {
			if word, mask := g.bits(db, hash, loss); *word&mask == mask {
				return loss
			}
		}
		if g.unlisted[db] {
			return Flushed
		}
	}
	return NotLost
}

// lossBy returns the loss that an event stands for.
func lossBy(event string) Loss {
	switch event {
	case ExpiredEvent:
		return Expired
	case EvictedEvent:
		return Evicted
	}
	return Deleted
}

func (l *losses) add(now int64, db int, hash uint64, loss Loss) {
	word, mask := l.current(now).bits(db, hash, loss)
	*word |= mask
}

// addAll remembers the keys of a database that is about to be emptied.
func (l *losses) addAll(now int64, db int, values *table.Table) {
	if values.Len() > maxFlushed {
		l.current(now).unlisted[db] = true
		return
	}
	for hash := range values.From(0) {
		l.add(now, db, hash, Flushed)
	}
}

// A Fate is what has become of a key since it was missed.
type Fate struct {
	Item    Item // what it holds, even if that has expired
	Marked  bool // the origin does not have it
	Loading bool // a load was granted, and has not succeeded
	Loss    Loss
}

// Fate looks a key up by its hash.
func (s *Store) Fate(db int, hash uint64) (f Fate) {
	tables := &s.dbs[db].tables
	f.Item, _ = tables[valueSpace].ByHash(hash)
	_, f.Marked = tables[markerSpace].ByHash(hash)
	_, f.Loading = tables[loadSpace].ByHash(hash)
	f.Loss = s.losses.find(s.Now(), db, hash)
	return f
}
