package raftstore

import (
	"fmt"
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func TestTheLimitOnMembers(t *testing.T) {
	c := startCluster(t)
	leader, _ := c.roles()
	for i := len(c); i < MaxMembers; i++ { // they never answer, and so get no vote
		require.NoError(t, leader.admit(leader.reign.Load(), raft.ServerID(fmt.Sprint(i)), raft.ServerAddress(harness.FreeAddr(t))))
	}
	tenth := newPeer(t)
	tenth.settings.Peers = []string{leader.peerAddr}
	require.ErrorContains(t, leader.Add(t.Context(), tenth.start().peerAddr), "at most 9 members")
	require.Len(t, leader.Status().Members, 9)
}
