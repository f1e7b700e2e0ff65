package raftstore

import (
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/raftstore/replication"
)

func (n *testNode) seesBehind(other *testNode) bool {
	return slices.ContainsFunc(n.Status().Members, func(m commands.Member) bool { return m.ID == string(other.view.ID) && m.Behind })
}

// leaveBehind stops a follower, and cuts the others' logs, so that it needs a snapshot. It
// returns the roles of those others, which a busy machine may have changed meanwhile.
func (c testCluster) leaveBehind(n *testNode) (leader, follower *testNode) {
	n.crash()
	for _, other := range c.up() {
		other.cutLog()
	}
	leader, followers := c.roles()
	return leader, followers[0]
}

// startSlowly starts a node whose load of a leader's snapshot waits for finish. It counts the loads.
func (n *testNode) startSlowly() (loads *atomic.Int64, finish func()) {
	var running atomic.Pointer[Node]
	loads, started, finished := new(atomic.Int64), make(chan struct{}), make(chan struct{})
	n.watchDisk(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpCreate && strings.Contains(op.Path, ".snap") {
			<-started
			loads.Add(1)
		}
		if node := running.Load(); node != nil && node.machine.Loading() && op.Kind == errorfs.OpFileReadAt {
			<-finished
		}
		return nil
	})
	running.Store(n.start().Node)
	close(started)
	finish = sync.OnceFunc(func() { close(finished) })
	n.t.Cleanup(finish)
	waitFor(n.t, "the load to begin", n.machine.Loading)
	return loads, finish
}

func TestASlowFollowerNeedsOneSnapshotAndAllKnowThatItIsLoading(t *testing.T) {
	c := startCluster(t)
	leader, followers := c.roles()
	slow := followers[0]
	leader.do("SET", "k", "v")
	leader, other := c.leaveBehind(slow)
	loads, finish := slow.startSlowly()

	require.False(t, slow.Status().Ready)
	for _, view := range []commands.View{{Quorum: commands.Confirmed}, {Quorum: commands.Unasked, AcceptsOld: true}} {
		reqs := slow.machine.Table.Append(nil, slow.request("GET", "k")[0].Args)
		_, next := slow.machine.NewSession(nil).Read(reqs, time.Now(), view)
		require.Equal(t, commands.NeedsData, next)
	}
	waitFor(t, "the others to know", func() bool { return leader.seesBehind(slow) && other.seesBehind(slow) })
	require.ErrorContains(t, leader.Transfer(t.Context(), string(slow.view.ID)), "catching up")
	leader.cutLog()
	require.NotZero(t, leader.leader.throttle.diskRate.Load(), "the log is held, so it must not grow at any rate")

	finish()
	c.converge()
	require.EqualValues(t, 1, loads.Load())
	waitFor(t, "the leader to know", func() bool { return !leader.seesBehind(slow) })
}

func TestTheLogIsNotHeldForEver(t *testing.T) {
	c := startCluster(t)
	_, followers := c.roles()
	leader, _ := c.leaveBehind(followers[0])
	_, finish := followers[0].startSlowly()
	sent := leader.storage.snapshots.Latest().Index
	for range 3 {
		leader.cutLog()
	}
	first, _ := leader.storage.log.FirstIndex()
	require.LessOrEqual(t, first, sent+1, "cuts of next to nothing use none of the room")
	leader.snapshots.uncut.Store(maxHeld * minBacklog)
	leader.cutLog()
	first, _ = leader.storage.log.FirstIndex()
	require.Greater(t, first, sent+1)
	finish()
	c.converge()
}

func TestEntriesThatArriveLateDuringASnapshotAreSkipped(t *testing.T) {
	c := startCluster(t)
	leader, followers := c.roles()
	slow := followers[0]
	leader.do("SET", "k", "v")
	c.converge()
	slow.crash()
	leader.do("SET", "k", "late")
	late := leader.appendOf(leader.fsm.applied.Load())
	c.leaveBehind(slow)
	_, finish := slow.startSlowly()

	answered := make(chan error)
	go func() { answered <- leader.sendRaw(slow, late) }()
	time.Sleep(50 * time.Millisecond) // it should arrive during the load, but is harmless later
	finish()
	require.NoError(t, <-answered)
	leader.do("SET", "k", "last")
	c.converge()
}

// appendOf returns the request that carries one entry of the leader's log.
func (n *testNode) appendOf(index uint64) *raft.AppendEntriesRequest {
	var entry raft.Log
	require.NoError(n.t, n.storage.log.GetLog(index, &entry))
	header := raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(n.view.ID), Addr: []byte(n.peerAddr)}
	return &raft.AppendEntriesRequest{RPCHeader: header, Term: entry.Term, Entries: []*raft.Log{&entry}}
}

func (n *testNode) sendRaw(to *testNode, req *raft.AppendEntriesRequest) error {
	req.PrevLogEntry, req.PrevLogTerm = req.Entries[0].Index-1, req.Term
	addr := peer.Dialable(to.view.ID, raft.ServerAddress(to.peerAddr))
	return n.view.Transport.NetworkTransport.AppendEntries(to.view.ID, addr, req, new(raft.AppendEntriesResponse))
}

func TestAFailedLoadStopsTheNode(t *testing.T) {
	t.Parallel()
	n, stopped := newNode(t), make(chan error)
	n.settings.Fatal = func(err error) {
		stopped <- err
		runtime.Goexit()
	}
	n.start()
	go func() {
		stopped <- errors.Join(errors.New("it went on"), n.fsm.Restore(io.NopCloser(strings.NewReader(""))))
	}()
	require.ErrorContains(t, <-stopped, "the leader's snapshot in "+n.storage.dir.Snapshots())
}

func TestWritersGiveWayToAFollowerThatCatchesUp(t *testing.T) {
	var th throttle
	slow := replication.Stragglers{Any: true, Rate: 4 << 20}
	require.Zero(t, th.pause(replication.Stragglers{}, 1<<20))
	require.Zero(t, th.pause(slow, 0), "a small entry adds to the debt")
	require.InDelta(t, 2*time.Second/1024, th.pause(slow, 0), 10)
	require.Equal(t, maxPause, th.pause(slow, 1<<20))

	loading := replication.Stragglers{Any: true}
	require.Zero(t, th.pause(loading, 1<<20), "the disk has room")
	th.diskRate.Store(100 << 20)
	require.InDelta(t, 10*time.Millisecond, th.pause(loading, 1<<20-replication.EntryWeight), 10)
	require.Zero(t, th.pause(replication.Stragglers{}, 1<<20))
}
