package pubsub

import (
	"context"
	"errors"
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
	// Copy names the caller's copy, and is never 0. The caller chooses a new one
	// after any failure, so no Update is ever missed or sent twice.
	Copy uint64
}

// An Update answers a Poll.
type Update struct {
	Fresh  bool // the copy starts again from nothing
	More   bool // further counts are waiting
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
	copy    uint64 // 0 while the member has none
	pending map[subject]bool
	heard   time.Time
	// These are versions of this node's counts.
	sent, received uint64
}

func (f *feed) note(s subject, own *counts) {
	if f.copy == 0 {
		return
	}
	f.pending[s] = true
	if len(f.pending) > len(own[Channel])+len(own[Pattern])+len(own[ShardChannel])+maxGone {
		f.copy, f.pending = 0, nil
	}
}

func (f *feed) restart(copyID uint64, own *counts) {
	*f = feed{copy: copyID, pending: map[subject]bool{}}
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

var errStranger = errors.New("the caller is not known as a member")

// Answer answers another member's Poll.
func (c *Census) Answer(ctx context.Context, poll Poll, update *Update) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	m := c.members[poll.From]
	if m == nil {
		return errStranger
	}
	f := &m.feed
	update.Fresh = f.copy != poll.Copy
	if update.Fresh {
		f.restart(poll.Copy, &c.own)
	}
	if update.Fresh && m.replica.state == failed {
		m.replica.state = copying // it is back, so the next call to it is worth waiting for
	}
	f.heard, f.received = time.Now(), f.sent
	c.progress.Fire()
	if !update.Fresh && len(f.pending) == 0 {
		c.awaitChange(ctx)
	}
	if f.copy != poll.Copy {
		update.More = true // the next Poll starts the copy again
		return nil
	}
	f.take(update, &c.own, c.version)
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
