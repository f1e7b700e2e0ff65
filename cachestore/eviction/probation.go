package eviction

import (
	"sync/atomic"

	"github.com/corral-cache/corral/cachestore/table"
)

// headStart is a new key's count of reads, so that the hand spares it the first time round.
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

// Resize follows an eviction, and sizes the ghosts for the full store. Until the first there are none.
func (p *probation) Resize(keys int, bytes int64) {
	p.step = bytes / int64(keys)
	if n := len(p.lostUnread); n <= keys/2 || n > 4*keys {
		p.lostUnread, p.lostLately, p.lostByHand = make(ghosts, keys+1), make(ghosts, keys/8+1), make(ghosts, keys/8+1)
	}
}

// bound keeps the target from either extreme, where the queue or the hand would have
// too few keys to show that it needs more.
func (p *probation) bound(evictable int64) {
	p.target.Store(min(max(p.target.Load(), evictable/20), evictable/4*3))
}

// wanted moves the target if a missing key was evicted lately. It may run beside readers.
func (p *probation) wanted(a address) {
	if p.lostLately.take(a) {
		p.target.Add(p.step)
	}
	if p.lostByHand.take(a) {
		p.target.Add(-p.step)
	}
}

// Missed follows a read that found nothing. Some keys, such as sessions, are never
// written again after that.
func (p *probation) Missed(db int, values *table.Table, key []byte) {
	if p.lostUnread != nil {
		p.wanted(addressOf(db, values.Hash(key)))
	}
}

// Admit follows the writing of a new key to a store that is near its limit.
func (e *Evictor) Admit(db int, values *table.Table, key []byte, allowed table.Tiers, limit int64) {
	entry, _ := values.Entry(key)
	entry.AddReads(headStart)
	a := addressOf(db, values.Hash(key))
	e.wanted(a) // the miss may have been on another node
	q := &e.rankOf(entry.Tier()).queue
	if !e.lostUnread.take(a) && allowed.Has(entry.Tier()) {
		q.push(a, entry.Size())
	}
	// Only a leader that is evicting takes from the queue, so it is bounded here too.
	for q.bytes > max(e.target.Load(), 0)+limit/8 {
		q.pop()
	}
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
