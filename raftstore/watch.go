package raftstore

import (
	"log/slog"
	"sync"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/raftstore/replication"
)

const (
	watchEvery = 20 * time.Millisecond
	// patience is how long a silence must be to mean that a node is gone.
	patience = 2 * replication.Timeout
	// maxWait bounds a write under a leader that is in touch but gets nothing done.
	maxWait = 30 * time.Second
)

// anchor notes that a leader with a quorum has just been heard from.
func (n *Node) anchor() {
	n.adrift.Store(0)
	n.anchored.Store(true)
}

func (n *Node) inTouch() bool { return time.Duration(n.adrift.Load()) < patience }

// lost reports whether the node has given up holding commands for a leader.
func (n *Node) lost() bool { return time.Duration(n.adrift.Load()) >= commands.HoldTime }

// awaitsLease reports whether this node leads a majority, and lacks a lease only
// because earlier entries are still being applied. That is a pause like any other.
func (n *Node) awaitsLease() bool {
	r := n.reign.Load()
	return r.leads() && r.leadership.HasMajority() && !n.stall.exceeds(patience)
}

func (n *Node) hasQuorum() bool { return n.anchored.Load() && !n.lost() && n.gate.Open() }

// watch keeps all of the node's deadlines.
func (n *Node) watch() {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	var told news
	for last := time.Now(); n.ctx.Err() == nil; <-ticker.C {
		now := time.Now()
		// Only time spent running counts: a node that was frozen has yet to look.
		elapsed := min(now.Sub(last), 5*watchEvery)
		last = now
		n.adrift.Add(int64(elapsed))
		n.stall.tick(elapsed, n.fsm.applied.Load(), n.machine.Busy())
		if n.readable.Covers(now) || n.awaitsLease() {
			n.anchor()
		}
		n.transport.CheckLeader()
		n.refresh()
		if limit := n.writeLimit(); n.lost() || n.stall.exceeds(limit) {
			n.outbox.abandon(now.Add(-limit))
		}
		n.readable.Fire()
		n.tell(&told)
	}
}

// writeLimit is how long a write may have waited by now, with nothing being done.
func (n *Node) writeLimit() time.Duration {
	switch {
	case n.lost():
		return 0
	case n.inTouch():
		return maxWait
	}
	return commands.HoldTime
}

// news is what has last been said of the cluster.
type news struct {
	quorum bool
	term   uint64
}

func (n *Node) tell(told *news) {
	if r := n.reign.Load(); r.leader != "" && r.term != told.term {
		told.term = r.term
		if len(*n.servers.Load()) > 1 {
			n.options.Log.Info("new leader", "leader", r.leader, "addr", n.target(r.leader).Addr, "self", r.leads(), "term", r.term)
		}
	}
	if quorum := n.hasQuorum(); quorum != told.quorum {
		told.quorum = quorum
		if !quorum && n.gate.Open() {
			n.options.Log.Warn("without quorum: no leader has been confirmed for " + commands.HoldTime.String())
		}
		n.changed.Fire()
	}
}

// warnings keeps trouble that recurs many times a second from flooding the log.
type warnings struct {
	log *slog.Logger

	mu    sync.Mutex
	since time.Time
	said  map[string]bool
}

const (
	warnAgainAfter = 30 * time.Second
	maxWarnings    = 32 // in that time
)

func (w *warnings) warn(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if time.Since(w.since) > warnAgainAfter {
		w.since, w.said = time.Now(), map[string]bool{}
	}
	if text := err.Error(); !w.said[text] && len(w.said) < maxWarnings {
		w.said[text] = true
		w.log.Warn(text)
	}
}
