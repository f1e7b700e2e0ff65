package writes

import (
	"runtime"
	"time"

	"github.com/corral-cache/corral/raftstore/signal"
)

// A commit costs far more than a write, and writers that have just been answered
// are mostly back within microseconds. So where several were writing, the next
// batch waits a moment for them. Each time that fails, it is tried half as often.
const (
	minWriters = 4
	maxLinger  = time.Millisecond
	maxHoldOff = 64 // batches
)

// A linger is that wait. It belongs to the one goroutine that sends an outbox's batches.
type linger struct {
	timer         *time.Timer
	skip, holdOff int
}

// wait returns when it is time to make the next batch.
func (l *linger) wait(full signal.Wakeup) {
	if full != nil && l.skip > 0 {
		full, l.skip = nil, l.skip-1
	}
	if full == nil {
		runtime.Gosched() // writers that are ready to run go first
		return
	}
	if l.timer == nil {
		l.timer = time.NewTimer(maxLinger)
	}
	l.timer.Reset(maxLinger)
	select {
	case <-full:
		l.timer.Stop()
		l.holdOff /= 2
	case <-l.timer.C:
		l.skip, l.holdOff = l.holdOff, min(2*l.holdOff+1, maxHoldOff)
	}
}

// awaitWriters returns a wakeup that is sent once the writers of the last commit are
// back, or nil if there are none to wait for.
func (o *Outbox) awaitWriters() signal.Wakeup {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.awaited, o.writers = o.writers, 0
	if o.awaited < minWriters || len(o.queue) >= o.awaited {
		o.awaited = 0
		return nil
	}
	o.filled.Reset()
	return o.filled
}
