// Package writes carries a node's writes to the leader, and their results back.
//
// A write waits in its node's Outbox, and travels to the leader's Inbox in a batch with
// the others that are pending. The leader logs all nodes' batches in one entry. Each node
// takes the replies from its own copy of the machine. A batch is numbered, and is applied
// once however often it is logged, so it is safe to send it again to the next leader.
package writes

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/commands/signal"
	"github.com/corral-cache/corral/raftstore/entry"
)

// fullBatch is the size at which a batch takes no further write.
const fullBatch = entry.PieceSize

// An Outbox holds a node's writes until they are applied there. One batch is on
// its way at a time, and whatever arrives meanwhile makes up the next.
//
// Only the goroutine that removes a Waiter from the outbox, under the lock, may
// finish it. So a write that has been given up on is never touched again.
type Outbox struct {
	Origin uint64        // names this run of this node in its batches, and is never 0
	Work   signal.Wakeup // wakes the goroutine that sends or logs batches
	spare  sync.Pool     // of *Waiter

	mu      sync.Mutex
	queue   []*Waiter
	current *batch
	seq     uint64
	closed  bool
	buffer  []byte
	writes  []machine.Write

	writers int // how many there were at the last commit
	awaited int // the length of queue at which filled is sent
	filled  signal.Wakeup
	linger  linger
}

// A Waiter is a write whose caller is waiting for it.
type Waiter struct {
	write   machine.Write // without a payload for a tick
	arrived time.Time
	slot    int // the write's place in its batch
	done    chan error
}

type batch struct {
	seq     uint64
	data    entry.Rope // valid until the next batch is made
	waiters []*Waiter
	sends   int // how many of its sends may have reached a leader
}

// NewOutbox returns an empty outbox.
func NewOutbox() *Outbox {
	o := &Outbox{Origin: 1 + rand.Uint64N(math.MaxUint64), Work: signal.NewWakeup(), filled: signal.NewWakeup()}
	o.spare.New = func() any { return &Waiter{done: make(chan error, 1)} }
	return o
}

// Submit returns once the write has been applied or given up on.
func (o *Outbox) Submit(write machine.Write, arrived time.Time) error {
	w := o.spare.Get().(*Waiter)
	w.write, w.arrived = write, arrived
	o.mu.Lock()
	if o.closed {
		o.mu.Unlock()
		return commands.ErrClusterDown
	}
	o.queue = append(o.queue, w)
	first := o.current == nil && len(o.queue) == 1
	if len(o.queue) == o.awaited {
		o.filled.Send()
	}
	o.mu.Unlock()
	if first {
		o.Work.Send()
	}
	if write.Queued != nil {
		write.Queued()
	}
	err := <-w.done
	w.write = machine.Write{}
	o.spare.Put(w)
	return err
}

// Finish lets the waiters' callers return err.
func Finish(waiters []*Waiter, err error) {
	for _, w := range waiters {
		w.done <- err
	}
}

// Applied finishes the waiters that Claim returned. Those whose writes were postponed go
// back to the head of the queue instead, in their order.
func (o *Outbox) Applied(waiters []*Waiter) {
	var postponed []*Waiter
	for _, w := range waiters {
		if result := w.write.Result; result != nil && result.Postponed {
			postponed = append(postponed, w)
		} else {
			w.done <- nil
		}
	}
	if len(postponed) == 0 {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.closed {
		Finish(postponed, commands.ErrClusterDown)
		return
	}
	o.queue = append(postponed, o.queue...)
	o.Work.Send()
}

// Next returns the leader's own batch, or nil.
func (o *Outbox) Next() entry.Rope {
	if b := o.next(0); b != nil {
		return b.data
	}
	return nil
}

// next returns the batch to send, or nil if there is none but the one numbered
// sent. From then on the batch may have been applied, unless it is recalled.
func (o *Outbox) next(sent uint64) *batch {
	o.linger.wait(o.awaitWriters())
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.current == nil && len(o.queue) > 0 {
		o.current = o.pack()
	}
	if o.current == nil || o.current.seq == sent {
		return nil
	}
	o.current.sends++
	return o.current
}

func (o *Outbox) pack() *batch {
	taken := 0
	for size := 0; taken < len(o.queue) && size < fullBatch; taken++ {
		if w := o.queue[taken]; len(w.write.Payload) > 0 {
			w.slot, o.writes = len(o.writes), append(o.writes, w.write)
			size += len(w.write.Payload)
		}
	}
	o.seq++
	b := &batch{seq: o.seq, waiters: slices.Clone(o.queue[:taken])}
	b.data = entry.EncodeBatch(o.buffer, o.Origin, o.seq, o.writes)
	o.buffer = b.data[0]
	clear(o.writes)
	o.queue, o.writes = slices.Delete(o.queue, 0, taken), o.writes[:0]
	return b
}

// recall takes back a send that certainly did not reach a leader.
func (o *Outbox) recall(b *batch) {
	o.mu.Lock()
	defer o.mu.Unlock()
	b.sends--
	if b.sends == 0 && o.current == b {
		o.queue, o.current = append(b.waiters, o.queue...), nil
	}
}

// Claim gives the writes of batch seq, which are about to be applied, their
// results, and returns those who wait for them.
func (o *Outbox) Claim(seq uint64, writes []machine.Write) []*Waiter {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.current == nil || o.current.seq != seq {
		return nil
	}
	for _, w := range o.current.waiters {
		if len(w.write.Payload) > 0 {
			writes[w.slot].Result = w.write.Result
		}
	}
	o.writers = len(o.current.waiters) + len(o.queue)
	return o.takeCurrent()
}

func (o *Outbox) takeCurrent() []*Waiter {
	waiters := o.current.waiters
	o.current = nil
	if len(o.queue) > 0 {
		o.Work.Send()
	}
	return waiters
}

// Restored must be called after a snapshot that holds the batches up to seq is installed.
// If the current batch is among them, it was applied but its replies are lost.
func (o *Outbox) Restored(seq uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.current != nil && o.current.seq <= seq {
		Finish(o.takeCurrent(), commands.ErrUncertain)
	}
}

// Abandon fails the writes that arrived before cutoff.
func (o *Outbox) Abandon(cutoff time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	fail := func(waiters []*Waiter, err error) []*Waiter {
		return slices.DeleteFunc(waiters, func(w *Waiter) bool {
			late := w.arrived.Before(cutoff)
			if late {
				w.done <- err
			}
			return late
		})
	}
	o.queue = fail(o.queue, commands.ErrClusterDown)
	if b := o.current; b != nil {
		b.waiters = fail(b.waiters, commands.ErrUncertain)
		if len(b.waiters) == 0 {
			o.takeCurrent()
		}
	}
}

// Close fails every write, now and from now on.
func (o *Outbox) Close() {
	o.mu.Lock()
	o.closed = true
	o.mu.Unlock()
	o.Abandon(time.Now().Add(time.Hour))
}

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
