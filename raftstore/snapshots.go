package raftstore

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/raftstore/signal"
)

// A snapshot is due when the log since the last one outweighs both that snapshot
// and minBacklog. So snapshots at most double what is written, and the disk holds
// a few times the data. Each entry weighs entryWeight more than its bytes, since
// many small ones are slow to replay.
const (
	minBacklog  = 64 << 20
	entryWeight = 1 << 10
)

var errClosed = errors.New("the node is shutting down")

func (n *Node) snapshotWhenDue() {
	// Each node is early by its own share, so that they do not all do it at once.
	share := 0.75 + rand.Float64()/4
	for ; n.ctx.Err() == nil; signal.Sleep(n.ctx, 100*time.Millisecond) {
		if float64(n.fsm.backlog.Load()) < share*float64(max(minBacklog, n.storage.snapshots.Latest().Size)) {
			continue
		}
		if err := n.TakeSnapshot(); err != nil && n.ctx.Err() == nil {
			n.warnings.warn(fmt.Errorf("cannot take a snapshot, so the log keeps growing: %w", err))
			signal.Sleep(n.ctx, time.Second)
		}
	}
}

// TakeSnapshot writes a snapshot of this node's state and shortens its log.
func (n *Node) TakeSnapshot() error {
	n.snapshotting.Lock()
	defer n.snapshotting.Unlock()
	return n.takeSnapshot()
}

// takeSnapshot keeps the log back to the snapshot before, so that a follower
// that is still loading that one can go on from it.
func (n *Node) takeSnapshot() error {
	if n.ctx.Err() != nil {
		return errClosed
	}
	before := n.storage.snapshots.Latest()
	backlog := n.fsm.backlog.Swap(0)
	if err := n.raft.Snapshot().Error(); err != nil && !errors.Is(err, raft.ErrNothingNewToSnapshot) {
		n.fsm.backlog.Add(backlog)
		return err
	}
	n.snapshots.Add(1)
	// The last entry stays: Raft expects to find it.
	if first, _ := n.storage.log.FirstIndex(); first > 0 && first < before.Index {
		return n.storage.log.DeleteRange(first, before.Index-1)
	}
	return nil
}
