package raftstore

import (
	"errors"
	"fmt"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/raftstore/founding"
)

// findCluster founds a cluster of one, or starts to look for the node's peers. It
// waits for a sole voter's recovery.
func (n *Node) findCluster() error {
	seeker, err := founding.Start(n.ctx, founding.Config{
		Node: founder{n}, Network: n.network, Gate: &n.gate, Advertise: n.options.PeerAdvertise, Listen: patience,
	})
	if err != nil {
		return err
	}
	if n.options.PeerListener == nil && len(*n.servers.Load()) != 1 {
		return fmt.Errorf("%s belongs to a member of a cluster, which needs the cluster's secret", n.options.Dir)
	}
	n.running.Go(func() { seeker.Run(n.ctx) })
	if founding.SoleVoter(*n.servers.Load(), n.id) {
		n.transport.CheckLeader()
		return n.readable.Until(n.ctx, func() bool { return n.readable.Covers(n.roster.since) && n.anchored.Load() && !n.lost() })
	}
	return nil
}

// A founder is a node as the package founding sees it.
type founder struct{ node *Node }

func (f founder) Servers() []raft.Server { return *f.node.servers.Load() }

func (f founder) HasQuorum() bool { return f.node.hasQuorum() }

// Found starts a cluster, which takes this node's id as its own. The other founders
// take the rules over when they are enrolled, so whichever leads first starts on them.
func (f founder) Found(servers []raft.Server, version rules.Version) error {
	n := f.node
	if err := errors.Join(n.storage.dir.Raise(version), n.storage.dir.Enrol(string(n.id))); err != nil {
		return err
	}
	defer n.refresh()
	return n.raft.BootstrapCluster(raft.Configuration{Servers: servers}).Error()
}
