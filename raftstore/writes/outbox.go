// Package writes carries a node's writes to the leader, and their results back.
//
// A write waits in its node's Outbox, and travels to the leader's Inbox in a batch with
// the others that are pending. The leader logs all nodes' batches in one round. Each node
// takes the replies from its own copy of the machine. A batch is numbered, and is applied
// once however often it is logged, so it is safe to send it again to the next leader.
package writes

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/commands/signal"
	"github.com/corral-cache/corral/commands/spare"
	"github.com/corral-cache/corral/raftstore/entry"
)

// These bound a batch of more than one write. The leader logs several of its own in a row,
// and each leaves some room for upkeep, so that its entry is seldom cut into fragments.
const (
	leadersBatch   = entry.MaxSize - 8<<10
	followersBatch = entry.PieceSize - entry.BatchHeader
)

// An Outbox holds a node's writes until they are applied there. Whatever arrives
// while batches are on their way makes up the next ones.
//
// Only the goroutine that removes a Waiter from the outbox, under the lock, may
// finish it. So a write that has been given up on is never touched again.
type Outbox struct {
	Origin uint64        // names this run of this node in its batches, and is never 0
	Work   signal.Wakeup // wakes the goroutine that sends or logs batches
	idle   sync.Pool     // of *Waiter

	mu              sync.Mutex
	queue           []*Waiter
	batches         []*batch  // on their way, oldest first
	seq             uint64    // of the newest batch
	packed          time.Time // when that was made
	closed          bool
	applyingOrdered bool     // a write that must stay first may yet come back, so no batch is made
	spent           [][]byte // the buffers of batches that have been removed
	writes          []machine.Write
	crowd           crowd

	linger linger
}

// A Waiter is a write whose caller is waiting for it.
type Waiter struct {
	write   machine.Write // without a payload for a tick
	arrived time.Time
	slot    int // the write's place in its batch
	done    chan error
}

// size is what the write takes in a batch.
func (w *Waiter) size() int {
	if len(w.write.Payload) == 0 {
		return 0
	}
	return entry.PayloadHeader + len(w.write.Payload)
}

type batch struct {
	seq     uint64
	data    entry.Rope // valid until the batch is removed and another is made
	full    bool       // it left writes in the queue
	waiters []*Waiter
	sends   int // how many of its sends may have reached a leader
}

// NewOutbox returns an empty outbox.
func NewOutbox() *Outbox {
	o := &Outbox{Origin: 1 + rand.Uint64N(math.MaxUint64), Work: signal.NewWakeup(), crowd: crowd{gathered: signal.NewWakeup()}}
	o.idle.New = func() any { return &Waiter{done: make(chan error, 1)} }
	return o
}

// Submit returns once the write has been applied or given up on.
func (o *Outbox) Submit(write machine.Write, arrived time.Time) error {
	w := o.idle.Get().(*Waiter)
	w.write, w.arrived = write, arrived
	o.mu.Lock()
	if o.closed {
		o.mu.Unlock()
		return commands.ErrClusterDown
	}
	o.queue = append(o.queue, w)
	first := len(o.batches) == 0 && len(o.queue) == 1
	o.crowd.arrived(len(o.queue), w.size())
	o.mu.Unlock()
	if first {
		o.Work.Send()
	}
	if write.Queued != nil {
		write.Queued()
	}
	err := <-w.done
	w.write = machine.Write{}
	o.idle.Put(w)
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
	ordered := slices.ContainsFunc(waiters, (*Waiter).isOrdered)
	for _, w := range waiters {
		if result := w.write.Result; result != nil && result.Postponed {
			postponed = append(postponed, w)
		} else {
			w.done <- nil
		}
	}
	if len(postponed) == 0 && !ordered {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.applyingOrdered = false
	if o.closed {
		Finish(postponed, commands.ErrClusterDown)
		return
	}
	o.queue = append(postponed, o.queue...)
	o.Work.Send()
}

// next returns the oldest batch, or nil if there is none or that is the one numbered
// sent. From then on the batch may have been applied, unless it is recalled.
func (o *Outbox) next(sent uint64, limit int) *batch {
	o.linger.wait(o.awaitCrowd())
	o.mu.Lock()
	defer o.mu.Unlock()
	o.crowd.forget()
	if len(o.batches) == 0 && len(o.queue) > 0 && !o.applyingOrdered {
		o.pack(o.queue, limit)
	}
	if len(o.batches) == 0 || o.batches[0].seq == sent {
		return nil
	}
	o.batches[0].sends++
	return o.batches[0]
}

func (o *Outbox) awaitCrowd() signal.Wakeup {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.crowd.await(len(o.queue), sizeOf(o.queue))
}

// pack makes a batch of the first of some writes, which are the head of the queue.
func (o *Outbox) pack(head []*Waiter, limit int) *batch {
	taken, size := 0, 0
	for ; taken < len(head) && (size == 0 || size+head[taken].size() <= limit); taken++ {
		if w := head[taken]; w.size() > 0 {
			w.slot, o.writes = len(o.writes), append(o.writes, w.write)
			size += w.size()
		}
	}
	// Only now is it certain that the goroutine which sends batches is done with these.
	for _, buffer := range o.spent {
		spare.Give(buffer)
	}
	o.seq++
	o.packed = time.Now()
	b := &batch{seq: o.seq, waiters: slices.Clone(o.queue[:taken]), full: taken < len(o.queue)}
	b.data = entry.EncodeBatch(spare.Take(min(size+entry.BatchHeader, entry.PieceSize)), o.Origin, o.seq, o.writes)
	clear(o.writes)
	clear(o.spent)
	o.queue, o.writes, o.spent = slices.Delete(o.queue, 0, taken), o.writes[:0], o.spent[:0]
	o.batches = append(o.batches, b)
	return b
}

func sizeOf(waiters []*Waiter) (size int) {
	for _, w := range waiters {
		size += w.size()
	}
	return size
}

// recall takes back a send that certainly did not reach a leader.
func (o *Outbox) recall(b *batch) {
	o.mu.Lock()
	defer o.mu.Unlock()
	b.sends--
	if b.sends == 0 {
		o.queue = append(o.takeUpTo(b.seq), o.queue...)
	}
}

// Claim gives the writes of batch seq, which are about to be applied, their
// results, and returns those who wait for them.
func (o *Outbox) Claim(seq uint64, writes []machine.Write) []*Waiter {
	o.mu.Lock()
	defer o.mu.Unlock()
	// An older batch that is still here was lost in a change of leader. No node will
	// apply it behind this one, so its writes can go into a new batch.
	if lost := o.takeUpTo(seq - 1); len(lost) > 0 {
		o.queue = append(lost, o.queue...)
		o.Work.Send()
	}
	waiters := o.takeUpTo(seq)
	for _, w := range waiters {
		if w.size() > 0 {
			writes[w.slot].Result = w.write.Result
		}
	}
	o.applyingOrdered = slices.ContainsFunc(waiters, (*Waiter).isOrdered)
	o.crowd.committed(len(waiters)+len(o.queue), time.Since(o.packed))
	return waiters
}

// takeUpTo removes the batches up to seq, and returns their waiters.
func (o *Outbox) takeUpTo(seq uint64) (waiters []*Waiter) {
	o.removeBatches(func(b *batch) bool {
		if b.seq <= seq {
			waiters = append(waiters, b.waiters...)
		}
		return b.seq <= seq
	})
	return waiters
}

func (o *Outbox) removeBatches(isDone func(*batch) bool) {
	before := len(o.batches)
	o.batches = slices.DeleteFunc(o.batches, func(b *batch) bool {
		done := isDone(b)
		if done {
			o.spent = append(o.spent, b.data[0])
		}
		return done
	})
	if len(o.batches) < before && len(o.batches)+len(o.queue) > 0 {
		o.Work.Send()
	}
}

// Restored must be called after a snapshot that holds the batches up to seq is installed.
// Those that are still here may have been applied, but their replies are lost.
func (o *Outbox) Restored(seq uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	Finish(o.takeUpTo(seq), commands.ErrUncertain)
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
	o.removeBatches(func(b *batch) bool {
		b.waiters = fail(b.waiters, commands.ErrUncertain)
		return len(b.waiters) == 0
	})
}

// Close fails every write, now and from now on.
func (o *Outbox) Close() {
	o.mu.Lock()
	o.closed = true
	o.mu.Unlock()
	o.Abandon(time.Now().Add(time.Hour))
}
