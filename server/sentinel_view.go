package server

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/corral-cache/corral/commands"
)

// sentinelPoll is how soon a member's silence is announced; no signal comes for that.
const sentinelPoll = 100 * time.Millisecond

// A sentinel tells the cluster's state in Sentinel's terms.
type sentinel struct {
	srv        *Server
	port       *port
	name, addr string

	mu        sync.Mutex
	announced commands.Member // the master
	down      map[string]bool // the replicas, by address, as announced
}

// A sentinelView is the cluster at one moment.
type sentinelView struct {
	commands.Status
	name string
	// master is the leader or, during an election, the last one. Without quorum
	// there is none.
	master commands.Member
}

func (sen *sentinel) view() sentinelView {
	sen.mu.Lock()
	last := sen.announced.ID
	sen.mu.Unlock()
	v := sentinelView{Status: sen.srv.backend.Status(), name: sen.name}
	leader, known := v.Leader()
	for _, m := range v.Members {
		if v.Quorum && (known && m.ID == leader.ID || !known && m.ID == last) {
			v.master = m
		}
	}
	return v
}

func (v sentinelView) hasMaster() bool { return v.master.Addr != "" }

func (v sentinelView) members(keep func(commands.Member) bool) []commands.Member {
	return slices.DeleteFunc(slices.Clone(v.Members), func(m commands.Member) bool { return !keep(m) })
}

func (v sentinelView) replicas() []commands.Member {
	return v.members(func(m commands.Member) bool { return m.ID != v.master.ID && m.Addr != "" })
}

func (v sentinelView) sentinels() []commands.Member {
	return v.members(func(m commands.Member) bool { return !m.Self && m.SentinelAddr != "" })
}

func (v sentinelView) majority() int {
	return len(v.members(func(m commands.Member) bool { return m.Voter }))/2 + 1
}

func (sen *sentinel) watch() {
	poll := time.NewTicker(sentinelPoll)
	defer poll.Stop()
	for {
		changed := sen.srv.backend.Changed()
		sen.announce()
		select {
		case <-changed:
		case <-poll.C:
		case <-sen.srv.life.Done():
			return
		}
	}
}

// announce publishes what has changed since it last ran. Clients index the words of
// these messages unchecked, so they are exactly Sentinel's.
func (sen *sentinel) announce() {
	v := sen.view()
	if _, known := v.Leader(); !known || !v.hasMaster() {
		return
	}
	sen.mu.Lock()
	defer sen.mu.Unlock()
	publish := func(channel, message string) { sen.port.hub.publish(channels, []byte(channel), []byte(message)) }
	words := func(addr string) string {
		host, port := hostAndPort(addr)
		return host + " " + port
	}
	if old := sen.announced.Addr; old != v.master.Addr {
		// A node that has just started cannot know whom its subscribers last used.
		publish("+switch-master", fmt.Sprintf("%s %s %s", v.name, words(either(old == "", v.master.Addr, old)), words(v.master.Addr)))
		sen.down = nil
	}
	down := map[string]bool{}
	for _, m := range v.replicas() {
		replica := fmt.Sprintf("slave %s %s @ %s %s", m.Addr, words(m.Addr), v.name, words(v.master.Addr))
		wasDown, known := sen.down[m.Addr]
		if !known {
			publish("+slave", replica)
		}
		if down[m.Addr] = m.DownFor > 0; down[m.Addr] != wasDown {
			publish(either(wasDown, "-sdown", "+sdown"), replica)
		}
	}
	sen.announced, sen.down = v.master, down
}
