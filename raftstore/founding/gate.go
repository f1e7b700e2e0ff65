package founding

import (
	"errors"
	"fmt"
	"sync/atomic"
)

// A Gate says whether a node may serve. Raft cannot tell: a sole voter is a
// majority by itself, so a copy of it on each machine would elect itself.
//
// Behind a closed gate a sole voter still leads, so that empty peers can join it.
// It answers no client and no follower, and gives nobody a vote. So it stays a
// sole voter, over a restart too, until a majority of its peers have joined.
//
// The zero value is closed.
type Gate struct {
	opened atomic.Bool
	reason atomic.Pointer[error]
}

var errStarting = errors.New("this node is starting")

// Open reports whether the node may serve.
func (g *Gate) Open() bool { return g.opened.Load() }

// Err returns why the node may not serve, and what to do about it; or nil.
func (g *Gate) Err() error {
	if g.Open() {
		return nil
	}
	if reason := g.reason.Load(); reason != nil {
		return *reason
	}
	return errStarting
}

func (g *Gate) open() { g.opened.Store(true) }

func (g *Gate) close(format string, args ...any) {
	reason := fmt.Errorf("this node is a cluster of its own, and serves nothing: "+format, args...)
	g.reason.Store(&reason)
	g.opened.Store(false)
}

const howToJoin = "stop this node, move its data directory away, and start it again with --peers"

// confirm opens a sole voter's gate if a majority of its peers are in its
// cluster, and otherwise says what stands in the way.
func (s *Seeker) confirm(peers survey) error {
	cluster := s.Network.Dir.Cluster()
	majority, strangers := peers.majority(), peers.outside(cluster)
	switch {
	case len(majority) > 0 && majority[0].Cluster == cluster:
		s.confirmed = true
		s.Gate.open()
	case len(majority) > 0:
		s.Gate.close("most of its peers (%s) are of another cluster. To join them, %s", majority, howToJoin)
	case len(strangers) > 0:
		s.Gate.close("its peers at %s are of another cluster, as when a backup is restored on more than one node. "+
			"Choose the data to keep; stop the nodes that have other data, move their data directories away, and start them again", strangers)
	default:
		s.Gate.close("it waits until %d of its %d peers are in that cluster. Start the others with empty data directories; "+
			"or, to run alone, restart this node without --peers", len(peers)/2+1, len(peers))
	}
	return s.Gate.Err()
}

// checkAddress closes the gate of a sole voter that runs where a working cluster
// expects one of its members. That catches a stray node that has no peers to ask.
func (s *Seeker) checkAddress() {
	call := s.Network.MissedCalls.ByLeader()
	if call == nil || s.displaced || !s.SoleVoter() {
		return
	}
	s.displaced = true
	s.Gate.close("the leader of another cluster, at %s, expects a member at this address. To join that cluster, %s. "+
		"To run alone, remove that member there, and restart this node", call.From, howToJoin)
}
