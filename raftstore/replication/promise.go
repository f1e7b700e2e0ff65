package replication

import (
	"sync"
	"time"
)

// A promise is the follower's half of the read lease: having answered a leader,
// it neither gives nor asks for a vote for Timeout. A leader that a majority
// has answered thus knows that no other can be elected meanwhile.
type promise struct {
	mu     sync.Mutex
	made   time.Time
	term   uint64 // the highest in which a leader was answered or a vote let through
	handed uint64 // the last term whose leader asked this node to take over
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

func (p *promise) handOver(term uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.handed = term
}

// handedOver reports whether the leader before term asked for this election.
// A request that arrived late must not cut a later leader's lease short.
func (p *promise) handedOver(term uint64) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.handed+1 == term
}
