package raftstore

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/raftstore/signal"
)

// retryPause is the time between attempts to reach the same leader.
const retryPause = 10 * time.Millisecond

// Write returns once w has been applied on this node, with its Result filled.
// It is held for a leader until HoldTime after its arrival, and for longer under
// a leader that is merely slow. The error is ErrClusterDown or ErrUncertain.
// Nothing of w is touched after the return.
func (n *Node) Write(w commands.Write, arrived time.Time) error {
	if n.lost() {
		return commands.ErrClusterDown
	}
	return n.outbox.submit(w, arrived)
}

// Tick moves the log's time on, with an entry that all its callers share.
func (n *Node) Tick(arrived time.Time) error { return n.Write(commands.Write{}, arrived) }

// drive plays the node's part in each reign.
func (n *Node) drive() {
	for n.ctx.Err() == nil {
		r := n.reign.Load()
		var helpers sync.WaitGroup
		switch {
		case r.leads():
			helpers.Go(func() { n.steward(r) })
			n.lead(r)
		case r.leader != "":
			helpers.Go(func() { n.checkIn(r) })
			helpers.Go(func() { n.confirmReads(r) })
			n.forward(r)
		}
		<-r.ctx.Done()
		helpers.Wait()
	}
}

// forward sends the outbox to the leader. A batch that the leader has taken is
// either applied or outlives the reign, and then goes to the next leader.
func (n *Node) forward(r *reign) {
	link := n.network.Link()
	defer link.Close()
	for sent := uint64(0); r.ctx.Err() == nil; {
		b := n.outbox.next(sent)
		if b == nil {
			select {
			case <-n.work:
			case <-r.ctx.Done():
			}
			continue
		}
		ctx, cancel := context.WithTimeout(r.ctx, maxWait)
		var taken bool
		err := link.Call(ctx, n.target(r.leader), "Forward", peer.Forward{From: string(n.id), Batch: b.data}, &taken)
		cancel()
		if len(b.data) > 2*fullBatch {
			link.Close() // both ends would keep a buffer of that size
		}
		if err == nil && taken {
			sent = b.seq
			continue
		}
		if err == nil || errors.Is(err, peer.ErrUnreached) {
			n.outbox.recall(b)
		}
		signal.Sleep(r.ctx, retryPause)
	}
}
