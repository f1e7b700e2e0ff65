package replication

import (
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/commands/signal"
)

// Raft lets a leader run away from a follower that is behind, for as long as the others
// keep up. This file tells the leader how such a follower is doing, so that it can wait.

const (
	// MaxEntries is how many entries one request carries. A full one is for a follower that is behind.
	MaxEntries = 32
	// EntryWeight is what an entry costs beyond its bytes, in bytes.
	EntryWeight = 1 << 10

	// After a snapshot, a follower is helped for graceFactor times as long as that took, or
	// for minGrace. One that needs longer is too slow for the traffic, and would slow the
	// cluster for good.
	graceFactor = 3
	minGrace    = 5 * time.Second
)

// A catchUp is the progress of a follower that is sent a snapshot, and then the entries
// behind it. It is zero for any other.
type catchUp struct {
	snapshot   uint64 // its index
	installing bool
	graceEnds  time.Time
	rate       float64 // the weight that it takes in a second; 0 until that is known
}

// took notes a request with entries that the follower has accepted.
func (c *catchUp) took(entries []*raft.Log, sent time.Time) {
	if len(entries) < MaxEntries || !c.needsHelp() {
		*c = catchUp{}
		return
	}
	weight := 0
	for _, entry := range entries {
		weight += len(entry.Data) + EntryWeight
	}
	c.rate = float64(weight) / time.Since(sent).Seconds()
}

func (c *catchUp) needsHelp() bool {
	return c.installing || c.snapshot > 0 && time.Now().Before(c.graceEnds)
}

// sendingSnapshot notes that a follower is sent the snapshot at index, until done is called.
func (l *Leadership) sendingSnapshot(id raft.ServerID, index uint64) (done func(installed bool)) {
	set := func(c catchUp) { l.withFollower(id, func(f *follower) { f.catchUp = c }) }
	set(catchUp{snapshot: index, installing: true})
	began := time.Now()
	return func(installed bool) {
		if installed {
			set(catchUp{snapshot: index, graceEnds: time.Now().Add(max(minGrace, graceFactor*time.Since(began)))})
		} else {
			set(catchUp{})
		}
	}
}

// SetBehind notes whether a follower says that it is too far behind to serve.
func (l *Leadership) SetBehind(id raft.ServerID, behind bool) {
	l.withFollower(id, func(f *follower) { f.behind = behind })
}

// Behind reports whether a follower is being sent a snapshot, or says that it is behind.
func (l *Leadership) Behind(id raft.ServerID) (behind bool) {
	l.withFollower(id, func(f *follower) { behind = f.behind || f.catchUp.installing })
	return behind
}

// Stragglers sums up the followers that are catching up from a snapshot.
type Stragglers struct {
	Any bool
	// Hold is the last entry that all of them have, or get with a snapshot.
	Hold uint64
	// Rate is the weight of the entries that the slowest takes in a second, or 0 if that is unknown.
	Rate float64
}

// Stragglers returns how the followers that are in touch and catching up are doing.
func (l *Leadership) Stragglers() (s Stragglers) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, f := range l.followers {
		if !f.catchUp.needsHelp() || time.Since(f.lastContact) > minGrace {
			continue
		}
		if hold := max(f.match, f.catchUp.snapshot); !s.Any || hold < s.Hold {
			s.Any, s.Hold = true, hold
		}
		if rate := f.catchUp.rate; rate > 0 && (s.Rate == 0 || rate < s.Rate) {
			s.Rate = rate
		}
	}
	return s
}

// maxQueueWait bounds awaitQueue, since the cluster may need this follower for its majority.
const maxQueueWait = time.Second

// awaitQueue holds a follower that is catching up until it has applied most of what it has
// taken. Raft would keep thousands of entries in memory, and the leader would take the
// speed of the follower's disk for that of the follower.
func (t *Transport) awaitQueue() {
	deadline := time.Now().Add(maxQueueWait)
	for t.raft.AppliedIndex() > t.local.Applied()+2*MaxEntries && time.Now().Before(deadline) && t.ctx.Err() == nil {
		signal.Sleep(t.ctx, time.Millisecond)
	}
}
