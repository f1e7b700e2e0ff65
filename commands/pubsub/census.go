// Package pubsub counts the subscriptions of a whole cluster, and matches channels
// against patterns.
//
// Subscriptions belong to connections, so they are not in the replicated state.
// Instead each node keeps a copy of every other member's counts. It has a Poll
// waiting at that member at all times, which returns as soon as a count changes.
// The next Poll shows that the Update has arrived. A member that does not answer,
// or does not know the call, counts as having no subscribers.
package pubsub

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corral-cache/corral/commands/signal"
)

// A Topic is a kind of thing to subscribe to.
type Topic int

// The topics, and their number.
const (
	Channel Topic = iota
	Pattern
	ShardChannel
	Topics
)

const (
	// pollTime is how long a Poll is held when nothing changes.
	pollTime = 250 * time.Millisecond
	// silence is how long a member may take to answer before it drops out of the counts.
	silence = 1500 * time.Millisecond
	// absence replaces silence once a call to the member has failed. That alone does not show
	// it to be gone: it may have started since, and be keeping a copy of this node's counts.
	absence = 2 * pollTime
	// maxEffort bounds the matching of one log entry's messages against other members' patterns.
	maxEffort = 1 << 23
)

// counts has the number of subscribers to each name that has any.
type counts [Topics]map[string]int

func (c *counts) set(topic Topic, name string, subscribers int) {
	if subscribers == 0 {
		delete(c[topic], name)
		return
	}
	if c[topic] == nil {
		c[topic] = map[string]int{}
	}
	c[topic][name] = subscribers
}

// A Census knows how many subscribers each name has on each node. Its zero value
// is that of a node that is alone.
type Census struct {
	effort   atomic.Int64     // spent on the present log entry
	changed  signal.Broadcast // one of this node's counts has changed
	progress signal.Broadcast // a member has polled, answered or failed

	mu      sync.Mutex
	own     counts
	version uint64 // of own
	members map[string]*member
	started bool // see HasStarted
}

// A member is what a node knows of another, in both directions.
type member struct {
	replica replica
	feed    feed
	tried   bool // its counts have been copied whole, or a call to it has failed
}

// isGone reports whether the member has stopped polling this node.
func (m *member) isGone() bool {
	if m.replica.state == failed {
		return time.Since(m.feed.heard) > absence
	}
	return time.Since(m.feed.heard) > silence
}

// Set records how many subscribers a name has on this node.
func (c *Census) Set(topic Topic, name string, subscribers int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.own.set(topic, name, subscribers)
	c.version++
	for _, m := range c.members {
		m.feed.note(subject{topic, name}, &c.own)
	}
	c.changed.Fire()
}

// AwaitShared returns once the members that are in touch know of every Set so far.
func (c *Census) AwaitShared() {
	c.mu.Lock()
	version := c.version
	c.mu.Unlock()
	c.await(func(m *member) bool { return m.feed.received >= version || m.isGone() })
}

// HasStarted reports whether this node has had its first copies of the members' counts. Until
// then PUBLISH, which never waits for them, counts too few. Once it is true it stays so.
func (c *Census) HasStarted() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.started = c.started || c.all(func(m *member) bool { return m.tried })
	return c.started
}

// AwaitCopies returns once this node has the counts of the members that are in
// touch. It waits only while it first copies them.
func (c *Census) AwaitCopies() {
	c.await(func(m *member) bool { return m.replica.state != copying })
}

// await waits until done holds for each member, but no longer than one may be silent.
func (c *Census) await(done func(*member) bool) {
	all := func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return c.all(done)
	}
	if all() {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), silence)
	defer cancel()
	_ = c.progress.Until(ctx, all) // the counts are then as good as they can be
}

func (c *Census) all(holds func(*member) bool) bool {
	for _, m := range c.members {
		if !holds(m) {
			return false
		}
	}
	return true
}

// Count returns the subscribers to a name, on all nodes.
func (c *Census) Count(topic Topic, name []byte) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := c.own[topic][string(name)]
	for _, m := range c.members {
		n += m.replica.counts[topic][string(name)]
	}
	return n
}

// Names returns, in order, the names that have a subscriber on any node.
func (c *Census) Names(topic Topic) []string {
	c.mu.Lock()
	names := slices.Collect(maps.Keys(c.own[topic]))
	for _, m := range c.members {
		names = slices.AppendSeq(names, maps.Keys(m.replica.counts[topic]))
	}
	c.mu.Unlock()
	slices.Sort(names)
	return slices.Compact(names)
}

// BeginEntry renews the effort that ReceiversElsewhere may spend on patterns.
func (c *Census) BeginEntry() {
	if c.effort.Load() != 0 {
		c.effort.Store(0)
	}
}

// ReceiversElsewhere counts the deliveries of a message on the other nodes. It
// waits for none of them.
func (c *Census) ReceiversElsewhere(topic Topic, channel []byte) (n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, m := range c.members {
		n += m.replica.counts[topic][string(channel)]
		if topic == ShardChannel || len(m.replica.counts[Pattern]) == 0 || c.effort.Load() > maxEffort {
			continue
		}
		for name := range m.replica.patterns.Matching(channel, &c.effort) {
			n += m.replica.counts[Pattern][name]
		}
	}
	return n
}
