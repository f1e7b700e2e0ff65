package raftstore

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/raftstore/signal"
)

// retryPause is the time between attempts to reach the same leader.
const retryPause = 10 * time.Millisecond

// Write returns once w has been applied on this node, with its Result filled.
// It is held for a leader for HoldTime, and behind slow commands for as long as
// they take. The error is ErrClusterDown or ErrUncertain.
// Nothing of w is touched after the return.
func (n *Node) Write(w machine.Write, arrived time.Time) error {
	if n.lost() || !n.gate.Open() {
		return commands.ErrClusterDown
	}
	return n.outbox.submit(w.Encoded(), arrived) // here, so that callers encode in parallel
}

// Tick moves the log's time on, with an entry that all its callers share.
func (n *Node) Tick(arrived time.Time) error { return n.Write(machine.Write{}, arrived) }

// drive plays the node's part in each reign.
func (n *Node) drive() {
	n.running.Go(n.keepInTouch)
	for n.ctx.Err() == nil {
		r := n.reign.Load()
		var helpers sync.WaitGroup
		switch {
		case r.leads():
			helpers.Go(func() { n.steward(r) })
			times := &timekeeper{node: n}
			helpers.Go(func() { times.run(r.ctx) })
			n.lead(r, times)
		case r.leader != "":
			helpers.Go(func() { n.confirmReads(r) })
			helpers.Go(func() { n.reportReads(r) })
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
	reached := time.Now() // the last time that nothing was waiting to be taken
	for sent := uint64(0); r.ctx.Err() == nil; {
		n.gatherer.gather(n.outbox)
		b := n.outbox.next(sent)
		if b == nil {
			select {
			case <-n.work:
			case <-r.ctx.Done():
			}
			reached = time.Now()
			continue
		}
		taken, maybe := n.send(r, link, b)
		if taken {
			sent, reached = b.seq, time.Now()
			continue
		}
		if !maybe {
			n.outbox.recall(b)
		}
		// The cluster's other work must not keep a write waiting that cannot be sent.
		if time.Since(reached) > maxWait {
			n.outbox.abandon(time.Now().Add(-maxWait))
		}
		signal.Sleep(r.ctx, retryPause)
	}
}

// send reports whether the leader took the batch, or else whether it may have.
func (n *Node) send(r *reign, link *peer.Link, b *batch) (taken, maybe bool) {
	ctx, cancel := context.WithTimeout(r.ctx, maxWait)
	defer cancel()
	for i, piece := range b.data {
		f := peer.Forward{From: string(n.id), Batch: n.outbox.origin ^ b.seq, Piece: piece, Index: i, Last: i == len(b.data)-1}
		if err := link.Call(ctx, n.target(r.leader), "Forward", f, &taken); err != nil || !taken {
			return false, f.Last && err != nil && !errors.Is(err, peer.ErrUnreached)
		}
	}
	return true, true
}
