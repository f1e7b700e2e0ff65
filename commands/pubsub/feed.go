package pubsub

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"time"
)

const (
	// maxUpdate is the size at which an Update takes no further count.
	maxUpdate     = 256 << 10
	countOverhead = 16
	// maxGone is how many more names than the node has may wait to be sent to one
	// member. Beyond that the member starts its copy again, which is then less work.
	maxGone = 10_000
)

// A Poll asks a member for the changes to its counts.
type Poll struct {
	From string
	// Last is the ID of the last Update that has reached the caller, or 0. So an Update
	// that was lost is sent again, and none is missed or applied twice.
	Last  uint64
	Retry bool // the caller's last call failed
}

// An Update answers a Poll.
type Update struct {
	ID     uint64 // random, so that it means nothing to a member that has restarted
	Fresh  bool   // the copy starts again from nothing
	More   bool   // further counts are waiting
	Counts []Count
}

// A Count is the number of subscribers that a name now has on one node.
type Count struct {
	Topic       Topic
	Name        string
	Subscribers int
}

type subject struct {
	topic Topic
	name  string
}

// A feed is what one member has yet to learn of this node's counts. It holds
// names and not changes, so a name that changes often is sent once.
type feed struct {
	pending map[subject]bool // nil while the member has no copy
	last    Update           // kept until the member has it
	before  uint64           // the Last of the Poll that it answered
	heard   time.Time
	// These are versions of this node's counts.
	sent, received uint64
}

func (f *feed) note(s subject, own *counts) {
	if f.pending == nil {
		return
	}
	f.pending[s] = true
	if len(f.pending) > len(own[Channel])+len(own[Pattern])+len(own[ShardChannel])+maxGone {
		f.pending = nil
	}
}

func (f *feed) restart(own *counts) {
	*f = feed{pending: map[subject]bool{}, heard: f.heard}
	for topic, names := range own {
		for name := range names {
			f.pending[subject{Topic(topic), name}] = true
		}
	}
}

// take moves pending counts into an update.
func (f *feed) take(update *Update, own *counts, version uint64) {
	size := 0
	for s := range f.pending {
		if size >= maxUpdate {
			update.More = true
			return
		}
		update.Counts = append(update.Counts, Count{s.topic, s.name, own[s.topic][s.name]})
		size += len(s.name) + countOverhead
		delete(f.pending, s)
	}
	f.pending = map[subject]bool{} // a map that was large stays slow to walk
	f.sent = version
}

// follows reports whether the next Update can follow the one that a member has.
func (f *feed) follows(last uint64) bool { return f.pending != nil && f.last.ID == last }

// answer returns the Update for a member whose last one is given.
func (f *feed) answer(last uint64, own *counts, version uint64) Update {
	if f.pending != nil && f.before == last {
		again := f.last
		again.More = len(f.pending) > 0
		return again
	}
	update := Update{ID: 1 + rand.Uint64N(math.MaxUint64), Fresh: !f.follows(last)}
	if update.Fresh {
		f.restart(own)
	}
	f.take(&update, own, version)
	f.last, f.before = update, last
	return update
}

var (
	errStranger  = errors.New("the caller is not known as a member")
	errOvertaken = errors.New("a later poll has been answered")
)

// Answer answers another member's Poll.
func (c *Census) Answer(ctx context.Context, poll Poll, update *Update) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.members[poll.From]
	if m == nil {
		return errStranger
	}
	f := &m.feed
	isNext := f.follows(poll.Last)
	if (poll.Retry || !isNext) && m.replica.state == failed {
		m.replica.state = copying // it is back, so the next call to it is worth waiting for
	}
	f.heard = time.Now()
	if isNext {
		f.received = f.sent
	}
	c.progress.Fire()
	if isNext && !poll.Retry && len(f.pending) == 0 {
		c.awaitChange(ctx)
		if f.last.ID != poll.Last && f.before != poll.Last {
			return errOvertaken // the caller gave up on this one
		}
	}
	*update = f.answer(poll.Last, &c.own, c.version)
	return nil
}

// awaitChange gives up the lock until a count changes, or for pollTime.
func (c *Census) awaitChange(ctx context.Context) {
	changed := c.changed.Next()
	c.mu.Unlock()
	defer c.mu.Lock()
	select {
	case <-changed:
	case <-time.After(pollTime):
	case <-ctx.Done():
	}
}
