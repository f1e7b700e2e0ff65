// Package quorum knows whether a node is in touch with a leader that has a majority.
// From that follows which reads are safe, and how long a command may wait.
//
// A read is safe if it arrived before the watermark Readable. On the leader that is
// the end of its lease. A follower advances it by asking the leader how far that has
// applied, and catching up.
package quorum

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/signal"
	"github.com/corral-cache/corral/raftstore/cluster"
	"github.com/corral-cache/corral/raftstore/founding"
)

// MaxWait bounds a write under a leader that is in touch but gets nothing done.
const MaxWait = 30 * time.Second

// A Tracker is safe for concurrent use. It has no timer: its node calls Tick.
type Tracker struct {
	Readable *signal.Watermark
	Wanted   *signal.Watermark // the arrival of the last read that had to wait
	Stall    StallClock
	Gate     founding.Gate

	view      *cluster.View
	silence   atomic.Int64 // how long the node has run since it last heard from a leader
	everHeard atomic.Bool
}

// New returns a tracker that has heard from no leader yet.
func New(view *cluster.View) *Tracker {
	return &Tracker{Readable: signal.NewWatermark(), Wanted: signal.NewWatermark(), view: view}
}

// Tick counts the time that has elapsed, and has waiting reads check their deadlines.
// It is told the last index applied, and whether the machine is busy now.
func (q *Tracker) Tick(elapsed time.Duration, applied uint64, busy bool) {
	q.silence.Add(int64(elapsed))
	q.Stall.Tick(elapsed, applied, busy)
	if q.Readable.Covers(time.Now()) || q.AwaitsLease() {
		q.HeardLeader()
	}
	q.Readable.Fire()
}

// HeardLeader notes that a leader with a majority, which may be this node, has just answered.
func (q *Tracker) HeardLeader() {
	q.silence.Store(0)
	q.everHeard.Store(true)
}

// InTouch reports whether a leader has been heard too recently to count as down.
func (q *Tracker) InTouch() bool { return time.Duration(q.silence.Load()) < cluster.DownAfter }

// Lost reports whether the node has given up holding commands for a leader.
func (q *Tracker) Lost() bool { return time.Duration(q.silence.Load()) >= commands.HoldTime }

// HasLeader reports whether the node has heard from a leader, and has not lost it since.
func (q *Tracker) HasLeader() bool { return q.everHeard.Load() && !q.Lost() }

// HasQuorum reports whether the node has a leader, and may serve.
func (q *Tracker) HasQuorum() bool { return q.HasLeader() && q.Gate.Open() }

// CaughtUp reports whether the node has every write that was acknowledged before its start.
func (q *Tracker) CaughtUp() bool { return q.Readable.Covers(q.view.Started) }

// AwaitsLease reports whether this node leads a majority, and lacks a lease only
// because earlier entries are still being applied. That is a pause like any other.
func (q *Tracker) AwaitsLease() bool {
	term := q.view.Term()
	return term.Leads() && term.Leadership.HasMajority() && !q.Stall.Exceeds(cluster.DownAfter)
}

// Overdue reports whether writes must be failed now, and from which age.
func (q *Tracker) Overdue() (age time.Duration, overdue bool) {
	switch {
	case q.Lost():
		return 0, true
	case q.InTouch():
		return MaxWait, q.Stall.Exceeds(MaxWait)
	}
	return commands.HoldTime, q.Stall.Exceeds(commands.HoldTime)
}

// Confirm returns nil once a read that arrived then is safe, and otherwise ErrClusterDown.
func (q *Tracker) Confirm(ctx context.Context, arrived time.Time) error {
	if !q.Gate.Open() {
		return commands.ErrClusterDown
	}
	if q.Readable.Covers(arrived) {
		return nil
	}
	q.Wanted.Advance(arrived)
	// A command can be old by the time its turn comes, behind a slow write.
	began := time.Now()
	overdue := func() bool {
		late := time.Since(began) > commands.HoldTime || !q.InTouch() && time.Since(arrived) > commands.HoldTime
		return q.Lost() || late && q.Stall.Exceeds(commands.HoldTime)
	}
	_ = q.Readable.Until(ctx, func() bool { return q.Readable.Covers(arrived) || overdue() })
	if !q.Readable.Covers(arrived) {
		return commands.ErrClusterDown
	}
	return nil
}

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
