package raftstore

import (
	"fmt"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/tests/harness"
)

func TestTheLimitOnMembers(t *testing.T) {
	c := startCluster(t)
	leader, _ := c.roles()
	versions, _ := leader.view.Network.VersionsOf(string(leader.view.ID))
	for i := len(c); i < MaxMembers; i++ { // they never answer, and so get no vote
		addr := raft.ServerAddress(harness.FreeAddr(t))
		harness.Eventually(t, "a leader to admit a member", func() error {
			leader, _ = c.roles()
			return leader.membership.admit(leader.view.Term(), peer.Greeting{ID: fmt.Sprint(i), Versions: versions}, addr)
		})
	}
	tenth := newPeer(t)
	tenth.settings.Peers = []string{leader.peerAddr}
	require.ErrorContains(t, leader.Add(t.Context(), tenth.start().peerAddr), "at most 9 members")
	require.Len(t, leader.Status().Members, 9)
}

func TestAWriteWaitsThirtySecondsUnderAStalledLeader(t *testing.T) {
	t.Parallel()
	n := newNode(t).start()
	w := n.machine.NewSession(nil).Pack(n.request("INCR", "k"))
	require.NoError(t, n.leader.paused(t.Context(), n.view.Term(), func() error {
		// The stall has lasted for long enough already, so only the write's own age counts.
		arrived, done := time.Now().Add(-29800*time.Millisecond), make(chan error, 1)
		go func() { done <- n.Write(w, arrived) }()
		waitFor(t, "the write to fail", func() bool {
			n.quorum.Stall.Tick(time.Minute, n.fsm.applied.Load(), false)
			return len(done) > 0
		})
		require.ErrorIs(t, <-done, commands.ErrClusterDown)
		require.GreaterOrEqual(t, time.Since(arrived), 30*time.Second)
		return nil
	}))
	require.Equal(t, "$-1", n.do("GET", "k"))
}
