package quorum

import (
	"sync/atomic"
	"time"
)

// CheckInEvery is how often a follower reports to the leader.
const CheckInEvery = 100 * time.Millisecond

// A StallClock tells a pause from a stall. In a pause some node is running slow
// commands, and everything else waits for as long as they take, as in Redis. In a
// stall nothing is being done at all, as when a disk hangs. Deadlines under a leader
// that is in touch count only stalls.
type StallClock struct {
	idle    atomic.Int64  // how long this node has not worked
	stalled atomic.Int64  // how long neither it nor a node that it waits for has worked
	applied atomic.Uint64 // at the last tick
}

// Tick counts the time since the last one, unless the node has applied an entry
// meanwhile or its machine is busy now.
func (c *StallClock) Tick(elapsed time.Duration, applied uint64, busy bool) {
	before := c.applied.Swap(applied)
	if busy || applied != before {
		c.idle.Store(0)
		c.stalled.Store(0)
	} else {
		c.idle.Add(int64(elapsed))
		c.stalled.Add(int64(elapsed))
	}
}

// PeerWorks notes that a node that this one waits for is working.
func (c *StallClock) PeerWorks() { c.stalled.Store(0) }

// Works reports whether this node itself is working.
func (c *StallClock) Works() bool { return time.Duration(c.idle.Load()) < CheckInEvery }

// Exceeds reports whether the present stall has lasted longer than limit.
func (c *StallClock) Exceeds(limit time.Duration) bool {
	return time.Duration(c.stalled.Load()) > limit
}
