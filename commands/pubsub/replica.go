package pubsub

import (
	"context"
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

// An Ask sends a member a Poll, whose From it fills in.
type Ask func(ctx context.Context, poll Poll, update *Update) error

// Follow counts a member's subscribers, and lets it count this node's, until ctx ends.
func (c *Census) Follow(ctx context.Context, id string, ask Ask) {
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
	// While the member does not answer, its counts are set aside. To drop them would be to
	// start again after each late answer, and a long copy on a busy node would never end.
	var aside *replica
	for poll := (Poll{}); ctx.Err() == nil; {
		var update Update
		call, cancel := context.WithTimeout(ctx, silence)
		err := ask(call, poll, &update)
		cancel()
		if err != nil {
			c.edit(func() { aside = m.setAside(aside) })
			poll.Retry = true
			signal.Sleep(ctx, retryPause)
			continue
		}
		c.edit(func() {
			if aside != nil {
				m.resume(aside)
			}
			m.replica.apply(update)
			m.tried = m.tried || !update.More
		})
		aside, poll = nil, Poll{Last: update.ID}
	}
}

// setAside marks the member as failed, and returns its counts unless they are aside already.
func (m *member) setAside(aside *replica) *replica {
	if aside == nil {
		aside = new(m.replica)
	}
	m.replica, m.tried = replica{state: failed}, true
	return aside
}

func (m *member) resume(aside *replica) {
	m.replica = *aside
	m.replica.state = copying
	m.feed.heard = time.Now() // it is back, and will soon poll too
}

func (c *Census) edit(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.progress.Fire()
}
