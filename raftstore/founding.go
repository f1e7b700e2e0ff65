package raftstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/raftstore/signal"
)

// seekEvery is how often a node without a cluster looks for its founders.
const seekEvery = 100 * time.Millisecond

func (n *Node) founders() []string {
	return slices.Compact(slices.Sorted(slices.Values(n.options.Peers)))
}

func (n *Node) belongs() bool { return len(*n.servers.Load()) > 0 }

// findCluster founds a cluster of one, or starts to look for the founders. It
// waits for a lone voter's recovery.
func (n *Node) findCluster() error {
	founders := n.founders()
	if len(founders) == 0 && !n.belongs() {
		if knock := n.listenForKnock(); knock != nil {
			n.options.Log.Warn("a cluster expects a member at this address, so this node will replace it", "cluster_node", knock.From)
			founders = []string{knock.From, knock.At}
		} else if cluster := n.storage.dir.Cluster(); cluster == "" || cluster == string(n.id) {
			if err := n.found([]raft.Server{{ID: n.id, Address: raft.ServerAddress(n.network.Addr())}}, rules.Latest); err != nil {
				return err
			}
		}
	}
	if n.options.PeerListener == nil && len(*n.servers.Load()) != 1 {
		return fmt.Errorf("%s belongs to a member of a cluster, which needs the cluster's secret", n.options.Dir)
	}
	n.running.Go(func() { n.seek(founders) })
	if voters := n.voters(); len(voters) == 1 && voters[0].ID == n.id {
		n.transport.CheckLeader()
		return n.readable.Until(n.ctx, func() bool { return n.readable.Covers(n.roster.since) && n.hasQuorum() })
	}
	return nil
}

// listenForKnock keeps the first node of a cluster, which was never given peers,
// from starting a second cluster after it has lost its disk.
func (n *Node) listenForKnock() *peer.Knock {
	if n.options.PeerListener != nil {
		time.Sleep(patience) // long enough for the others to miss it, even if it led
	}
	return n.network.Knocked()
}

// found starts a cluster, which takes this node's id as its own. The other founders
// take the rules over when they are enrolled, so whichever leads first starts on them.
func (n *Node) found(servers []raft.Server, version rules.Version) error {
	if err := errors.Join(n.storage.dir.Raise(version), n.storage.dir.Enrol(string(n.id))); err != nil {
		return err
	}
	defer n.refresh()
	return n.raft.BootstrapCluster(raft.Configuration{Servers: servers}).Error()
}

// seek calls on the founders at the start, and whenever there is no quorum.
func (n *Node) seek(founders []string) {
	for first := true; n.ctx.Err() == nil; first = false {
		pause := time.Second
		if first || !n.hasQuorum() {
			if err := n.meet(n.survey(founders)); err != nil && n.ctx.Err() == nil {
				n.warnings.warn(err)
			}
		}
		if !n.belongs() {
			pause = seekEvery
		}
		signal.Sleep(n.ctx, pause)
	}
}

// A founder is whoever answered at one of the founders' addresses.
type founder struct {
	addr string
	peer.Greeting
	err error
}

func (n *Node) survey(addrs []string) []founder {
	founders := make([]founder, len(addrs))
	var probes sync.WaitGroup
	for i, addr := range addrs {
		f := &founders[i]
		if f.addr = addr; addr == n.options.PeerAdvertise {
			f.ID, f.MaxRules = string(n.id), rules.Latest // a port mapping may not lead back here
			continue
		}
		probes.Go(func() {
			f.Greeting, f.err = n.network.Probe(n.ctx, addr)
			if f.ID == string(n.id) && n.options.PeerAdvertise == "" {
				n.network.SetAddr(addr)
			}
			if _, refused := errors.AsType[*peer.Refusal](f.err); refused {
				n.warnings.warn(f.err)
			}
		})
	}
	probes.Wait()
	return founders
}

// meet joins the founders' cluster if they have one, and otherwise founds it.
func (n *Node) meet(founders []founder) error {
	var listed bool
	var member *founder
	cluster := n.storage.dir.Cluster()
	for i, f := range founders {
		switch {
		case f.ID == string(n.id):
			listed = true
		case f.Cluster == "":
		case cluster != "" && f.Cluster != cluster:
			return fmt.Errorf("the node at %s is of another cluster (%s, not %s): one of the two needs an empty data directory, or other peers", f.addr, f.Cluster, cluster)
		default:
			member, cluster = &founders[i], f.Cluster
		}
	}
	switch _, stays := n.server(n.id); {
	case n.belongs() && !stays:
		return errors.New("this node is not a member of its cluster: `corral cluster add` makes it one")
	case n.belongs() || len(founders) == 0:
		return nil
	case !listed:
		return fmt.Errorf("this node is not one of its peers, so it waits for: corral cluster add %s", n.network.Addr())
	case member != nil:
		return n.join(member)
	}
	return n.foundWith(founders)
}

func (n *Node) join(through *founder) error {
	ctx, cancel := context.WithTimeout(n.ctx, 10*time.Second)
	defer cancel()
	err := n.network.Call(ctx, peer.Target{ID: through.ID, Addr: through.addr}, "Join", n.network.Addr(), new(bool))
	if err != nil && !n.belongs() {
		return fmt.Errorf("cannot join the cluster of %s yet: %w", through.addr, err)
	}
	return nil
}

// foundWith needs every founder to answer that it has no cluster. A majority
// would not do: they could be nodes that lost their disks. Only the one with
// the least id acts, and Raft brings the others in.
func (n *Node) foundWith(founders []founder) error {
	var servers []raft.Server
	var absent []string
	common := rules.Latest
	for _, f := range founders {
		switch {
		case f.err != nil:
			absent = append(absent, f.addr)
		case f.ID != string(n.id) && !slices.Equal(f.Founders, n.founders()):
			return fmt.Errorf("the founders must have the same peers, but %s has %q", f.addr, strings.Join(f.Founders, ","))
		default:
			servers = append(servers, raft.Server{ID: raft.ServerID(f.ID), Address: raft.ServerAddress(f.addr)})
			common = min(common, f.MaxRules)
		}
	}
	if len(absent) > 0 {
		if !n.lost() {
			return nil // they are probably starting too
		}
		return fmt.Errorf("waiting for %s, to found the cluster", strings.Join(absent, " and "))
	}
	if cluster := n.storage.dir.Cluster(); cluster != "" && cluster != string(n.id) ||
		slices.ContainsFunc(servers, func(s raft.Server) bool { return s.ID < n.id }) {
		return nil
	}
	return n.found(servers, common)
}
