// Package founding decides which cluster a node belongs to. A node without data
// founds one with its peers, or joins theirs. A node that is a cluster by itself,
// where it should be part of a larger one, is kept from serving.
package founding

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands/signal"
	"github.com/corral-cache/corral/raftstore/cluster"
	"github.com/corral-cache/corral/raftstore/peer"
)

const (
	// seekEvery is how often a node looks at its situation, and, while it waits
	// for its peers, how often it calls them.
	seekEvery = 100 * time.Millisecond
	// recheckEvery is how often a member without quorum calls its peers.
	recheckEvery = time.Second
	// quietTime is how long peers are taken to be starting too, and not reported.
	quietTime = 2 * time.Second
	// listenTime is how long a cluster needs to call a member that it misses.
	listenTime = cluster.DownAfter
	joinTime   = 10 * time.Second
)

// Config is what a Seeker needs.
type Config struct {
	// View has no servers until the node has founded or joined a cluster. Its Network
	// knows the peers that the node was given.
	*cluster.View
	Gate      *Gate
	HasQuorum func() bool
	// Advertise is the node's own peer address, if it was given one.
	Advertise string
}

// A Seeker finds a node's cluster.
type Seeker struct {
	Config
	peers   []string
	started time.Time
	// listened adds up the pauses in which a cluster could have called. A stall of this
	// process counts as one pause, since it heard nobody meanwhile.
	listened time.Duration
	// confirmed is set once a majority of the peers has been in the node's
	// cluster. So a cluster that is later shrunk to one voter goes on serving.
	confirmed bool
	// displaced is set for good once a working cluster has claimed the address of a sole voter.
	displaced bool
}

// Start founds a cluster of one for a new node that has no peers, and opens the
// gate unless the node has to wait. The network must be taking connections.
func Start(ctx context.Context, config Config) (*Seeker, error) {
	s := &Seeker{Config: config, peers: config.Network.Founders, started: time.Now()}
	if len(s.peers) == 0 {
		if err := s.startWithoutPeers(ctx); err != nil {
			return nil, err
		}
	}
	s.confirmed = len(s.peers) == 0 || !s.SoleVoter()
	if !s.confirmed {
		s.report(ctx, s.meet(ctx))
	}
	s.checkAddress()
	if s.confirmed && !s.displaced {
		s.Gate.open()
	}
	return s, nil
}

// startWithoutPeers first listens for a missed call. The first node of a cluster was
// never given peers, and must not start a second cluster after losing its disk.
func (s *Seeker) startWithoutPeers(ctx context.Context) error {
	if s.Network.Listener != nil && (!s.belongs() || s.SoleVoter()) {
		for s.listened < listenTime {
			s.pause(ctx)
		}
	}
	if s.belongs() {
		return nil
	}
	if call := s.Network.MissedCalls.Latest(); call != nil {
		s.Network.Warn(fmt.Errorf("the cluster of %s expects a member at this address, so this node will replace it", call.From))
		s.peers = []string{call.From, call.At}
		return nil
	}
	if s.enrolledByAnother() {
		return nil
	}
	return Found(s.View, []raft.Server{{ID: s.ID, Address: raft.ServerAddress(s.Network.Addr())}}, rules.Latest)
}

// Run calls on the peers at the start, and whenever the node has no quorum.
func (s *Seeker) Run(ctx context.Context) {
	for met := (time.Time{}); ctx.Err() == nil; s.pause(ctx) {
		s.checkAddress()
		if s.displaced {
			s.report(ctx, s.Gate.Err())
			continue
		}
		waiting := !s.belongs() || !s.confirmed
		if waiting || met.IsZero() || !s.HasQuorum() && time.Since(met) > recheckEvery {
			s.report(ctx, s.meet(ctx))
			met = time.Now()
		}
	}
}

func (s *Seeker) pause(ctx context.Context) {
	signal.Sleep(ctx, seekEvery)
	s.listened += seekEvery
}

func (s *Seeker) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		s.Network.Warn(err)
	}
}

func (s *Seeker) belongs() bool { return len(s.Servers()) > 0 }

// SoleVoter reports whether this node is the only one that has a vote.
func (s *Seeker) SoleVoter() bool {
	voters := s.Voters()
	return len(voters) == 1 && voters[0].ID == s.ID
}

// enrolledByAnother reports whether a leader has claimed the node, and has yet to send it the log.
func (s *Seeker) enrolledByAnother() bool {
	cluster := s.Network.Dir.Cluster()
	return cluster != "" && cluster != string(s.ID)
}

// meet calls the peers, and takes the next step. Its error is for the operator.
func (s *Seeker) meet(ctx context.Context) error {
	peers := s.survey(ctx)
	switch {
	case !s.belongs():
		return s.enter(ctx, peers)
	case !s.confirmed:
		return s.confirm(peers)
	case !s.IsMember(s.ID):
		return errors.New("this node is not a member of its cluster: `corral cluster add` makes it one")
	}
	if s.lostMostDisks(peers) {
		return fmt.Errorf("half or more of the members have lost their disks, so there can be no quorum: keep this node's data directory, %s", cureForLostDisks)
	}
	strangers := peers.outside(s.Network.Dir.Cluster())
	if len(strangers) == 0 {
		return nil
	}
	return fmt.Errorf("the nodes at %s are of another cluster. Keep this node's data directory, which may hold the only copy of "+
		"the data. If those nodes lost their disks and this one has no quorum, run `corral backup --without-quorum` here, and restore that", strangers)
}

const cureForLostDisks = "run `corral backup --without-quorum` on a node that has kept its data, and restore that"

// lostMostDisks reports whether so many voters have an empty node in their place that the rest are no majority.
func (s *Seeker) lostMostDisks(peers survey) bool {
	voters := s.Voters()
	replaced := peers.empty().where(func(a answer) bool {
		return slices.ContainsFunc(voters, func(v raft.Server) bool { return string(v.Address) == a.addr && string(v.ID) != a.ID })
	})
	return len(replaced) > 0 && 2*len(replaced) >= len(voters)
}

// enter joins the peers' cluster if they have one, and otherwise founds it.
func (s *Seeker) enter(ctx context.Context, peers survey) error {
	if len(peers) == 0 {
		return nil
	}
	if !slices.ContainsFunc(peers, func(a answer) bool { return a.ID == string(s.ID) }) {
		if unresolved := peers.unresolved(); len(unresolved) > 0 {
			return fmt.Errorf("the name in %s does not resolve yet, so this node cannot tell whether it is one of its peers; it keeps trying", unresolved)
		}
		return fmt.Errorf("this node is not one of its peers, so it waits for: corral cluster add %s", s.Network.Addr())
	}
	// A leader that misses a member here settles the matter, whatever a stray peer says.
	if call := s.Network.MissedCalls.ByLeader(); call != nil {
		if leader := s.probe(ctx, call.From); leader.err == nil {
			return s.join(ctx, survey{leader})
		}
	}
	if s.enrolledByAnother() {
		return s.join(ctx, peers.inside(s.Network.Dir.Cluster()).without(s.ID))
	}
	members := peers.outside(s.Network.Dir.Cluster())
	if len(members) == 0 {
		return s.foundWith(peers)
	}
	if majority := peers.majority(); len(majority) > 0 {
		return s.join(ctx, majority)
	}
	if len(members.outside(members[0].Cluster)) > 0 {
		return fmt.Errorf("the nodes at %s are of different clusters, so this node joins none: see their logs", members)
	}
	err := s.join(ctx, members)
	// Founders are empty too, until the first of them has called the others. It calls them by
	// their own ids, so only a missed call shows that this node stands where a disk was lost.
	if err != nil && s.Network.MissedCalls.Ever() && 2*len(peers.empty()) >= len(peers) {
		return fmt.Errorf("%w; if half or more of its members have lost their disks, it cannot let this node in: %s", err, cureForLostDisks)
	}
	return err
}

// join asks each member in turn, since some may be unable to reach their leader.
func (s *Seeker) join(ctx context.Context, members survey) (failure error) {
	ctx, cancel := context.WithTimeout(ctx, joinTime)
	defer cancel()
	for _, m := range members {
		err := s.Network.Call(ctx, peer.Target{ID: m.ID, Addr: m.addr}, "Join", s.Network.Addr(), new(bool))
		if err == nil || s.belongs() {
			return nil
		}
		failure = fmt.Errorf("cannot join the cluster of %s yet: %w", m.addr, err)
	}
	return failure
}

// foundWith needs every founder to answer that it has no cluster. A majority
// would not do: they could be nodes that lost their disks. Even all of them could
// be, if the cluster has gained members since, so they first listen for those.
// Only the one with the least id acts, and Raft brings the others in.
func (s *Seeker) foundWith(founders survey) error {
	if call := s.Network.MissedCalls.Latest(); call != nil {
		return errors.New("another node expects a member of its cluster at this address, so this node founds no new cluster. " +
			"If most disks are lost, run `corral backup --without-quorum` on the survivor whose peer address is " + call.From +
			", and restore that. To give up its data instead, stop every survivor")
	}
	var servers []raft.Server
	var absent survey
	common := rules.Latest
	for _, f := range founders {
		switch {
		case f.err != nil:
			absent = append(absent, f)
		case f.ID != string(s.ID) && !slices.Equal(f.Founders, s.Network.Founders):
			return fmt.Errorf("the founders must have the same peers, but %s has %q", f.addr, strings.Join(f.Founders, ","))
		default:
			servers = append(servers, raft.Server{ID: raft.ServerID(f.ID), Address: raft.ServerAddress(f.addr)})
			common = min(common, f.MaxRules)
		}
	}
	if len(absent) > 0 && time.Since(s.started) > quietTime {
		return fmt.Errorf("waiting for %s, to found the cluster", absent)
	}
	if len(absent) > 0 || s.listened < listenTime || s.enrolledByAnother() || slices.ContainsFunc(servers, func(other raft.Server) bool { return other.ID < s.ID }) {
		return nil
	}
	return Found(s.View, servers, common)
}

// Found starts a cluster, which takes this node's id as its own. The other founders
// take the rules over when they are enrolled, so whichever leads first starts on them.
func Found(view *cluster.View, servers []raft.Server, version rules.Version) error {
	if err := errors.Join(view.Network.Dir.Raise(version), view.Network.Dir.Enrol(string(view.ID))); err != nil {
		return err
	}
	defer view.Refresh()
	return view.Raft.BootstrapCluster(raft.Configuration{Servers: servers}).Error()
}
