package raftstore

import (
	"context"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/raftstore/signal"
)

// A roster is the leader's latest word on the members.
type roster struct {
	since time.Time // members never seen count as last seen then

	mu    sync.Mutex
	reign *reign
	match map[raft.ServerID]uint64 // in that reign
	seen  map[raft.ServerID]time.Time
}

func (ro *roster) update(r *reign, standings []peer.Standing) {
	ro.mu.Lock()
	defer ro.mu.Unlock()
	now, before := time.Now(), ro.seen
	ro.reign, ro.match, ro.seen = r, map[raft.ServerID]uint64{}, map[raft.ServerID]time.Time{}
	for _, s := range standings {
		// A new leader has never seen a member that died before its election.
		id := raft.ServerID(s.ID)
		ro.match[id], ro.seen[id] = s.Match, latest(now.Add(-s.Silence), before[id])
	}
}

func (ro *roster) lookUp(r *reign, id raft.ServerID) (match uint64, silence time.Duration) {
	ro.mu.Lock()
	defer ro.mu.Unlock()
	if ro.reign == r {
		match = ro.match[id]
	}
	return match, time.Since(latest(ro.seen[id], ro.since))
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// standings is the leader's own knowledge of its followers.
func (n *Node) standings(r *reign) (standings []peer.Standing) {
	for _, server := range *n.servers.Load() {
		if match, seen, follows := r.leadership.Follower(server.ID); follows {
			standings = append(standings, peer.Standing{ID: string(server.ID), Match: match, Silence: time.Since(seen)})
		}
	}
	return standings
}

// Status returns this node's view of the cluster, without asking any other.
func (n *Node) Status() commands.Status {
	if !n.recovery.running.Load() {
		return commands.Status{Phase: n.recovery.phase(), Members: []commands.Member{{Self: true, Addr: n.options.Addr}}}
	}
	r, now := n.reign.Load(), time.Now()
	s := commands.Status{
		Phase:     n.recovery.phase(),
		Term:      n.raft.CurrentTerm(),
		Quorum:    n.hasQuorum(),
		Applied:   n.fsm.applied.Load(),
		Elections: n.elections.Load(),
		Snapshots: n.snapshots.taken.Load(),
		ClockSkew: n.clockSkew(),
	}
	s.Committed = max(n.raft.CommitIndex(), s.Applied)
	s.Syncs, s.SyncTime = n.storage.log.Syncs()
	s.Withheld = n.gate.Err()
	switch {
	case s.Withheld != nil: // nothing that it holds may be served, even as stale
	case n.readable.Covers(now):
		s.Confirmed = now
	case n.readable.Covers(n.roster.since):
		s.Confirmed = n.readable.Time()
	}
	s.Ready = s.Quorum && now.Sub(s.Confirmed) < commands.HoldTime && n.isVoter(n.id)
	s.Members = n.members(r)
	for i := range s.Members {
		s.Members[i].Leader = s.Members[i].Leader && s.Quorum
	}
	return s
}

// members always includes this node, even before it has joined.
func (n *Node) members(r *reign) (members []commands.Member) {
	if r.leads() {
		n.roster.update(r, n.standings(r))
	}
	servers, records := *n.servers.Load(), *n.fsm.members.Load()
	if _, member := findServer(servers, n.id); !member {
		servers = append([]raft.Server{{ID: n.id, Address: raft.ServerAddress(n.network.Addr()), Suffrage: raft.Nonvoter}}, servers...)
	}
	for _, server := range servers {
		m := commands.Member{ID: string(server.ID), Self: server.ID == n.id, Leader: server.ID == r.leader, Voter: server.Suffrage == raft.Voter}
		if server.Address != noAddress {
			m.PeerAddr = string(server.Address)
		}
		versions, _ := n.network.VersionsOf(m.ID)
		m.Version = versions.Release
		record := records[m.ID]
		m.Match, m.DownFor = n.roster.lookUp(r, server.ID)
		if m.Self {
			record, m.Match, m.DownFor = n.member(), n.raft.LastIndex(), 0
		}
		m.Memory = record.Memory
		m.Addr, m.SentinelAddr = record.Addr, record.SentinelAddr
		if m.DownFor < patience {
			m.DownFor = 0
		}
		members = append(members, m)
	}
	return members
}

// Replicas waits until want followers hold all that this node has applied so
// far, or ctx is done, and returns how many do.
func (n *Node) Replicas(ctx context.Context, want int) int {
	index := n.fsm.applied.Load()
	for pause := time.Millisecond; ; pause = min(2*pause, checkInEvery) {
		r := n.reign.Load()
		var progress <-chan struct{}
		if r.leads() {
			progress = r.leadership.Progress.Next()
		}
		count := n.holders(r, index)
		if count >= want || ctx.Err() != nil || n.ctx.Err() != nil {
			return count
		}
		if !r.leads() {
			n.wanted.Advance(time.Now()) // the leader's answer renews the roster
			signal.Sleep(ctx, pause)
			continue
		}
		select {
		case <-progress:
		case <-r.ctx.Done():
		case <-ctx.Done():
		}
	}
}

func (n *Node) holders(r *reign, index uint64) (count int) {
	for _, server := range *n.servers.Load() {
		var match uint64
		switch {
		case server.ID == r.leader:
			continue
		case server.ID == n.id:
			match = index
		case r.leads():
			match, _, _ = r.leadership.Follower(server.ID)
		default:
			match, _ = n.roster.lookUp(r, server.ID)
		}
		if match >= index {
			count++
		}
	}
	return count
}

// Gather returns the Options.Report of each member that answers, by member id.
func (n *Node) Gather(ctx context.Context) map[string][]byte {
	ctx, cancel := context.WithTimeout(ctx, commands.HoldTime)
	defer cancel()
	reports := map[string][]byte{string(n.id): n.options.Report()}
	var mu sync.Mutex
	var calls sync.WaitGroup
	for _, m := range n.members(n.reign.Load()) {
		// Without quorum nobody is known to be up, so all are tried.
		if m.Self || m.DownFor > 0 && n.inTouch() {
			continue
		}
		calls.Go(func() {
			var report []byte
			if n.network.Call(ctx, n.target(raft.ServerID(m.ID)), "Report", true, &report) == nil {
				mu.Lock()
				defer mu.Unlock()
				reports[m.ID] = report
			}
		})
	}
	calls.Wait()
	return reports
}
