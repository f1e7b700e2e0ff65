package cachestore

import "sync/atomic"

// headStart is a new key's count of reads. It lets the hand pass once.
const headStart = 1

// probation sizes the queues of keys that have yet to show their worth. It adapts to
// the traffic: a key that is wanted soon after it was evicted says which side, the
// queue or the hand's, would have had a hit with a little more room.
type probation struct {
	target atomic.Int64 // for a queue's bytes
	step   int64        // by which that moves: the size of a usual entry

	lostUnread ghosts // on coming back, these skip probation
	lostLately ghosts // the latest of those
	lostByHand ghosts // as many of the hand's latest victims
}

// fit suits the ghosts to a full store. Until the first eviction there are none.
func (p *probation) fit(keys int, bytes int64) {
	p.step = bytes / int64(keys)
	if n := len(p.lostUnread); n <= keys/2 || n > 4*keys {
		p.lostUnread, p.lostLately, p.lostByHand = make(ghosts, keys+1), make(ghosts, keys/8+1), make(ghosts, keys/8+1)
	}
}

// bound leaves each side enough room to show that it could use more.
func (p *probation) bound(evictable int64) {
	p.target.Store(min(max(p.target.Load(), evictable/20), evictable/4*3))
}

// wanted learns from a key that is not held. It may run beside readers.
func (p *probation) wanted(a address) {
	if p.lostLately.take(a) {
		p.target.Add(p.step)
	}
	if p.lostByHand.take(a) {
		p.target.Add(-p.step)
	}
}

// missed follows a read that found nothing. Some keys, such as sessions, are never
// written again after that.
func (s *Store) missed(db int, key []byte) {
	if s.evictor.lostUnread != nil {
		s.evictor.wanted(addressOf(db, s.dbs[db].tables[values].Hash(key)))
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
	p.wanted(a) // the miss may have been on another node
	q := &s.evictor.rankOf(entry.Tier()).queue
	if !p.lostUnread.take(a) && s.Settings.Evict.evicts().Has(entry.Tier()) {
		q.push(a, entry.Size())
	}
	// Only a leader that is evicting takes from the queue.
	for q.bytes > max(p.target.Load(), 0)+s.Settings.MaxMemory/8 {
		q.pop()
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
type ghosts []atomic.Uint32

func (g ghosts) cell(a address) (cell *atomic.Uint32, tag uint32) {
	return &g[uint64(a)%uint64(len(g))], uint32(a>>8) | 1
}

func (g ghosts) add(a address) {
	if g != nil {
		cell, tag := g.cell(a)
		cell.Store(tag)
	}
}

// take reports whether a is there, and forgets it.
func (g ghosts) take(a address) bool {
	if g == nil {
		return false
	}
	cell, tag := g.cell(a)
	return cell.Load() == tag && cell.CompareAndSwap(tag, 0)
}
