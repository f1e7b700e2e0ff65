// Package cluster is a node's view of its cluster: who leads, who belongs, and how
// far each member has got.
//
// It bends hashicorp/raft in one way. It follows Raft through an observer's filter
// instead of its channel, because the filter runs inside Raft's main loop. So a
// leader's lease has ended before it can vote for a successor.
package cluster

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/commands/signal"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/raftstore/replication"
)

// A Term is the part of one of Raft's terms in which this node knows the leader, or
// the time between two of those.
type Term struct {
	Number     uint64
	Leader     raft.ServerID           // empty while none is known
	Leadership *replication.Leadership // nil unless this node is the leader
	Ctx        context.Context         // done when the Term is over
	end        context.CancelFunc
}

// Leads reports whether this node is the leader.
func (t *Term) Leads() bool { return t.Leadership != nil }

// A View is a copy of Raft's leader and configuration that can be read without a lock.
type View struct {
	// The node sets these while it opens, before it calls Observe.
	ID        raft.ServerID
	Network   *peer.Network
	Transport *replication.Transport
	Raft      *raft.Raft

	Started   time.Time
	Changed   signal.Broadcast
	Elections atomic.Uint64

	ctx     context.Context
	term    atomic.Pointer[Term]
	servers atomic.Pointer[[]raft.Server]
	roster  roster

	updating sync.Mutex
	lastLed  uint64 // the last term that was seen to have a leader
}

// NewView returns a view without members or a leader. Its last Term ends with ctx.
func NewView(ctx context.Context) *View {
	v, term := &View{Started: time.Now(), ctx: ctx}, new(Term)
	term.Ctx, term.end = context.WithCancel(ctx)
	v.term.Store(term)
	v.servers.Store(new([]raft.Server))
	return v
}

// Observe has the view follow Raft from now on.
func (v *View) Observe() {
	v.Raft.RegisterObserver(raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		switch o.Data.(type) {
		case raft.LeaderObservation, raft.PeerObservation:
			v.Refresh()
		}
		return false
	}))
	v.Refresh()
}

// Refresh copies Raft's configuration, and then its leader.
func (v *View) Refresh() {
	v.updating.Lock()
	defer v.updating.Unlock()
	old := v.Term()
	if servers := v.Raft.GetConfiguration().Configuration().Servers; !slices.Equal(servers, v.Servers()) {
		v.servers.Store(&servers)
		if old.Leads() {
			old.Leadership.SetServers(servers)
		}
		v.Changed.Fire()
	}
	_, leader := v.Raft.LeaderWithID()
	term := &Term{Number: v.Raft.CurrentTerm(), Leader: leader}
	if leader == old.Leader && (term.Number == old.Number || leader == "") {
		return
	}
	if old.Leads() {
		old.Leadership.EndLease()
	}
	term.Ctx, term.end = context.WithCancel(v.ctx)
	if leader == v.ID {
		term.Leadership = v.Transport.Lead(term.Ctx, term.Number, v.Servers())
	}
	v.term.Store(term)
	old.end()
	v.Changed.Fire()
	if leader != "" && term.Number != v.lastLed {
		v.lastLed = term.Number
		v.Elections.Add(1)
	}
}

// Term returns the current Term.
func (v *View) Term() *Term { return v.term.Load() }

// Servers returns Raft's configuration, which the caller must not change.
func (v *View) Servers() []raft.Server { return *v.servers.Load() }

// IsAlone reports whether the cluster has one member.
func (v *View) IsAlone() bool { return len(v.Servers()) == 1 }

// Voters returns the servers that have a vote.
func (v *View) Voters() []raft.Server {
	return slices.DeleteFunc(slices.Clone(v.Servers()), func(s raft.Server) bool { return s.Suffrage != raft.Voter })
}

// Find returns the server that has id, or else one whose ID is empty.
func Find(servers []raft.Server, id raft.ServerID) raft.Server {
	if i := slices.IndexFunc(servers, func(s raft.Server) bool { return s.ID == id }); i >= 0 {
		return servers[i]
	}
	return raft.Server{}
}

// IsMember reports whether a node is in the configuration.
func (v *View) IsMember(id raft.ServerID) bool { return Find(v.Servers(), id).ID != "" }

// IsVoter reports whether a node has a vote.
func (v *View) IsVoter(id raft.ServerID) bool { return Find(v.Voters(), id).ID != "" }

// Target returns where to call a member.
func (v *View) Target(id raft.ServerID) peer.Target {
	return peer.Target{ID: string(id), Addr: string(Find(v.Servers(), id).Address)}
}

// EachTerm calls run once in each Term that has a leader, until the node stops.
func (v *View) EachTerm(run func(*Term)) {
	for v.ctx.Err() == nil {
		term := v.Term()
		if term.Leader != "" {
			run(term)
		}
		<-term.Ctx.Done()
	}
}

// EachPeer runs follow for each other node that list returns, for as long as it does
// so, and until ctx is done. It calls list again at every change of the view.
func (v *View) EachPeer(ctx context.Context, list func() []raft.Server, follow func(context.Context, raft.ServerID)) {
	var running sync.WaitGroup
	defer running.Wait()
	stops := map[raft.ServerID]context.CancelFunc{}
	_ = v.Changed.Until(ctx, func() bool {
		servers := list()
		for id, stop := range stops {
			if Find(servers, id).ID == "" {
				stop()
				delete(stops, id)
			}
		}
		for _, server := range servers {
			if server.ID != v.ID && stops[server.ID] == nil {
				ctx, stop := context.WithCancel(ctx)
				stops[server.ID] = stop
				running.Go(func() { follow(ctx, server.ID) })
			}
		}
		return false
	})
}
