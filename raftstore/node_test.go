package raftstore

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/raftstore/entry"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/raftstore/replication"
	"github.com/corral-cache/corral/tests/harness"
)

func TestConfirmOnALoneVoterAllocatesNothing(t *testing.T) {
	n := newNode(t).start()
	require.Zero(t, testing.AllocsPerRun(1000, func() {
		if n.Confirm(time.Now()) != nil {
			t.Fail()
		}
	}))
}

func TestAKeyKeepsItsHashFromTheFirstRead(t *testing.T) {
	n := newNode(t)
	n.settings.Now = func() time.Time {
		time.Sleep(50 * time.Millisecond) // so that reads, if they may, come before a stamp
		return time.Now()
	}
	hash := func() (hash uint64) {
		require.NoError(t, n.Confirm(time.Now()))
		n.machine.View(func(db *cachestore.Txn) { hash = db.Hash([]byte("k")) })
		return hash
	}
	n.start()
	first := hash()
	n.do("SET", "k", "v")
	require.Equal(t, first, hash())
}

func TestLoneVoterWaitsOutItsOwnSlowness(t *testing.T) {
	t.Parallel()
	n := newNode(t).start()
	w := n.machine.NewSession(nil).Pack(n.request("INCR", "k"))
	done := make(chan error)
	require.NoError(t, n.leader.paused(t.Context(), n.view.Term(), func() error {
		go func() { done <- n.Write(w, time.Now().Add(-2*commands.HoldTime)) }()
		time.Sleep(5 * watchEvery)
		return nil
	}))
	require.NoError(t, <-done)
}

func TestClosedNodeAppliesNothing(t *testing.T) {
	t.Parallel()
	n := newNode(t).start()
	require.NoError(t, n.Close())
	require.ErrorIs(t, n.Tick(time.Now()), commands.ErrClusterDown)
	require.ErrorIs(t, n.Confirm(time.Now()), commands.ErrClusterDown)
	require.ErrorIs(t, n.TakeSnapshot(), errClosed)
}

func token(t *testing.T, reply string) uint64 {
	words := strings.Fields(reply)
	require.Contains(t, words, "LOAD")
	n, err := strconv.ParseUint(words[len(words)-1], 10, 64)
	require.NoError(t, err)
	return n
}

func TestTimeNeverGoesBack(t *testing.T) {
	c := startCluster(t)
	leader, followers := c.roles()
	leader.do("SET", "k", "v", "EX", "600")
	for _, n := range c {
		n.skew.Store(int64(time.Hour))
	}
	require.Equal(t, "$-1", leader.do("GET", "k"))
	last := token(t, leader.do("GETORLOCK", "a"))

	check := func(n *testNode, key string) {
		require.Equal(t, "$-1", n.do("GET", "k"))
		next := token(t, n.do("GETORLOCK", key))
		require.Greater(t, next, last)
		last = next
	}
	leader.skew.Store(0)
	check(leader, "b")
	for _, n := range followers {
		n.skew.Store(int64(-time.Hour))
	}
	leader.crash()
	check(followers[0], "c")
	c.converge()
}

func TestResentBatchIsAppliedOnce(t *testing.T) {
	c := startCluster(t)
	send := func(seq uint64) {
		leader, followers := c.roles()
		w := leader.machine.NewSession(nil).Pack(leader.request("INCR", "k"))
		f := peer.Forward{From: string(followers[0].view.ID), Last: true, Piece: entry.EncodeBatch(nil, 42, seq, []machine.Write{w})[0]}
		var taken bool
		require.NoError(t, service{leader.Node}.Forward(f, &taken))
		require.True(t, taken)
		require.NoError(t, leader.Tick(time.Now()))
	}
	send(2)
	send(2)
	send(1)
	// The memory of it is in the snapshots too.
	for _, n := range c {
		n.cutLog()
	}
	for _, n := range c {
		n.crash()
	}
	for _, n := range c {
		n.start()
	}
	send(2)
	require.Equal(t, ":1", c[0].do("INCRBY", "k", "0"))
	send(3)
	require.Equal(t, ":2", c[0].do("INCRBY", "k", "0"))
	c.converge()
}

// Two nodes that each believe the other to lead cannot keep a request going round.
func TestFollowerPassesNothingOn(t *testing.T) {
	c := startCluster(t)
	leader, followers := c.roles()
	from, to := followers[0], followers[0].view.Target(followers[1].view.ID)
	w := from.machine.NewSession(nil).Pack(from.request("SET", "k", "v"))
	forward := peer.Forward{From: string(from.view.ID), Last: true, Piece: entry.EncodeBatch(nil, 42, 1, []machine.Write{w})[0]}

	var taken, led bool
	require.NoError(t, from.view.Network.Call(t.Context(), to, "Forward", forward, &taken))
	require.NoError(t, from.view.Network.Call(t.Context(), to, "Operate", peer.Operation{Verb: peer.Transfer, Within: time.Minute}, &led))
	require.EqualError(t, from.view.Network.Call(t.Context(), to, "Check", peer.Check{From: string(from.view.ID)}, new(peer.Checked)), errNotLeader.Error())
	require.False(t, taken || led)
	require.Equal(t, "$-1", leader.do("GET", "k"))
}

// The old leader's log runs past the snapshot that it is sent.
func TestSnapshotReplacesALongerStaleLog(t *testing.T) {
	c := startCluster(t)
	old, followers := c.roles()
	for _, n := range followers {
		n.crash()
	}
	stale := entry.EncodeWrites(machine.Stamp{Rules: old.machine.Rules()}, entry.EncodeBatch(nil, 42, 1, []machine.Write{old.machine.NewSession(nil).Pack(old.request("SET", "k", "stale"))}))
	dir := old.settings.Dir
	old.crash()
	s := new(storage)
	require.NoError(t, s.open(Options{Dir: dir}.withDefaults(), func(err error) { panic(err) }))
	var last raft.Log
	index, _ := s.log.LastIndex()
	require.NoError(t, s.log.GetLog(index, &last))
	for data := range entry.Split(stale) {
		for i := range uint64(100) {
			require.NoError(t, s.log.StoreLogsAhead([]*raft.Log{{Index: index + 1 + i, Term: last.Term, Data: data}}))
		}
	}
	require.NoError(t, s.close())

	for _, n := range followers {
		n.start()
	}
	c.converge()
	for _, n := range followers {
		n.cutLog()
	}
	old.start()
	c.converge()
	require.Equal(t, "$-1", old.do("GET", "k"))
	old.crash()
	old.start()
	c.converge()
}

func TestOperationsFromAnyNode(t *testing.T) {
	c := startCluster(t)
	leader, followers := c.roles()
	changed := followers[0].Changed()
	harness.Eventually(t, "a transfer that no election spoils", func() error {
		err := followers[0].Transfer(t.Context(), followers[1].peerAddr)
		if err == nil && (followers[1].Confirm(time.Now()) != nil || !followers[1].Status().Self().Leader) {
			return errNotLeader
		}
		return err
	})
	<-changed
	require.ErrorContains(t, leader.Transfer(t.Context(), "nobody"), `no member has the id or address "nobody"`)

	// A node that is not among its own peers waits to be added.
	fourth := newPeer(t)
	fourth.settings.Peers = c[0].settings.Peers
	fourth.start()
	leader.do("SET", "k", "v")
	require.Empty(t, fourth.view.Servers())
	for range 2 {
		require.NoError(t, leader.Add(t.Context(), fourth.peerAddr))
	}
	require.Equal(t, "$1 v", fourth.do("GET", "k"))
	waitFor(t, "the newcomer to learn of its vote", func() bool { return len(fourth.view.Voters()) == 4 })
	reports := fourth.Gather(t.Context())
	require.Len(t, reports, 4)
	require.Equal(t, leader.peerAddr, string(reports[string(leader.view.ID)]))

	// Down to one, the leader first each time.
	for c = append(c, fourth); len(c) > 1; c = followers {
		leader, followers = c.roles()
		waitFor(t, "the removal", func() bool {
			return followers[0].Remove(t.Context(), string(leader.view.ID)) == nil || !followers[0].view.IsMember(leader.view.ID)
		})
		require.Equal(t, "$1 v", followers[0].do("GET", "k"))
		require.Len(t, followers[0].Status().Members, len(followers))
	}
	require.ErrorContains(t, c[0].Remove(t.Context(), c[0].peerAddr), "the last voter")
	require.ErrorContains(t, c[0].Transfer(t.Context(), ""), "no other voter")

	// A node that was removed can come back with its data.
	require.NoError(t, c[0].Add(t.Context(), leader.peerAddr))
	append(c, leader).converge()
}

func TestRemovalMustLeaveAQuorum(t *testing.T) {
	c := startCluster(t)
	leader, followers := c.roles()
	down := followers[0].view.ID
	followers[0].crash()
	waitFor(t, "the node to be missed", func() bool {
		missed := slices.ContainsFunc(followers[1].Status().Members, func(m commands.Member) bool { return m.ID == string(down) && m.DownFor > 0 })
		return missed && leader.membership.checkQuorumWithout(leader.view.Term(), leader.view.ID) != nil
	})
	require.ErrorContains(t, leader.Remove(t.Context(), followers[1].peerAddr), "1 of 2 voters up")
	require.ErrorContains(t, leader.Transfer(t.Context(), string(down)), "is down")
	require.NoError(t, followers[1].Remove(t.Context(), string(down)))
	c.converge()
}

func TestNodeOfAnotherClusterCannotBeAdded(t *testing.T) {
	t.Parallel()
	a, b := newPeer(t).start(), newPeer(t).start()
	require.ErrorContains(t, a.Add(t.Context(), b.peerAddr), "of another cluster")
	require.Len(t, a.Status().Members, 1)
}

// A leader that asked for a successor, and got none, has no lease to go on with.
func TestFailedHandoverEndsInAnElection(t *testing.T) {
	c := startCluster(t)
	leader, followers := c.roles()
	term, link := leader.view.Term(), leader.view.Network.Link()
	defer link.Close()
	successor := followers[0].view.ID
	require.NoError(t, leader.leader.paused(t.Context(), term, func() error {
		require.NoError(t, leader.membership.handover.awaitMatch(t.Context(), term, successor))
		followers[0].crash()
		return leader.membership.handover.handOver(t.Context(), term, successor, link)
	}))
	require.Equal(t, ":1", followers[1].do("INCR", "k"))
	require.Greater(t, leader.Status().Term, term.Number)
}

func TestLeaseEndsWhenFollowersFallSilent(t *testing.T) {
	c := startCluster(t)
	leader, followers := c.roles()
	for _, n := range followers {
		n.crash()
	}
	silent := time.Now()
	require.False(t, leader.quorum.Readable.Covers(silent.Add(replication.Lease)))
	require.ErrorIs(t, leader.Confirm(silent.Add(replication.Lease)), commands.ErrClusterDown)
	waitFor(t, "the loss of quorum", func() bool { return !leader.Status().Quorum })
	_, known := leader.Status().Leader()
	require.False(t, known)
	require.WithinDuration(t, silent, leader.Status().Confirmed, commands.HoldTime)
	require.ErrorIs(t, leader.Tick(time.Now()), commands.ErrClusterDown)
}

func TestWritesGoOnThroughTransfersAndSnapshots(t *testing.T) {
	c := startCluster(t)
	ctx, stop := context.WithCancel(t.Context())
	var writers errgroup.Group
	defer func() { stop(); _ = writers.Wait() }()
	for i, n := range slices.Concat(c, c, c) {
		writers.Go(func() error {
			// One writer on each node needs fragments, so that snapshots fall between them. The
			// others fill a batch each, so that a leader has several entries on their way.
			key, padding := fmt.Sprint("k", i), strings.Repeat("x", 2*entry.MaxSize)
			if i >= len(c) {
				padding = padding[:entry.MaxSize/2]
			}
			for count := 1; ctx.Err() == nil; count++ {
				_, errSet := n.try("SET", "padding", padding)
				reply, err := n.try("INCR", key)
				if err = errors.Join(errSet, err); err != nil || reply != fmt.Sprint(":", count) {
					return fmt.Errorf("INCR number %d gave %q: %w", count, reply, err)
				}
			}
			return nil
		})
	}
	for i := range 9 {
		_ = c[i%3].Transfer(ctx, "") // on a busy machine, it may end in an ordinary election
		c[i%3].do("INCR", "rounds")
		require.NoError(t, c[i%3].TakeSnapshot())
	}
	stop()
	require.NoError(t, writers.Wait())
	for _, n := range c {
		n.crash()
		n.start()
		c.converge()
	}
}
