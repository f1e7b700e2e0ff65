package cluster

import (
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/raftstore/replication"
)

const (
	// DownAfter is how long a node must be silent to count as down.
	DownAfter = 2 * replication.Timeout
	// NoAddress stands in Raft's configuration for a lone node without a peer port.
	NoAddress = "none"
)

// A roster is the leader's latest word on the members.
type roster struct {
	sync.Mutex
	term      *Term
	standings map[raft.ServerID]peer.Standing // in that term
	seen      map[raft.ServerID]time.Time
}

// Standings returns the leader's own knowledge of its followers.
func (v *View) Standings(term *Term) (standings []peer.Standing) {
	for _, server := range v.Servers() {
		if match, seen, follows := term.Leadership.Follower(server.ID); follows {
			standings = append(standings, peer.Standing{ID: string(server.ID), Match: match, Silence: time.Since(seen), Behind: term.Leadership.Behind(server.ID)})
		}
	}
	return standings
}

// SetStandings notes what the leader of term has said of the members.
func (v *View) SetStandings(term *Term, standings []peer.Standing) {
	r := &v.roster
	r.Lock()
	defer r.Unlock()
	now, before := time.Now(), r.seen
	r.term, r.standings, r.seen = term, map[raft.ServerID]peer.Standing{}, map[raft.ServerID]time.Time{}
	for _, s := range standings {
		// A new leader has never seen a member that died before its election.
		id := raft.ServerID(s.ID)
		r.standings[id], r.seen[id] = s, now.Add(-min(s.Silence, now.Sub(before[id])))
	}
}

// Members describes the members as far as Raft knows them. It always includes this
// node, even before that has joined.
func (v *View) Members(term *Term) (members []commands.Member) {
	if term.Leads() {
		v.SetStandings(term, v.Standings(term))
	}
	servers := v.Servers()
	if Find(servers, v.ID).ID == "" {
		servers = append([]raft.Server{{ID: v.ID, Address: raft.ServerAddress(v.Network.Addr()), Suffrage: raft.Nonvoter}}, servers...)
	}
	for _, server := range servers {
		m := commands.Member{ID: string(server.ID), Self: server.ID == v.ID, Leader: server.ID == term.Leader, Voter: server.Suffrage == raft.Voter}
		if server.Address != NoAddress {
			m.PeerAddr = string(server.Address)
		}
		m.Match, m.DownFor = v.standing(term, server.ID)
		m.Behind = !m.Self && v.isBehind(term, server.ID)
		members = append(members, m)
	}
	return members
}

func (v *View) isBehind(term *Term, id raft.ServerID) bool {
	v.roster.Lock()
	defer v.roster.Unlock()
	return v.roster.term == term && v.roster.standings[id].Behind
}

// standing returns the last index that a member is known to hold, and for how long it has been down.
func (v *View) standing(term *Term, id raft.ServerID) (match uint64, downFor time.Duration) {
	if id == v.ID {
		return v.Raft.LastIndex(), 0
	}
	v.roster.Lock()
	defer v.roster.Unlock()
	if term.Leads() {
		match, _, _ = term.Leadership.Follower(id)
	} else if v.roster.term == term {
		match = v.roster.standings[id].Match
	}
	// A member that has never been seen has been silent since this node started.
	if silence := min(time.Since(v.roster.seen[id]), time.Since(v.Started)); silence >= DownAfter {
		downFor = silence
	}
	return match, downFor
}

// Holders counts the followers that hold the log up to an index that this node has applied.
func (v *View) Holders(term *Term, index uint64) (count int) {
	for _, server := range v.Servers() {
		match, _ := v.standing(term, server.ID)
		if server.ID != term.Leader && (server.ID == v.ID || match >= index) {
			count++
		}
	}
	return count
}
