package raftstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/signal"
	"github.com/corral-cache/corral/raftstore/cluster"
	"github.com/corral-cache/corral/raftstore/snapstore"
)

// A snapshot is due by work when the entries since the last one took minWork to
// apply, which is what a restart would spend on them again. A large store waits a
// second for each bytesPerWork of its size, so that it spends little of its time
// on snapshots. A node that is stopping has nothing better to do, and takes one
// for lastShare of that work.
const (
	minWork      = time.Second
	bytesPerWork = 32 << 20
	lastShare    = 0.125
)

// workLimit is the work at which a snapshot of that size is replaced.
func workLimit(size int64) time.Duration {
	return max(minWork, time.Duration(float64(size)/bytesPerWork*float64(time.Second)))
}

var errClosed = errors.New("the node is shutting down")

// A snapshotter decides when a node takes a snapshot.
//
// Snapshots that are due by work can come every second. They do not cut the log,
// or a follower that was away for a moment would need the whole store sent again.
type snapshotter struct {
	sync.Mutex // held while a snapshot is taken
	ctx        context.Context
	view       *cluster.View
	fsm        *fsm
	storage    *storage
	recovery   *recovery
	log        *logger
	taken      atomic.Uint64
	trimmer    trimmer
	uncut      atomic.Int64 // the weight of the log from the last cut to the last snapshot
	peak       atomic.Int64 // the most that the store has held since that snapshot
}

func (s *snapshotter) run() {
	// Each node acts at a random share of the limits, so that they do not all do it at once.
	share := 0.75 + rand.Float64()/4
	for ; s.ctx.Err() == nil; signal.Sleep(s.ctx, watchEvery) {
		if err := s.actIfDue(share); err != nil && s.ctx.Err() == nil && !s.fsm.machine.Loading() {
			s.log.recurring(err)
			signal.Sleep(s.ctx, time.Second)
		}
	}
}

func (s *snapshotter) actIfDue(share float64) error {
	weight := s.uncut.Load() + s.fsm.backlog.Load()
	cut := float64(weight) >= share*float64(s.trimmer.limit()) || s.hasShrunk()
	migrate := s.storage.log.NeedsMigration() && s.recovery.isOver()
	if !cut && !migrate && !s.dueByWork(share) {
		return nil
	}
	if err := s.take(cut); err != nil {
		return fmt.Errorf("cannot take a snapshot, so the log keeps growing: %w", err)
	}
	if migrate {
		return s.trimmer.migrate()
	}
	return nil
}

// hasShrunk reports whether the files are far larger than the data now needs, as after FLUSHALL.
func (s *snapshotter) hasShrunk() bool {
	stored := s.stored()
	if stored > s.peak.Load() {
		s.peak.Store(stored)
	}
	return s.peak.Load() > 2*stored+minBacklog && !s.fsm.machine.Loading()
}

func (s *snapshotter) stored() (size int64) {
	s.fsm.machine.View(func(db *cachestore.Txn) { size = db.Store().Used() })
	return size
}

// dueByWork is never true during a recovery, which a snapshot would only slow.
func (s *snapshotter) dueByWork(share float64) bool {
	return s.recovery.isOver() && float64(s.fsm.work.Load()) >= share*float64(workLimit(s.storage.snapshots.Latest().Size))
}

// takeLast spares the next start a replay, if that can be done in HoldTime.
// After that time it calls shutDown, which ends the snapshot.
func (s *snapshotter) takeLast(shutDown func()) {
	if s.ctx.Err() != nil || !s.dueByWork(lastShare) {
		return
	}
	defer time.AfterFunc(commands.HoldTime, shutDown).Stop()
	if err := s.take(false); err != nil {
		s.log.Info("stopping without a last snapshot, so the next start replays the log", "cause", err)
	}
}

func (s *snapshotter) take(cut bool) error {
	s.Lock()
	defer s.Unlock()
	return s.takeLocked(cut)
}

func (s *snapshotter) takeLocked(cut bool) error {
	if s.ctx.Err() != nil {
		return errClosed
	}
	// The first of a run always cuts, or a node that restarts often would never do so.
	if s.trimmer.cutAt == 0 {
		s.trimmer.cutAt, cut = s.storage.snapshots.Latest().Index, true
	}
	backlog, work, stored := s.fsm.backlog.Swap(0), s.fsm.work.Swap(0), s.stored()
	if err := s.view.Raft.Snapshot().Error(); err != nil && !errors.Is(err, raft.ErrNothingNewToSnapshot) {
		s.fsm.backlog.Add(backlog)
		s.fsm.work.Add(work)
		return err
	}
	s.taken.Add(1)
	s.peak.Store(stored)
	if !cut {
		s.uncut.Add(backlog)
		return nil
	}
	return s.trimmer.cut(s.uncut.Swap(0) + backlog)
}

// openFresh takes a snapshot, and opens it.
func (s *snapshotter) openFresh() (io.ReadCloser, error) {
	s.Lock()
	defer s.Unlock()
	if err := s.takeLocked(true); err != nil {
		return nil, err
	}
	latest := s.storage.snapshots.Latest()
	if latest.Index == 0 {
		return nil, errors.New("this node has no data yet")
	}
	_, source, err := s.storage.snapshots.Open(latest.ID)
	return source, err
}

// snapshotStore is the store of snapshots as Raft sees it.
type snapshotStore struct {
	*snapstore.Store
	fsm *fsm
}

// Open has a snapshot replaced that turns out to be damaged when a follower needs
// it. The state in memory is still good.
func (s snapshotStore) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	meta, source, err := s.Store.Open(id)
	if err != nil && id == s.Latest().ID {
		s.fsm.log.recurring(fmt.Errorf("%w; another will be taken", err))
		s.fsm.backlog.Store(math.MaxInt64 / 4)
	}
	return meta, source, err
}
