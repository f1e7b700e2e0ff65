package raftstore

import (
	"fmt"

	"github.com/corral-cache/corral/raftstore/cluster"
	"github.com/corral-cache/corral/raftstore/replication"
)

const (
	// minBacklog is the least log that makes a snapshot due by its weight.
	minBacklog = 64 << 20
	// trailing is how many entries before a snapshot are always kept, for the followers that keep up.
	trailing = 2 * replication.MaxEntries
	// For a follower that is catching up, a leader keeps up to maxHeld times the log that
	// makes a snapshot due. It spreads the writes, so that each of those lasts heldSeconds.
	maxHeld     = 4
	heldSeconds = 20
)

// A trimmer decides how much of the log a node keeps behind its snapshot. The snapshotter
// calls cut under its lock.
type trimmer struct {
	view     *cluster.View
	storage  *storage
	throttle *throttle

	// cutAt is the index of the snapshot at the last cut, or 0 before the first of this run.
	// The next cut keeps the log from there, for a follower that has been away for a moment.
	cutAt uint64
	held  int64 // the weight by which the log is longer than that
}

// limit is the weight of the log since the last cut at which a snapshot is due. That is the
// last snapshot's size, so snapshots at most double what is written. A lone node keeps no log
// for followers, and uses that part of the disk to take half as many.
func (t *trimmer) limit() int64 {
	limit := max(minBacklog, t.storage.snapshots.Latest().Size)
	if t.view.IsAlone() {
		return 2 * limit
	}
	return limit
}

// cut follows a snapshot. It is told the weight of the log since the last cut.
func (t *trimmer) cut(weight int64) error {
	keep, latest := t.cutAt, t.storage.snapshots.Latest()
	t.cutAt = latest.Index
	limit := t.limit()
	t.storage.log.ExpectGrowth(limit)
	// After FLUSHALL, for one, the snapshot is cheaper to send than the log.
	if t.view.IsAlone() || weight > limit*3/2 {
		keep = max(keep, before(latest.Index, trailing))
	}
	keep = t.holdForStragglers(keep, weight, limit)
	// The last entry stays: Raft expects to find it.
	if first, _ := t.storage.log.FirstIndex(); first > 0 && first < keep {
		return t.storage.log.DeleteRange(first, keep-1)
	}
	return nil
}

func before(index, n uint64) uint64 { return index - min(index, n) }

// holdForStragglers returns the first entry to keep. Without it, a follower that needs longer
// to load a snapshot than the log needs to be cut would be sent one after another.
func (t *trimmer) holdForStragglers(keep uint64, weight, limit int64) uint64 {
	var stragglers replication.Stragglers
	if term := t.view.Term(); term.Leads() {
		stragglers = term.Leadership.Stragglers()
	}
	if !stragglers.Any || stragglers.Hold >= keep || t.held+weight > maxHeld*limit {
		t.held = 0
		t.throttle.diskRate.Store(0)
		return keep
	}
	t.held += weight
	t.throttle.diskRate.Store(limit / heldSeconds)
	return stragglers.Hold
}

// migrate moves a log of format 1 into segments. It takes along only what the snapshot
// lacks, since the node can log nothing meanwhile.
func (t *trimmer) migrate() error {
	if err := t.storage.log.Migrate(before(t.storage.snapshots.Latest().Index, trailing)); err != nil {
		return fmt.Errorf("cannot move the log in %s to its new format: %w; if the disk is full, make room", t.storage.dir.Log(), err)
	}
	return nil
}
