package raftstore

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands/signal"
	"github.com/corral-cache/corral/raftstore/cluster"
	"github.com/corral-cache/corral/raftstore/peer"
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
type upgrader struct {
	view       *cluster.View
	membership *membership
	fsm        *fsm
	work       signal.Wakeup // of the leader
	log        *logger
}

func (u upgrader) run(ctx context.Context) {
	for ; ctx.Err() == nil; signal.Sleep(ctx, askVersionsEvery) {
		u.round(ctx, u.view.Servers())
	}
}

// round greets the servers, of which there are none until the node has a cluster.
func (u upgrader) round(ctx context.Context, servers []raft.Server) {
	known := peer.AskAll(servers, func(s raft.Server) rules.Version { return u.ask(ctx, s) })
	u.fsm.machine.SetOutdated(u.outdated(servers, known))
	if term := u.view.Term(); term.Leads() && len(known) > 0 {
		u.raise(term.Ctx, servers, slices.Min(known))
	}
}

// ask returns the highest rules that a server knows, or 0 if it does not answer.
func (u upgrader) ask(ctx context.Context, server raft.Server) rules.Version {
	// On the latest rules one greeting is enough, since a member that is restarted
	// with another release greets all the others.
	versions, heard := u.view.Network.VersionsOf(string(server.ID))
	if server.ID == u.view.ID || heard && u.fsm.machine.Rules() == rules.Latest {
		return versions.MaxRules
	}
	greeting, err := u.view.Network.Probe(ctx, string(server.Address))
	if err != nil || greeting.ID != string(server.ID) {
		return 0
	}
	return greeting.MaxRules
}

// outdated names the servers that keep the cluster from the latest rules.
func (u upgrader) outdated(servers []raft.Server, known []rules.Version) (names []string) {
	records := *u.fsm.members.Load()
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
	if to <= u.fsm.storage.dir.Rules() {
		return
	}
	err := u.membership.exclusively(ctx, func() error {
		if !slices.Equal(servers, u.view.Servers()) {
			return nil
		}
		return u.fsm.storage.dir.Raise(to)
	})
	if err != nil && ctx.Err() == nil {
		u.log.recurring(fmt.Errorf("cannot move to rules %d: %w; if the disk is full, make room", to, err))
	}
	u.work.Send()
}

// raiseIfAlone lets a lone node move to the latest rules before it serves.
func (u upgrader) raiseIfAlone(term *cluster.Term) {
	if servers := u.view.Servers(); len(servers) == 1 {
		u.raise(term.Ctx, servers, rules.Latest)
	}
}
