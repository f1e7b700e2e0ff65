package writes

import (
	"runtime"
	"time"

	"github.com/corral-cache/corral/commands/signal"
)

const (
	// With fewer writers nobody waits. Writes that arrive at random would only be delayed.
	minWriters      = 4
	minQuickWriters = 16 // after a quickCommit
	// worthCommit is the size at which writes cost more than their commit, and wait for no others.
	worthCommit = 128 << 10
	// A quickCommit takes no longer than it takes to answer the writers and hear from them again.
	quickCommit = 500 * time.Microsecond
	maxLinger   = time.Millisecond
	maxHoldOff  = 64 // batches
)

// A crowd is the writers that the next batch waits for. The outbox's lock guards it.
//
// A commit costs far more than a write, and writers that have just been answered are often
// back within microseconds. So where several were writing, the next batch waits a moment for them.
type crowd struct {
	expected int // writers
	awaited  bool
	size     int // of the queue, while the crowd is awaited
	gathered signal.Wakeup
}

// committed notes how many writers there were at a commit, and how long that took. After a
// quick one, half of them are enough: those are then synced while the others are answered.
func (c *crowd) committed(writers int, took time.Duration) {
	switch {
	case writers < minWriters, took < quickCommit && writers < minQuickWriters:
		c.expected = 0
	case took < quickCommit:
		c.expected = writers / 2
	default:
		c.expected = writers
	}
}

// await returns a wakeup that is sent once the crowd has gathered, or nil if none is
// expected. It is told the length and the size of the queue.
func (c *crowd) await(queued, size int) signal.Wakeup {
	c.awaited, c.size = c.expected > 0, size
	if !c.awaited {
		return nil
	}
	c.gathered.Reset()
	c.arrived(queued, 0)
	return c.gathered
}

// arrived follows a write of this size, which has made the queue so long.
func (c *crowd) arrived(queued, size int) {
	c.size += size
	if c.awaited && (queued >= c.expected || c.size >= worthCommit) {
		c.forget()
		c.gathered.Send()
	}
}

func (c *crowd) forget() { c.awaited, c.expected = false, 0 }

// A linger is the wait for a crowd. Each time that it fails, it is tried half as often.
// It belongs to the one goroutine that sends an outbox's batches.
type linger struct {
	timer         *time.Timer
	skip, holdOff int
}

// wait returns when it is time to make the next batch.
func (l *linger) wait(gathered signal.Wakeup) {
	if len(gathered) > 0 {
		return
	}
	if gathered != nil && l.skip > 0 {
		gathered, l.skip = nil, l.skip-1
	}
	if gathered == nil {
		runtime.Gosched() // writers that are ready to run go first
		return
	}
	if l.timer == nil {
		l.timer = time.NewTimer(maxLinger)
	}
	l.timer.Reset(maxLinger)
	select {
	case <-gathered:
		l.timer.Stop()
		l.holdOff /= 2
	case <-l.timer.C:
		l.skip, l.holdOff = l.holdOff, min(2*l.holdOff+1, maxHoldOff)
	}
}
