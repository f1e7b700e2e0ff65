package raftstore

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/raftstore/entry"
	"github.com/corral-cache/corral/raftstore/signal"
)

// fullBatch is the size at which a batch takes no further write.
const fullBatch = entry.PieceSize

// An outbox holds a node's writes until they are applied there. One batch is on
// its way at a time, and whatever arrives meanwhile makes up the next.
//
// A waiter belongs to whoever took it out under the lock, and only that one
// finishes it. So a write that has been given up on is never touched again.
type outbox struct {
	origin uint64 // never 0
	work   signal.Bell
	spare  sync.Pool // of *waiter

	mu      sync.Mutex
	queue   []*waiter
	current *batch
	seq     uint64
	closed  bool
	buffer  []byte
	writes  []machine.Write

	crowd    int // the writers there were at the last commit
	awaited  int // the length of queue at which gathered rings
	gathered signal.Bell
}

type waiter struct {
	write   machine.Write // without a payload for a tick
	arrived time.Time
	slot    int // the write's place in its batch
	done    chan error
}

type batch struct {
	seq     uint64
	data    entry.Rope // valid until the next batch is made
	waiters []*waiter
	sends   int // that may have reached a leader
}

func newOutbox(work signal.Bell) *outbox {
	o := &outbox{origin: 1 + rand.Uint64N(math.MaxUint64), work: work, gathered: signal.NewBell()}
	o.spare.New = func() any { return &waiter{done: make(chan error, 1)} }
	return o
}

// submit returns once the write has been applied or given up on.
func (o *outbox) submit(write machine.Write, arrived time.Time) error {
	w := o.spare.Get().(*waiter)
	w.write, w.arrived = write, arrived
	o.mu.Lock()
	if o.closed {
		o.mu.Unlock()
		return commands.ErrClusterDown
	}
	o.queue = append(o.queue, w)
	first := o.current == nil && len(o.queue) == 1
	if len(o.queue) == o.awaited {
		o.gathered.Ring()
	}
	o.mu.Unlock()
	if first {
		o.work.Ring()
	}
	err := <-w.done
	w.write = machine.Write{}
	o.spare.Put(w)
	return err
}

func finish(waiters []*waiter, err error) {
	for _, w := range waiters {
		w.done <- err
	}
}

// next returns the batch to send, or nil if there is none but the one numbered
// sent. From then on the batch may have been applied, unless it is recalled.
func (o *outbox) next(sent uint64) *batch {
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

func (o *outbox) pack() *batch {
	taken := 0
	for size := 0; taken < len(o.queue) && size < fullBatch; taken++ {
		if w := o.queue[taken]; len(w.write.Payload) > 0 {
			w.slot, o.writes = len(o.writes), append(o.writes, w.write)
			size += len(w.write.Payload)
		}
	}
	o.seq++
	b := &batch{seq: o.seq, waiters: slices.Clone(o.queue[:taken])}
	b.data = entry.EncodeBatch(o.buffer, o.origin, o.seq, o.writes)
	o.buffer = b.data[0]
	clear(o.writes)
	o.queue, o.writes = slices.Delete(o.queue, 0, taken), o.writes[:0]
	return b
}

// recall takes back a send that certainly did not reach a leader.
func (o *outbox) recall(b *batch) {
	o.mu.Lock()
	defer o.mu.Unlock()
	b.sends--
	if b.sends == 0 && o.current == b {
		o.queue, o.current = append(b.waiters, o.queue...), nil
	}
}

// claim gives the writes of batch seq, which are about to be applied, their
// results, and returns those who wait for them.
func (o *outbox) claim(seq uint64, writes []machine.Write) []*waiter {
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
	o.crowd = len(o.current.waiters) + len(o.queue)
	return o.takeCurrent()
}

func (o *outbox) takeCurrent() []*waiter {
	waiters := o.current.waiters
	o.current = nil
	if len(o.queue) > 0 {
		o.work.Ring()
	}
	return waiters
}

// overtaken follows a snapshot that holds the batches up to seq. The current one
// may be among them, but its replies are not.
func (o *outbox) overtaken(seq uint64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.current != nil && o.current.seq <= seq {
		finish(o.takeCurrent(), commands.ErrUncertain)
	}
}

// abandon fails the writes that arrived before cutoff.
func (o *outbox) abandon(cutoff time.Time) {
	o.mu.Lock()
	defer o.mu.Unlock()
	fail := func(waiters []*waiter, err error) []*waiter {
		return slices.DeleteFunc(waiters, func(w *waiter) bool {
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

func (o *outbox) close() {
	o.mu.Lock()
	o.closed = true
	o.mu.Unlock()
	o.abandon(time.Now().Add(time.Hour))
}
