package raftstore

import (
	"context"
	"sync"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/pubsub"
)

// Subscriptions answers a member that keeps count of this node's subscribers.
func (s service) Subscriptions(poll pubsub.Poll, update *pubsub.Update) error {
	return s.node.options.Census.Answer(s.node.ctx, poll, update)
}

// followMembers has the census follow each other member, for as long as it is one.
// These calls are also the steady knock by which a node that has lost its disk
// learns that it is missed, even by a cluster that has no leader.
func followMembers(n *Node) {
	var followers sync.WaitGroup
	defer followers.Wait()
	stops := map[raft.ServerID]context.CancelFunc{}
	_ = n.changed.Until(n.ctx, func() bool {
		for id, stop := range stops {
			if _, member := n.server(id); !member {
				stop()
				delete(stops, id)
			}
		}
		for _, server := range *n.servers.Load() {
			if server.ID != n.id && stops[server.ID] == nil {
				ctx, stop := context.WithCancel(n.ctx)
				stops[server.ID] = stop
				followers.Go(func() { followMember(ctx, n, server.ID) })
			}
		}
		return false // until the node stops
	})
}

func followMember(ctx context.Context, n *Node, id raft.ServerID) {
	link := n.network.Link()
	defer link.Close()
	n.options.Census.Follow(ctx, string(id), func(ctx context.Context, copyID uint64, update *pubsub.Update) error {
		return link.Call(ctx, n.target(id), "Subscriptions", pubsub.Poll{From: string(n.id), Copy: copyID}, update)
	})
}
