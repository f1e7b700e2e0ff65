package writes

import (
	"slices"

	"github.com/corral-cache/corral/raftstore/entry"
)

// maxRound is how much of its own writes a leader logs behind the first batch of a round.
const maxRound = 4 << 20

// A Round is the leader's own batches that are logged without waiting for each other.
type Round struct {
	// First is nil if there is nothing to log.
	First entry.Rope
	// Left is the size of the writes that More may yet return.
	Left int

	outbox *Outbox
}

// BeginRound is called once the last round is over.
func (o *Outbox) BeginRound() Round { return o.beginRound(leadersBatch) }

func (o *Outbox) beginRound(batchSize int) Round {
	b := o.next(0, batchSize)
	if b == nil {
		return Round{}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	r := Round{First: b.data, outbox: o}
	// Batches that are left from an earlier term go one at a time, and before any new one.
	if b.full && b.seq == o.seq && !slices.ContainsFunc(b.waiters, (*Waiter).isOrdered) {
		r.Left = sizeOf(o.overlapping(maxRound))
	}
	return r
}

// More returns the round's next batch, or nil.
func (r *Round) More() entry.Rope { return r.more(leadersBatch) }

func (r *Round) more(batchSize int) entry.Rope {
	if r.Left == 0 {
		return nil
	}
	o := r.outbox
	o.mu.Lock()
	defer o.mu.Unlock()
	head := o.overlapping(r.Left)
	if len(head) == 0 {
		return nil
	}
	b := o.pack(head, batchSize)
	b.sends++
	r.Left -= sizeOf(b.waiters)
	return b.data
}

// overlapping returns the head of the queue that may be logged behind another batch, up to a size.
func (o *Outbox) overlapping(limit int) []*Waiter {
	for i, w := range o.queue {
		limit -= w.size()
		if limit < 0 || w.isOrdered() {
			return o.queue[:i]
		}
	}
	return o.queue
}

// isOrdered reports whether a write was promised its place before all later ones, as a
// blocked pop is. Its batch must be alone on its way: were the write postponed, or the
// batch lost, one behind it would be applied first.
func (w *Waiter) isOrdered() bool { return w.write.Queued != nil }
