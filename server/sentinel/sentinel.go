// Package sentinel answers as a Redis Sentinel that watches the cluster, so that clients
// can find the leader. All that it says comes from this node's own view.
package sentinel

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/pubsub"
	"github.com/corral-cache/corral/server/local"
	"github.com/corral-cache/corral/server/push"
)

// pollTime is how soon a member's silence is announced; no signal comes for that.
const pollTime = 100 * time.Millisecond

// A Backend is where a Sentinel learns the cluster's state.
type Backend interface {
	Status() commands.Status
	Changed() <-chan struct{}
}

// A Sentinel tells the cluster's state in Sentinel's terms.
type Sentinel struct {
	Name, Addr, Version string // the master's name, and this port's address
	Backend             Backend
	Hub                 *push.Hub

	mu        sync.Mutex
	announced commands.Member // the master
	down      map[string]bool // the replicas, by address, as announced
}

// A view is the cluster at one moment.
type view struct {
	commands.Status
	name string
	// master is the leader or, during an election, the last one. Without quorum
	// there is none.
	master commands.Member
}

func (s *Sentinel) view() view {
	s.mu.Lock()
	last := s.announced.ID
	s.mu.Unlock()
	v := view{Status: s.Backend.Status(), name: s.Name}
	leader, known := v.Leader()
	for _, m := range v.Members {
		if v.Quorum && (known && m.ID == leader.ID || !known && m.ID == last) {
			v.master = m
		}
	}
	return v
}

func (v view) hasMaster() bool { return v.master.Addr != "" }

func (v view) members(keep func(commands.Member) bool) []commands.Member {
	return slices.DeleteFunc(slices.Clone(v.Members), func(m commands.Member) bool { return !keep(m) })
}

func (v view) replicas() []commands.Member {
	return v.members(func(m commands.Member) bool { return m.ID != v.master.ID && m.Addr != "" })
}

func (v view) sentinels() []commands.Member {
	return v.members(func(m commands.Member) bool { return !m.Self && m.SentinelAddr != "" })
}

func (v view) majority() int {
	return len(v.members(func(m commands.Member) bool { return m.Voter }))/2 + 1
}

// Watch announces each change until ctx ends.
func (s *Sentinel) Watch(ctx context.Context) {
	poll := time.NewTicker(pollTime)
	defer poll.Stop()
	for {
		changed := s.Backend.Changed()
		s.Announce()
		select {
		case <-changed:
		case <-poll.C:
		case <-ctx.Done():
			return
		}
	}
}

// Announce publishes what has changed since it last ran. Clients index the words of
// these messages unchecked, so they are exactly Sentinel's.
func (s *Sentinel) Announce() {
	v := s.view()
	if _, known := v.Leader(); !known || !v.hasMaster() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	publish := func(channel, message string) { s.Hub.Publish(pubsub.Channel, []byte(channel), []byte(message)) }
	words := func(addr string) string {
		host, port := hostAndPort(addr)
		return host + " " + port
	}
	if old := s.announced.Addr; old != v.master.Addr {
		// A node that has just started cannot know whom its subscribers last used.
		publish("+switch-master", fmt.Sprintf("%s %s %s", v.name, words(local.Either(old == "", v.master.Addr, old)), words(v.master.Addr)))
		s.down = nil
	}
	down := map[string]bool{}
	for _, m := range v.replicas() {
		replica := fmt.Sprintf("slave %s %s @ %s %s", m.Addr, words(m.Addr), v.name, words(v.master.Addr))
		wasDown, known := s.down[m.Addr]
		if !known {
			publish("+slave", replica)
		}
		down[m.Addr] = m.DownFor > 0
		if down[m.Addr] != wasDown {
			publish(local.Either(wasDown, "-sdown", "+sdown"), replica)
		}
	}
	s.announced, s.down = v.master, down
}
