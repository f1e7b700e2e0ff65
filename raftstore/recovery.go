package raftstore

import (
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/raftstore/signal"
)

// progressEvery is how often a node that is loading says how far it has got.
const progressEvery = 2 * time.Second

// A recovery follows a node from its start until it is first current: while it loads
// its snapshot, and then applies the log, its own or the leader's.
type recovery struct {
	node *Node

	// These are set once each, and in this order.
	loaded  atomic.Bool // the snapshot is in memory
	running atomic.Bool // Raft has started
	opened  atomic.Bool // Open has returned
	over    atomic.Bool

	// spent is the time that went into loading and applying. A wait for a leader
	// does not count, so a node with little data is never said to be loading.
	spent      atomic.Int64
	read, size atomic.Int64 // of the snapshot, in bytes
}

func (r *recovery) isOver() bool {
	return r.over.Load() || r.opened.Load() && r.node.readable.Covers(r.node.roster.since)
}

func (r *recovery) phase() commands.Phase {
	switch {
	case r.isOver(), r.opened.Load() && r.node.lost():
		return commands.Serving
	case r.isLong():
		return commands.Loading
	}
	return commands.Starting
}

func (r *recovery) isLong() bool { return time.Duration(r.spent.Load()) >= commands.HoldTime }

// follow announces each change of phase, and logs the progress of a long recovery.
func (r *recovery) follow() {
	n, began := r.node, time.Now()
	defer n.changed.Fire()
	var logged time.Time
	for announced := commands.Starting; !r.isOver(); signal.Sleep(n.ctx, watchEvery) {
		if n.ctx.Err() != nil {
			return
		}
		if !r.loaded.Load() && r.size.Load() > 0 || n.anchored.Load() && !n.lost() {
			r.spent.Add(int64(watchEvery))
		}
		phase := r.phase()
		if phase != announced {
			announced = phase
			n.changed.Fire()
		}
		if phase == commands.Loading && time.Since(logged) >= progressEvery {
			logged = time.Now()
			r.logProgress()
		}
	}
	r.over.Store(true)
	if r.isLong() {
		n.options.Log.Info("done loading", "took", time.Since(began).Round(time.Millisecond))
	}
}

func (r *recovery) logProgress() {
	n := r.node
	if r.running.Load() {
		n.options.Log.Info("loading: replaying the log", "applied", n.fsm.applied.Load(), "last", n.raft.LastIndex())
	} else {
		n.options.Log.Info("loading: reading the snapshot", "done", fmt.Sprintf("%d%%", 100*r.read.Load()/max(r.size.Load(), 1)))
	}
}

// restore loads the node's last snapshot.
func (r *recovery) restore() error {
	defer r.loaded.Store(true)
	r.size.Store(r.node.storage.snapshots.Latest().Size)
	return r.node.storage.restore(meteredFSM{r.node.fsm, &r.read})
}

// A meteredFSM counts the bytes of a snapshot as it reads them.
type meteredFSM struct {
	raft.FSM
	read *atomic.Int64
}

func (f meteredFSM) Restore(source io.ReadCloser) error {
	return f.FSM.Restore(meteredReader{source, f.read})
}

type meteredReader struct {
	io.ReadCloser
	read *atomic.Int64
}

func (r meteredReader) Read(p []byte) (int, error) {
	n, err := r.ReadCloser.Read(p)
	r.read.Add(int64(n))
	return n, err
}
