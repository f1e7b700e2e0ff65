package raftstore

import (
	"sync/atomic"
	"time"
)

// A stallClock tells a pause from a stall. In a pause some node is running slow
// commands, and everything else waits for as long as they take, as in Redis. In a
// stall nothing is being done at all, as when a disk hangs. Deadlines under a leader
// that is in touch count only stalls.
type stallClock struct {
	idle    atomic.Int64 // how long this node has not worked
	stalled atomic.Int64 // how long neither it nor a node that it waits for has worked
	applied uint64       // at the last tick
}

// tick counts the time since the last one, unless the node has applied an entry
// meanwhile or its machine is busy now.
func (c *stallClock) tick(elapsed time.Duration, applied uint64, busy bool) {
	if busy || applied != c.applied {
		c.idle.Store(0)
		c.stalled.Store(0)
	} else {
		c.idle.Add(int64(elapsed))
		c.stalled.Add(int64(elapsed))
	}
	c.applied = applied
}

// peerWorks notes that a node that this one waits for is working.
func (c *stallClock) peerWorks() { c.stalled.Store(0) }

// works reports whether this node itself is working.
func (c *stallClock) works() bool { return time.Duration(c.idle.Load()) < checkInEvery }

// exceeds reports whether the present stall has lasted longer than limit.
func (c *stallClock) exceeds(limit time.Duration) bool {
	return time.Duration(c.stalled.Load()) > limit
}
