package replication

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/commands/signal"
)

// forever is the lease of a lone voter.
const forever = 100 * 365 * 24 * time.Hour

// A Leadership is a leader's knowledge of its followers during one term.
type Leadership struct {
	// Progress fires whenever a follower answers.
	Progress signal.Broadcast

	t        *Transport
	ctx      context.Context
	term     uint64
	resigned atomic.Bool

	mu        sync.Mutex
	followers map[raft.ServerID]*follower
	lease     *signal.Watermark // nil before Establish and after EndLease
	ended     bool
}

type follower struct {
	raft.Server
	lastContact time.Time     // when the last request that it answered was sent
	match       uint64        // it holds the leader's log up to here
	told        uint64        // it knows of the commits up to here
	wanted      uint64        // it is waiting for the commits up to here
	pending     signal.Wakeup // sent when it has commits to learn of
	urgent      signal.Wakeup // sent instead when it is waiting for them
	stop        context.CancelFunc
	catchUp     catchUp
	behind      bool // it has said that it cannot serve
}

// Lead starts the leadership of term, which lasts until ctx is done.
func (t *Transport) Lead(ctx context.Context, term uint64, servers []raft.Server) *Leadership {
	l := &Leadership{t: t, ctx: ctx, term: term, followers: map[raft.ServerID]*follower{}}
	l.SetServers(servers)
	t.leadership.Store(l)
	return l
}

// SetServers follows a change of membership.
func (l *Leadership) SetServers(servers []raft.Server) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.followers
	l.followers = map[raft.ServerID]*follower{}
	for _, server := range servers {
		if server.ID == raft.ServerID(l.t.LocalAddr()) {
			continue
		}
		f := before[server.ID]
		if f == nil {
			ctx, stop := context.WithCancel(l.ctx)
			f = &follower{pending: signal.NewWakeup(), urgent: signal.NewWakeup(), stop: stop}
			go l.notify(ctx, f)
		}
		f.Server, l.followers[server.ID] = server, f
		delete(before, server.ID)
	}
	for _, f := range before {
		f.stop()
	}
	l.renewLease()
	l.Progress.Fire()
}

// Establish starts to keep the end of the read lease in lease. The leader must
// have applied an entry of its own term, and with it all earlier ones.
func (l *Leadership) Establish(lease *signal.Watermark) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.ended {
		l.lease = lease
		l.renewLease()
	}
}

// EndLease gives the lease up for the rest of the term.
func (l *Leadership) EndLease() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lease != nil {
		l.lease.Retreat(time.Now())
	}
	l.lease, l.ended = nil, true
}

// Resign makes Raft step down at its next request to a follower.
func (l *Leadership) Resign() {
	l.EndLease()
	l.resigned.Store(true)
}

// HasMajority reports whether the leader would hold a lease now, were it established.
func (l *Leadership) HasMajority() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !l.ended && time.Now().Before(l.leaseEnd())
}

func (l *Leadership) renewLease() {
	if l.lease != nil {
		l.lease.Set(l.leaseEnd())
	}
}

// leaseEnd counts from when requests were sent, since a promise may have been
// made at any moment after that. Raft's own lease counts from their answers.
func (l *Leadership) leaseEnd() time.Time {
	contacts := make([]time.Time, 0, 8)
	for _, f := range l.followers {
		if f.Suffrage == raft.Voter {
			contacts = append(contacts, f.lastContact)
		}
	}
	if len(contacts) == 0 {
		return time.Now().Add(forever)
	}
	// With the leader, the later half of the followers is a majority.
	slices.SortFunc(contacts, time.Time.Compare)
	return contacts[len(contacts)/2].Add(Lease)
}

func (l *Leadership) answered(id raft.ServerID, sent time.Time, req *raft.AppendEntriesRequest, accepted bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f := l.followers[id]
	if f == nil {
		return
	}
	if sent.After(f.lastContact) {
		f.lastContact = sent
		l.renewLease()
	}
	if accepted {
		f.match, f.told = max(f.match, lastIndex(req)), max(f.told, req.LeaderCommitIndex)
		l.wakeNotifier(f)
	}
	if accepted && len(req.Entries) > 0 {
		f.catchUp.took(req.Entries, sent)
	}
	l.Progress.Fire()
}

// awaitReturn waits until a follower answers a heartbeat sent after since.
func (l *Leadership) awaitReturn(id raft.ServerID, since time.Time) {
	_ = l.Progress.Until(l.ctx, func() bool {
		_, seen, member := l.Follower(id)
		return !member || seen.After(since) || l.resigned.Load()
	})
}

// withFollower calls use under the lock, unless the member has left.
func (l *Leadership) withFollower(id raft.ServerID, use func(*follower)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if f := l.followers[id]; f != nil {
		use(f)
	}
}

// Follower returns the last index that a follower is known to hold, and when it
// was last reached.
func (l *Leadership) Follower(id raft.ServerID) (match uint64, seen time.Time, ok bool) {
	l.withFollower(id, func(f *follower) { match, seen, ok = f.match, f.lastContact, true })
	return match, seen, ok
}
