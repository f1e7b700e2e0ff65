package raftstore

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/signal"
	"github.com/corral-cache/corral/raftstore/cluster"
	"github.com/corral-cache/corral/raftstore/quorum"
)

// progressEvery is how often a node that is loading says how far it has got.
const progressEvery = 2 * time.Second

// A recovery follows a node from its start until it is first current: while it loads
// its snapshot, and then applies the log, its own or the leader's.
type recovery struct {
	view   *cluster.View
	quorum *quorum.Tracker
	fsm    *fsm
	log    *logger

	// These are set once each, and in this order.
	loaded  atomic.Bool // the snapshot is in memory
	running atomic.Bool // Raft has started
	opened  atomic.Bool // Open has returned
	over    atomic.Bool

	// spent is the time that went into loading and applying. A wait for a leader
	// does not count, so a node with little data is never said to be loading.
	spent atomic.Int64
	size  atomic.Int64 // of the snapshot, in bytes
	read  byteCounter
}

func (r *recovery) isOver() bool {
	return r.over.Load() || r.opened.Load() && r.quorum.CaughtUp()
}

func (r *recovery) phase() commands.Phase {
	switch serves := r.isOver() || r.opened.Load() && r.quorum.Lost(); {
	case serves && !r.fsm.machine.Loading():
		return commands.Serving
	case serves, r.isLong():
		return commands.Loading
	}
	return commands.Starting
}

func (r *recovery) isLong() bool { return time.Duration(r.spent.Load()) >= commands.HoldTime }

// follow announces each change of phase, and logs the progress of a long recovery.
func (r *recovery) follow(ctx context.Context) {
	began := time.Now()
	defer r.view.Changed.Fire()
	var logged time.Time
	for announced := commands.Starting; !r.isOver(); signal.Sleep(ctx, watchEvery) {
		if ctx.Err() != nil {
			return
		}
		if !r.loaded.Load() && r.size.Load() > 0 || r.quorum.HasLeader() {
			r.spent.Add(int64(watchEvery))
		}
		phase := r.phase()
		if phase != announced {
			announced = phase
			r.view.Changed.Fire()
		}
		if phase == commands.Loading && time.Since(logged) >= progressEvery {
			logged = time.Now()
			r.logProgress()
		}
	}
	r.over.Store(true)
	if r.isLong() {
		r.log.Info("done loading", "took", time.Since(began).Round(time.Millisecond))
	}
}

func (r *recovery) logProgress() {
	if r.running.Load() {
		r.log.Info("loading: replaying the log", "applied", r.fsm.applied.Load(), "last", r.view.Raft.LastIndex())
	} else {
		r.log.Info("loading: reading the snapshot", "done", fmt.Sprintf("%d%%", 100*r.read.Load()/max(r.size.Load(), 1)))
	}
}

// restore loads the node's last snapshot.
func (r *recovery) restore() error {
	defer r.loaded.Store(true)
	r.size.Store(r.fsm.storage.snapshots.Latest().Size)
	return r.fsm.storage.restore(func(source io.Reader) error { return r.fsm.load(io.TeeReader(source, &r.read)) })
}

type byteCounter struct{ atomic.Int64 }

func (c *byteCounter) Write(p []byte) (int, error) {
	c.Add(int64(len(p)))
	return len(p), nil
}
