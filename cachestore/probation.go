package cachestore

// headStart is a new key's count of reads. It lets the hand pass once.
const headStart = 1

// probation holds the keys that have yet to show their worth. Its size adapts to
// the traffic: a key that comes back soon after it was evicted says which side,
// the queue or the hand's, would have had a hit with a little more room.
type probation struct {
	queue  queue
	target int64 // for the queue's bytes

	lostUnread ghosts // on coming back, these skip probation
	lostLately ghosts // the latest of those
	lostByHand ghosts // as many of the hand's latest victims
}

// fit suits the sizes to a full store. Until the first eviction there are no ghosts.
func (p *probation) fit(keys int, evictable int64) {
	p.target = min(max(p.target, evictable/50), evictable/4*3)
	if n := len(p.lostUnread); n <= keys/2 || n > 4*keys {
		p.lostUnread, p.lostLately, p.lostByHand = newGhosts(keys), newGhosts(keys/8), newGhosts(keys/8)
	}
}

// admit follows the writing of a new key.
func (s *Store) admit(db int, key []byte) {
	if !s.nearLimit() {
		return
	}
	p, t := &s.evictor.probation, s.dbs[db].tables[values]
	entry, _ := t.Entry(key)
	entry.AddReads(headStart)
	a := addressOf(db, t.Hash(key))
	if p.lostLately.take(a) {
		p.target += entry.Size()
	}
	if p.lostByHand.take(a) {
		p.target = max(p.target-entry.Size(), 0)
	}
	if !p.lostUnread.take(a) && s.Settings.Evict.allows(entry.Tier()) {
		p.queue.push(a, entry.Size())
	}
	// Only a leader that is evicting takes from the queue.
	for p.queue.bytes > p.target+s.Settings.MaxMemory/8 {
		p.queue.pop()
	}
}

// nearLimit reports whether it is time to prepare for eviction.
func (s *Store) nearLimit() bool {
	return s.Settings.MaxMemory != 0 && s.Used() >= s.Settings.MaxMemory/4*3
}

// A queue holds addresses, each with its entry's size above it. It is in chunks,
// so that growing is never a pause.
type queue struct {
	chunks [][]uint64
	bytes  int64
}

const (
	chunkLength   = 1024
	maxQueuedSize = 1<<(64-addressBits) - 1
)

func (q *queue) push(a address, size int64) {
	if n := len(q.chunks); n == 0 || len(q.chunks[n-1]) == cap(q.chunks[n-1]) {
		q.chunks = append(q.chunks, make([]uint64, 0, chunkLength))
	}
	last, size := &q.chunks[len(q.chunks)-1], min(size, maxQueuedSize)
	*last, q.bytes = append(*last, uint64(size)<<addressBits|uint64(a)), q.bytes+size
}

// pop takes the oldest address. The queue must hold some bytes.
func (q *queue) pop() address {
	if len(q.chunks[0]) == 0 {
		q.chunks[0], q.chunks = nil, q.chunks[1:]
	}
	word := q.chunks[0][0]
	q.chunks[0], q.bytes = q.chunks[0][1:], q.bytes-int64(word>>addressBits)
	return address(word & (1<<addressBits - 1))
}

// ghosts remembers about as many evicted keys as it has cells, since each newcomer
// overwrites another. A cell has only part of a hash: a mistake misjudges one key.
type ghosts []uint16

func newGhosts(cells int) ghosts { return make(ghosts, cells+1) }

func (g ghosts) cell(a address) (cell *uint16, tag uint16) {
	return &g[uint64(a)%uint64(len(g))], uint16(a>>20) | 1
}

func (g ghosts) add(a address) {
	cell, tag := g.cell(a)
	*cell = tag
}

// take reports whether a is there, and forgets it.
func (g ghosts) take(a address) bool {
	if len(g) == 0 {
		return false
	}
	cell, tag := g.cell(a)
	if *cell != tag {
		return false
	}
	*cell = 0
	return true
}
