package replication

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/raftstore/peer"
)

// preVotePause is the time between a candidate's requests for one pre-vote.
const preVotePause = 10 * time.Millisecond

// CheckLeader starts an election if the leader has been silent for Timeout.
// Left alone, Raft looks at random moments, and notices up to three times as
// late; but it looks at once whenever its timeout is lowered.
func (t *Transport) CheckLeader() {
	if t.raft.State() != raft.Follower || time.Since(t.raft.LastContact()) < Timeout {
		return
	}
	config := t.raft.ReloadableConfig()
	for _, timeout := range []time.Duration{Timeout + 1, Timeout} {
		config.HeartbeatTimeout, config.ElectionTimeout = timeout, timeout
		_ = t.raft.ReloadConfig(config) // both are valid
	}
}

// RequestPreVote asks until it is granted. The followers of a dead leader give
// up on it a moment apart, and a first refusal would cost a whole election.
func (t *Transport) RequestPreVote(id raft.ServerID, addr raft.ServerAddress, req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse) error {
	<-t.started
	for end := time.Now().Add(2 * Timeout); time.Now().Before(end) && t.seeksPreVotes(req.Term); time.Sleep(preVotePause) {
		if t.promise.lapsed() < 0 {
			continue
		}
		err := t.call(func() error { return t.NetworkTransport.RequestPreVote(id, peer.Dialable(id, addr), req, resp) })
		if err != nil || resp.Granted || resp.Term > req.Term {
			return err
		}
	}
	*resp = raft.RequestPreVoteResponse{Term: req.Term}
	return nil
}

func (t *Transport) seeksPreVotes(term uint64) bool {
	return t.raft.State() == raft.Candidate && t.raft.CurrentTerm()+1 == term
}

// allowPreVote breaks the tie between equal candidates by id, so that they do
// not split the vote. It does so only for a while, since the favoured node may
// be unable to win.
func (t *Transport) allowPreVote(req *raft.RequestPreVoteRequest) bool {
	lapsed := t.promise.lapsed()
	favoured := req.LastLogIndex == t.raft.LastIndex() && string(t.LocalAddr()) < string(req.ID)
	return lapsed >= Timeout || lapsed >= 0 && !favoured
}

// RequestVote asks for a vote, if the node's own promise allows it.
func (t *Transport) RequestVote(id raft.ServerID, addr raft.ServerAddress, req *raft.RequestVoteRequest, resp *raft.RequestVoteResponse) error {
	own := *req // Raft shares req among its calls
	own.LeadershipTransfer = req.LeadershipTransfer && t.promise.handedOver(req.Term)
	if !t.promise.allowVote(own.Term, own.LeadershipTransfer) {
		*resp = raft.RequestVoteResponse{Term: req.Term}
		return nil
	}
	return t.call(func() error { return t.NetworkTransport.RequestVote(id, peer.Dialable(id, addr), &own, resp) })
}

// TakeOver starts an election at once, at the request of the leader of term,
// which has ended its lease.
func (t *Transport) TakeOver(term uint64) {
	if t.raft.CurrentTerm() != term {
		return
	}
	t.promise.handed.Store(term)
	t.deliver(unanswered(&raft.TimeoutNowRequest{RPCHeader: t.header()}))
}

func (t *Transport) header() raft.RPCHeader {
	id := []byte(t.LocalAddr())
	return raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: id, Addr: id}
}

// A promise is the follower's half of the read lease: having answered a leader,
// it neither gives nor asks for a vote for Timeout. A leader that a majority
// has answered thus knows that no other can be elected meanwhile.
type promise struct {
	mu     sync.Mutex
	made   time.Time
	term   uint64        // the highest in which a leader was answered or a vote let through
	handed atomic.Uint64 // the last term whose leader asked this node to take over
}

// renew makes the promise to the leader of term. It fails, and returns the term
// to answer with, if the node is already involved in a later one.
func (p *promise) renew(term, current uint64) (newest uint64, ok bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.term = max(p.term, current, term)
	if term < p.term {
		return p.term, false
	}
	p.made = time.Now()
	return term, true
}

// allowVote reports whether the node may take part in the election for term.
// A leader ends its lease before it hands over, which voids the promise.
func (p *promise) allowVote(term uint64, handover bool) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !handover && time.Since(p.made) < Timeout {
		return false
	}
	p.term = max(p.term, term)
	return true
}

// lapsed returns how long ago the promise ran out; less than 0 while it holds.
func (p *promise) lapsed() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Since(p.made) - Timeout
}

// handedOver reports whether the leader before term asked for this election.
// A request that arrived late must not cut a later leader's lease short.
func (p *promise) handedOver(term uint64) bool { return p.handed.Load()+1 == term }
