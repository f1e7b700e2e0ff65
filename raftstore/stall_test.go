package raftstore

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
)

// occupy makes the node's next entry take until release is called, as a slow command
// would, but without using a processor.
func (n *testNode) occupy() (release func()) {
	entered, released := make(chan struct{}), make(chan struct{})
	go n.machine.View(func(*cachestore.Txn) {
		close(entered)
		<-released
	})
	<-entered
	release = sync.OnceFunc(func() { close(released) })
	n.t.Cleanup(release)
	return release
}

// requirePause has each node write and read while the occupied ones apply nothing for
// longer than a command is held for a leader. It calls meanwhile once they are busy.
func requirePause(t *testing.T, users, occupied testCluster, meanwhile func()) {
	var releases []func()
	for _, n := range occupied {
		releases = append(releases, n.occupy())
	}
	var early, calls errgroup.Group
	for _, n := range users {
		early.Go(func() error { return n.Tick(time.Now()) })
	}
	waitFor(t, "a busy machine", occupied[0].machine.Busy)
	began := time.Now()
	meanwhile()
	waitFor(t, "all to be in touch with one leader", func() bool {
		leader := users[0].view.Term().Leader
		return slices.ContainsFunc(users, func(n *testNode) bool { return n.view.ID == leader }) &&
			!slices.ContainsFunc(users, func(n *testNode) bool { return n.view.Term().Leader != leader || !n.quorum.InTouch() })
	})
	// On a loaded machine an election can outlast the writes that wait for it, which is no fault.
	slowElection := time.Since(began) > commands.HoldTime/2
	for _, n := range users {
		calls.Go(func() error { return n.Tick(time.Now()) })
		calls.Go(func() error { return n.Confirm(time.Now()) })
	}
	time.Sleep(3 * commands.HoldTime / 2)
	for _, n := range users {
		require.True(t, n.Status().Quorum)
	}
	for _, release := range releases {
		release()
	}
	require.NoError(t, calls.Wait())
	if err := early.Wait(); !slowElection {
		require.NoError(t, err)
	}
}

func TestASlowEntryOnTheLeaderIsAPause(t *testing.T) {
	c := startCluster(t)
	leader, _ := c.roles()
	requirePause(t, c, testCluster{leader}, func() {})
}

func TestASlowEntryOnTheFollowersIsAPause(t *testing.T) {
	c := startCluster(t)
	_, followers := c.roles()
	requirePause(t, c, followers, func() {})
}

func TestANewLeaderThatIsStillApplyingHasQuorum(t *testing.T) {
	c := startCluster(t)
	leader, followers := c.roles()
	requirePause(t, followers, followers, leader.crash)
}

func TestADeposedLeaderThatIsStillApplyingHasQuorum(t *testing.T) {
	c := startCluster(t)
	leader, followers := c.roles()
	term := leader.view.Term()
	requirePause(t, c, testCluster{leader}, func() {
		term.Leadership.EndLease()
		followers[0].view.Transport.TakeOver(term.Number)
	})
}

func TestLostQuorumIsNoticedInAPause(t *testing.T) {
	c := startCluster(t)
	leader, followers := c.roles()
	n := followers[0]
	n.occupy()
	leader.do("SET", "k", "v")
	waitFor(t, "a busy machine", n.machine.Busy)
	leader.crash()
	followers[1].crash()
	require.ErrorIs(t, n.Confirm(time.Now()), commands.ErrClusterDown)
	require.False(t, n.Status().Quorum)
}
