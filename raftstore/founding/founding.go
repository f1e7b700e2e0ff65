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
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/raftstore/signal"
)

const (
	// seekEvery is how often a node looks at its situation, and, while it waits
	// for its peers, how often it calls them.
	seekEvery = 100 * time.Millisecond
	// recheckEvery is how often a member without quorum calls its peers.
	recheckEvery = time.Second
	// quietTime is how long peers are taken to be starting too, and not reported.
	quietTime = 2 * time.Second
	joinTime  = 10 * time.Second
)

// A Node is the node for which a Seeker acts.
type Node interface {
	// Servers returns Raft's configuration, which is empty until the node has
	// founded or joined a cluster.
	Servers() []raft.Server
	HasQuorum() bool
	// Found starts a cluster of these servers, on rules that they all know.
	Found(servers []raft.Server, version rules.Version) error
}

// Config is what a Seeker needs.
type Config struct {
	Node Node
	// Network knows the node's identity, and the peers that it was given.
	Network *peer.Network
	Gate    *Gate
	// Advertise is the node's own peer address, if it was given one.
	Advertise string
	// Listen is how long a cluster needs to call on a member that it misses.
	Listen time.Duration
}

// A Seeker finds a node's cluster.
type Seeker struct {
	Config
	id      raft.ServerID
	peers   []string
	started time.Time
	// confirmed is set once a majority of the peers has been in the node's
	// cluster. So a cluster that is later shrunk to one voter goes on serving.
	confirmed bool
	// displaced is set for good once a working cluster has claimed the address of a sole voter.
	displaced bool
}

// Start founds a cluster of one for a new node that has no peers, and opens the
// gate unless the node has to wait. The network must be taking connections.
func Start(ctx context.Context, config Config) (*Seeker, error) {
	s := &Seeker{Config: config, id: raft.ServerID(config.Network.Dir.Node()), peers: config.Network.Founders, started: time.Now()}
	if len(s.peers) == 0 {
		if err := s.startWithoutPeers(ctx); err != nil {
			return nil, err
		}
	}
	s.confirmed = len(s.peers) == 0 || !s.soleVoter()
	if !s.confirmed {
		s.report(ctx, s.meet(ctx))
	}
	s.checkAddress()
	if s.confirmed && !s.displaced {
		s.Gate.open()
	}
	return s, nil
}

// startWithoutPeers first listens for a knock. The first node of a cluster was
// never given peers, and must not start a second cluster after losing its disk.
func (s *Seeker) startWithoutPeers(ctx context.Context) error {
	if s.Network.Listener != nil && (!s.belongs() || s.soleVoter()) {
		signal.Sleep(ctx, s.Listen)
	}
	if s.belongs() {
		return nil
	}
	if knock := s.Network.Knocks.Latest(); knock != nil {
		s.Network.Warn(fmt.Errorf("the cluster of %s expects a member at this address, so this node will replace it", knock.From))
		s.peers = []string{knock.From, knock.At}
		return nil
	}
	if s.enrolledByAnother() {
		return nil
	}
	return s.Node.Found([]raft.Server{{ID: s.id, Address: raft.ServerAddress(s.Network.Addr())}}, rules.Latest)
}

// Run calls on the peers at the start, and whenever the node has no quorum.
func (s *Seeker) Run(ctx context.Context) {
	for met := (time.Time{}); ctx.Err() == nil; signal.Sleep(ctx, seekEvery) {
		s.checkAddress()
		if s.displaced {
			s.report(ctx, s.Gate.Err())
			continue
		}
		waiting := !s.belongs() || !s.confirmed
		if waiting || met.IsZero() || !s.Node.HasQuorum() && time.Since(met) > recheckEvery {
			s.report(ctx, s.meet(ctx))
			met = time.Now()
		}
	}
}

func (s *Seeker) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		s.Network.Warn(err)
	}
}

func (s *Seeker) belongs() bool { return len(s.Node.Servers()) > 0 }

// SoleVoter reports whether id is the only one of the servers that has a vote.
func SoleVoter(servers []raft.Server, id raft.ServerID) bool {
	return len(servers) > 0 && !slices.ContainsFunc(servers, func(s raft.Server) bool { return (s.Suffrage == raft.Voter) != (s.ID == id) })
}

func (s *Seeker) soleVoter() bool { return SoleVoter(s.Node.Servers(), s.id) }

// enrolledByAnother reports whether a leader has claimed the node, and has yet to send it the log.
func (s *Seeker) enrolledByAnother() bool {
	cluster := s.Network.Dir.Cluster()
	return cluster != "" && cluster != string(s.id)
}

// meet calls the peers, and takes the next step. Its error is for the operator.
func (s *Seeker) meet(ctx context.Context) error {
	peers := s.survey(ctx)
	switch {
	case !s.belongs():
		return s.enter(ctx, peers)
	case !s.confirmed:
		return s.confirm(peers)
	case !slices.ContainsFunc(s.Node.Servers(), func(server raft.Server) bool { return server.ID == s.id }):
		return errors.New("this node is not a member of its cluster: `corral cluster add` makes it one")
	}
	strangers := peers.outside(s.Network.Dir.Cluster())
	if len(strangers) == 0 {
		return nil
	}
	return fmt.Errorf("the nodes at %s are of another cluster. Keep this node's data directory, which may hold the only copy of "+
		"the data. If those nodes lost their disks and this one has no quorum, run `corral backup --without-quorum` here, and restore that", strangers)
}

// enter joins the peers' cluster if they have one, and otherwise founds it.
func (s *Seeker) enter(ctx context.Context, peers survey) error {
	if len(peers) == 0 {
		return nil
	}
	if !slices.ContainsFunc(peers, func(a answer) bool { return a.ID == string(s.id) }) {
		return fmt.Errorf("this node is not one of its peers, so it waits for: corral cluster add %s", s.Network.Addr())
	}
	// A leader that misses a member here settles the matter, whatever a stray peer says.
	if knock := s.Network.Knocks.ByLeader(); knock != nil {
		if leader := s.probe(ctx, knock.From); leader.err == nil {
			return s.join(ctx, survey{leader})
		}
	}
	if cluster := s.Network.Dir.Cluster(); s.enrolledByAnother() {
		return s.join(ctx, peers.inside(cluster).without(s.id))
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
	return s.join(ctx, members)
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
	if knock := s.Network.Knocks.Latest(); knock != nil {
		return errors.New("another node expects a member of its cluster at this address, so this node founds no new cluster. " +
			"If most disks are lost, run `corral backup --without-quorum` on the survivor whose peer address is " + knock.From +
			", and restore that. To give up its data instead, stop every survivor")
	}
	var servers []raft.Server
	var absent survey
	common := rules.Latest
	for _, f := range founders {
		switch {
		case f.err != nil:
			absent = append(absent, f)
		case f.ID != string(s.id) && !slices.Equal(f.Founders, s.Network.Founders):
			return fmt.Errorf("the founders must have the same peers, but %s has %q", f.addr, strings.Join(f.Founders, ","))
		default:
			servers = append(servers, raft.Server{ID: raft.ServerID(f.ID), Address: raft.ServerAddress(f.addr)})
			common = min(common, f.MaxRules)
		}
	}
	age := time.Since(s.started)
	if len(absent) > 0 && age > quietTime {
		return fmt.Errorf("waiting for %s, to found the cluster", absent)
	}
	if len(absent) > 0 || age < s.Listen || s.enrolledByAnother() || slices.ContainsFunc(servers, func(other raft.Server) bool { return other.ID < s.id }) {
		return nil
	}
	return s.Node.Found(servers, common)
}
