package replication

import (
	"errors"
	"io"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/plainraft"
)

// Each test here checks what a bend in the package comment expects of the plain library.

func startPlain(t *testing.T) *plainraft.Node { return plainraft.Start(t, raft.NewInmemStore()) }

func TestLibraryStepsDownAtALaterTerm(t *testing.T) {
	n := startPlain(t)
	term := n.Elect().Term
	n.Next().Respond(&raft.AppendEntriesResponse{Term: term + 1}, nil)
	harness.Eventually(t, "a follower", func() error {
		if n.State() != raft.Follower {
			return errors.New("it still leads")
		}
		return nil
	})
}

func TestLibraryChecksNoLogWithoutAPreviousEntry(t *testing.T) {
	n := startPlain(t)
	require.True(t, n.Append(raft.AppendEntriesRequest{Term: 1, PrevLogEntry: 1, PrevLogTerm: 1, Entries: plainraft.Entries(1, 2, 3)}))
	require.True(t, n.Append(raft.AppendEntriesRequest{Term: 1, Entries: plainraft.Entries(1, 4, 5)}), "as skipApplied sends it")
	require.EqualValues(t, 5, n.LastIndex())
	require.True(t, n.Append(raft.AppendEntriesRequest{Term: 1, LeaderCommitIndex: 4}), "as tell sends it")
	require.EqualValues(t, 4, n.CommitIndex())
}

func TestLibraryCommitsPastWhatARequestShows(t *testing.T) {
	n := startPlain(t)
	require.True(t, n.Append(raft.AppendEntriesRequest{Term: 1, PrevLogEntry: 1, PrevLogTerm: 1, Entries: plainraft.Entries(1, 2, 5)}))
	require.True(t, n.Append(raft.AppendEntriesRequest{Term: 2, PrevLogEntry: 1, PrevLogTerm: 1, Entries: plainraft.Entries(1, 2, 2), LeaderCommitIndex: 5}))
	require.EqualValues(t, 5, n.CommitIndex())
}

func TestLibraryChecksForALeaderWhenItsTimeoutIsLowered(t *testing.T) {
	n := startPlain(t)
	config := n.ReloadableConfig()
	for _, timeout := range []time.Duration{time.Hour + 1, time.Hour} {
		config.HeartbeatTimeout, config.ElectionTimeout = timeout, timeout
		require.NoError(t, n.ReloadConfig(config))
	}
	rpc := n.Next()
	rpc.Respond(nil, io.EOF)
	require.IsType(t, new(raft.RequestPreVoteRequest), rpc.Command)
}

// The transport in memory has no fast path either.
func TestLibraryTakesHeartbeatsInItsMainLoop(t *testing.T) {
	n := startPlain(t)
	require.True(t, n.Append(raft.AppendEntriesRequest{Term: 7}))
	_, leader := n.LeaderWithID()
	require.EqualValues(t, plainraft.Peer, leader)
	require.EqualValues(t, 7, n.CurrentTerm())
	require.False(t, n.LastContact().IsZero())
}

func TestLibraryVotesRightAfterAStart(t *testing.T) {
	require.True(t, startPlain(t).Grants(2, false), "whatever it answered before the start")
}

func TestLibraryMarksTheElectionAfterATimeoutNow(t *testing.T) {
	require.True(t, startPlain(t).Elect().LeadershipTransfer)
}

func TestLibraryInstallsASnapshotAgain(t *testing.T) {
	n := startPlain(t)
	n.Install(1, 5)
	n.Install(1, 5)
	require.EqualValues(t, 2, n.Restores.Load())
}
