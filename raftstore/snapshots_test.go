package raftstore

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestALargeStoreWaitsForMoreWork(t *testing.T) {
	require.Equal(t, time.Second, workLimit(1<<20))
	require.Equal(t, 32*time.Second, workLimit(1<<30))
}

// work applies one entry that takes that long.
func (n *testNode) work(d time.Duration) {
	release := n.occupy()
	done := make(chan error)
	go func() { done <- n.Tick(time.Now()) }()
	waitFor(n.t, "a busy machine", n.machine.Busy)
	time.Sleep(d)
	release()
	require.NoError(n.t, <-done)
}

func TestSlowEntriesMakeASnapshotDueAndLeaveTheLog(t *testing.T) {
	t.Parallel()
	n := newNode(t).start()
	for range 2 {
		n.do("INCR", "k")
		require.NoError(t, n.TakeSnapshot())
	}
	first, _ := n.storage.log.FirstIndex()
	n.work(minWork)
	slow := n.fsm.applied.Load()
	waitFor(t, "a snapshot", func() bool { return n.Status().Snapshots > 2 && n.storage.snapshots.Latest().Index >= slow })
	n.snapshots.Lock()
	defer n.snapshots.Unlock()
	kept, _ := n.storage.log.FirstIndex()
	require.Equal(t, first, kept)
}

func TestACleanStopLeavesNoSlowEntryToReplay(t *testing.T) {
	t.Parallel()
	n := newNode(t).start()
	n.work(minWork / 4)
	slow := n.fsm.applied.Load()
	require.NoError(t, n.Close())
	require.GreaterOrEqual(t, n.storage.snapshots.Latest().Index, slow)
}
