package raftstore

import (
	"fmt"
	"time"

	"github.com/corral-cache/corral/commands/signal"
	"github.com/corral-cache/corral/raftstore/cluster"
)

// A preferred node asks for the leadership once it has followed for its patience. That
// doubles each time, so that a node that keeps losing the leadership seldom disturbs the
// cluster, and is short again once the node has not had to ask for maxPatience twice over.
const (
	minPatience = 3 * time.Second
	maxPatience = 5 * time.Minute
)

// A preference brings the leadership to a node that has Options.PreferLeader.
type preference struct {
	node     *Node
	patience time.Duration
	asked    time.Time
}

// seekLeadership runs through one term. It leaves a leader alone that is preferred too.
func (p *preference) seekLeadership(term *cluster.Term) {
	if time.Since(p.asked) > 2*maxPatience {
		p.patience = minPatience
	}
	for n := p.node; !term.Leads(); {
		signal.Sleep(term.Ctx, p.patience)
		if term.Ctx.Err() != nil {
			return
		}
		if !n.Status().Ready || n.follower.leaderIsPreferred.Load() {
			continue
		}
		p.patience, p.asked = min(2*p.patience, maxPatience), time.Now()
		n.log.Info("asking for the leadership, since this node is preferred")
		if err := n.Transfer(term.Ctx, string(n.view.ID)); err != nil && term.Ctx.Err() == nil {
			n.log.recurring(fmt.Errorf("this node is preferred, but cannot take the leadership: %w", err))
		}
	}
}
