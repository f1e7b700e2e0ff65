package raftstore

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/raftstore/signal"
)

// askVersionsEvery is how often the members of a cluster on old rules greet each other.
const askVersionsEvery = 250 * time.Millisecond

// An upgrader learns the members' versions, and moves the cluster to newer rules.
//
// A raise has three steps. The leader greets every member, and if all know higher
// rules, it raises its own directory. From then on it opens new connections for Raft,
// and each follower raises its directory before it accepts one, while a release that
// lacks the rules is refused (see the package peer). Last, the leader logs an entry under
// its directory's rules, which raises the machines. If it fails half way, its successor's
// directory is either raised too, and it logs that entry, or it begins again.
type upgrader struct{ node *Node }

func (u upgrader) run() {
	n := u.node
	for ; n.ctx.Err() == nil; signal.Sleep(n.ctx, askVersionsEvery) {
		servers := *n.servers.Load()
		known := u.ask(servers)
		n.machine.SetOutdated(u.outdated(servers, known))
		if r := n.reign.Load(); r.leads() {
			u.raise(r.ctx, servers, slices.Min(known))
		}
	}
}

// ask returns the highest rules that each server knows, or 0 for one that does not answer.
func (u upgrader) ask(servers []raft.Server) []rules.Version {
	n := u.node
	known := make([]rules.Version, len(servers))
	var probes sync.WaitGroup
	for i, server := range servers {
		// On the latest rules one greeting is enough, since a member that is restarted
		// with another release greets all the others.
		versions, heard := n.network.VersionsOf(string(server.ID))
		if server.ID == n.id || heard && n.machine.Rules() == rules.Latest {
			known[i] = versions.MaxRules
			continue
		}
		probes.Go(func() {
			greeting, err := n.network.Probe(n.ctx, string(server.Address))
			if err == nil && greeting.ID == string(server.ID) {
				known[i] = greeting.MaxRules
			}
		})
	}
	probes.Wait()
	return known
}

// outdated names the servers that keep the cluster from the latest rules.
func (u upgrader) outdated(servers []raft.Server, known []rules.Version) (names []string) {
	records := *u.node.fsm.members.Load()
	for i, server := range servers {
		if known[i] >= rules.Latest {
			continue
		}
		name := string(server.ID)
		if addr := records[name].Addr; addr != "" {
			name += " at " + addr
		}
		if known[i] == 0 {
			name += " (down)"
		}
		names = append(names, name)
	}
	return names
}

// raise moves the leader's directory to rules that all of servers know. It keeps changes
// of membership out meanwhile, and does nothing if there has been one.
func (u upgrader) raise(ctx context.Context, servers []raft.Server, to rules.Version) {
	n := u.node
	if to <= n.storage.dir.Rules() {
		return
	}
	err := n.exclusively(ctx, func() error {
		if !slices.Equal(servers, *n.servers.Load()) {
			return nil
		}
		return n.storage.dir.Raise(to)
	})
	if err != nil && ctx.Err() == nil {
		n.warnings.warn(fmt.Errorf("cannot move to rules %d: %w; if the disk is full, make room", to, err))
	}
	n.work.Ring()
}

// raiseIfAlone lets a lone node move to the latest rules before it serves.
func (u upgrader) raiseIfAlone(r *reign) {
	if servers := *u.node.servers.Load(); len(servers) == 1 {
		u.raise(r.ctx, servers, rules.Latest)
	}
}
