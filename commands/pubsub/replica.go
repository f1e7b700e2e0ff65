package pubsub

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/corral-cache/corral/commands/signal"
)

// retryPause is the time between calls to a member that does not answer.
const retryPause = 200 * time.Millisecond

type replicaState int

const (
	copying replicaState = iota
	current
	failed
)

// A replica is this node's copy of one member's counts.
type replica struct {
	state    replicaState
	counts   counts
	patterns Patterns
}

func (r *replica) apply(update Update) {
	if update.Fresh {
		*r = replica{}
	}
	if !update.More {
		r.state = current
	}
	for _, count := range update.Counts {
		if count.Topic < 0 || count.Topic >= Topics {
			continue // a later version's
		}
		if count.Topic == Pattern {
			r.patterns.Remove(count.Name)
		}
		if count.Topic == Pattern && count.Subscribers > 0 {
			_ = r.patterns.add(count.Name) // the member has compiled it too
		}
		r.counts.set(count.Topic, count.Name, count.Subscribers)
	}
}

// Follow counts a member's subscribers, and lets it count this node's, until ctx
// ends. The function ask sends the member a Poll for the given copy.
func (c *Census) Follow(ctx context.Context, id string, ask func(ctx context.Context, copyID uint64, update *Update) error) {
	m := &member{feed: feed{heard: time.Now()}}
	c.edit(func() {
		if c.members == nil {
			c.members = map[string]*member{}
		}
		c.members[id] = m
	})
	defer c.edit(func() {
		if c.members[id] == m {
			delete(c.members, id)
		}
	})
	for ; ctx.Err() == nil; signal.Sleep(ctx, retryPause) {
		c.copyFrom(ctx, m, ask)
		c.edit(func() { m.replica = replica{state: failed} })
	}
}

// copyFrom keeps one copy current, until a call fails.
func (c *Census) copyFrom(ctx context.Context, m *member, ask func(context.Context, uint64, *Update) error) {
	copyID := 1 + rand.Uint64N(math.MaxUint64)
	for {
		var update Update
		call, cancel := context.WithTimeout(ctx, silence)
		err := ask(call, copyID, &update)
		cancel()
		if err != nil {
			return
		}
		c.edit(func() {
			if m.replica.state == failed {
				m.feed.heard = time.Now() // it is back, and will soon poll too
			}
			m.replica.apply(update)
		})
	}
}

func (c *Census) edit(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.progress.Fire()
}
