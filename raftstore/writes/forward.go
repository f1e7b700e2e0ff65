package writes

import (
	"context"
	"errors"
	"time"

	"github.com/corral-cache/corral/commands/signal"
	"github.com/corral-cache/corral/raftstore/cluster"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/raftstore/quorum"
)

// Forward sends the outbox to the leader, until the term is over. A batch that the
// leader has taken but not applied by then stays here, and goes to the next leader.
func (o *Outbox) Forward(view *cluster.View, term *cluster.Term) {
	link := view.Network.Link()
	defer link.Close()
	reached := time.Now() // the last time that nothing was waiting to be taken
	for sent := uint64(0); term.Ctx.Err() == nil; {
		b := o.next(sent, followersBatch)
		if b == nil {
			select {
			case <-o.Work:
			case <-term.Ctx.Done():
			}
			reached = time.Now()
			continue
		}
		taken, maybe := o.send(view, term, link, b)
		if taken {
			sent, reached = b.seq, time.Now()
			continue
		}
		if !maybe {
			o.recall(b)
		}
		// The cluster's other work must not keep a write waiting that cannot be sent.
		if time.Since(reached) > quorum.MaxWait {
			o.Abandon(time.Now().Add(-quorum.MaxWait))
		}
		signal.Sleep(term.Ctx, peer.RetryPause)
	}
}

// send reports whether the leader took the batch, or else whether it may have.
func (o *Outbox) send(view *cluster.View, term *cluster.Term, link *peer.Link, b *batch) (taken, maybe bool) {
	ctx, cancel := context.WithTimeout(term.Ctx, quorum.MaxWait)
	defer cancel()
	for i, piece := range b.data {
		f := peer.Forward{From: string(view.ID), Batch: o.Origin ^ b.seq, Piece: piece, Index: i, Last: i == len(b.data)-1}
		if err := link.Call(ctx, view.Target(term.Leader), "Forward", f, &taken); err != nil || !taken {
			return false, f.Last && err != nil && !errors.Is(err, peer.ErrUnreached)
		}
	}
	return true, true
}
