package raftstore

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/raftstore/replication"
	"github.com/corral-cache/corral/raftstore/signal"
)

// A reign is a stretch of time in which a node knows of one leader, or of none.
type reign struct {
	term       uint64
	leader     raft.ServerID
	leadership *replication.Leadership // nil unless this node is the leader
	ctx        context.Context         // done when the reign is over
	end        context.CancelFunc
}

func (r *reign) leads() bool { return r.leadership != nil }

// view is a node's copy of who leads and who belongs, readable without a lock.
type view struct {
	reign     atomic.Pointer[reign]
	servers   atomic.Pointer[[]raft.Server]
	elections atomic.Uint64
	changed   signal.Broadcast

	updating sync.Mutex
	lastLed  uint64 // the last term that was seen to have a leader
}

func (v *view) beginView(ctx context.Context) {
	r := new(reign)
	r.ctx, r.end = context.WithCancel(ctx)
	v.reign.Store(r)
	v.servers.Store(new([]raft.Server))
}

// Changed returns a channel that is closed at the next change of leader, quorum
// or membership.
func (n *Node) Changed() <-chan struct{} { return n.changed.Next() }

// observe follows Raft through an observer's filter, which runs inside its main
// loop. So a leader's lease has ended before it can vote for a successor.
func (n *Node) observe() {
	n.raft.RegisterObserver(raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		switch o.Data.(type) {
		case raft.LeaderObservation, raft.PeerObservation:
			n.refresh()
		}
		return false
	}))
	n.refresh()
}

func (n *Node) refresh() {
	n.updating.Lock()
	defer n.updating.Unlock()
	n.refreshServers()
	_, leader := n.raft.LeaderWithID()
	old, r := n.reign.Load(), &reign{term: n.raft.CurrentTerm(), leader: leader}
	if r.leader == old.leader && (r.term == old.term || leader == "") {
		return
	}
	if old.leads() {
		old.leadership.EndLease()
	}
	r.ctx, r.end = context.WithCancel(n.ctx)
	if leader == n.id {
		r.leadership = n.transport.Lead(r.ctx, r.term, *n.servers.Load())
	}
	n.reign.Store(r)
	old.end()
	n.changed.Fire()
	if leader != "" && r.term != n.lastLed {
		n.lastLed = r.term
		n.elections.Add(1)
	}
}

func (n *Node) refreshServers() {
	servers := n.raft.GetConfiguration().Configuration().Servers
	if slices.Equal(servers, *n.servers.Load()) {
		return
	}
	n.servers.Store(&servers)
	if r := n.reign.Load(); r.leads() {
		r.leadership.SetServers(servers)
	}
	n.changed.Fire()
}

func findServer(servers []raft.Server, id raft.ServerID) (raft.Server, bool) {
	if i := slices.IndexFunc(servers, func(s raft.Server) bool { return s.ID == id }); i >= 0 {
		return servers[i], true
	}
	return raft.Server{}, false
}

func (v *view) server(id raft.ServerID) (raft.Server, bool) { return findServer(*v.servers.Load(), id) }

func (v *view) isVoter(id raft.ServerID) bool {
	server, member := v.server(id)
	return member && server.Suffrage == raft.Voter
}

func (v *view) voters() []raft.Server {
	return slices.DeleteFunc(slices.Clone(*v.servers.Load()), func(s raft.Server) bool { return s.Suffrage != raft.Voter })
}

func (v *view) target(id raft.ServerID) peer.Target {
	server, _ := v.server(id)
	return peer.Target{ID: string(id), Addr: string(server.Address)}
}

// replicating reports whether this node leads others.
func (v *view) replicating() bool { return v.reign.Load().leads() && len(*v.servers.Load()) > 1 }
