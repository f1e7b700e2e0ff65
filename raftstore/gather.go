package raftstore

import (
	"runtime"
	"time"

	"github.com/corral-cache/corral/raftstore/signal"
)

// A commit costs far more than a write, and writers that have just been answered
// are mostly back within microseconds. So where several were writing, the next
// batch waits a moment for them. Each time that fails, it is tried half as often.
const (
	minCrowd   = 4
	maxGather  = time.Millisecond
	maxHoldOff = 64 // batches
)

// A gatherer belongs to the one goroutine that sends an outbox's batches.
type gatherer struct {
	timer         *time.Timer
	skip, holdOff int
}

// gather returns when it is time to make the next batch.
func (g *gatherer) gather(o *outbox) {
	full := o.awaitCrowd()
	if full != nil && g.skip > 0 {
		full, g.skip = nil, g.skip-1
	}
	if full == nil {
		runtime.Gosched() // writers that are ready to run go first
		return
	}
	if g.timer == nil {
		g.timer = time.NewTimer(maxGather)
	}
	g.timer.Reset(maxGather)
	select {
	case <-full:
		g.timer.Stop()
		g.holdOff /= 2
	case <-g.timer.C:
		g.skip, g.holdOff = g.holdOff, min(2*g.holdOff+1, maxHoldOff)
	}
}

// awaitCrowd returns a bell that rings once the writers of the last commit are
// back, or nil if there are none to wait for.
func (o *outbox) awaitCrowd() signal.Bell {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.awaited, o.crowd = o.crowd, 0
	if o.awaited < minCrowd || len(o.queue) >= o.awaited {
		o.awaited = 0
		return nil
	}
	o.gathered.Reset()
	return o.gathered
}
