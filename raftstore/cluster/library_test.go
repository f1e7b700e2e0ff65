package cluster

import (
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/plainraft"
)

func TestLibraryRunsAnObserversFilterBeforeItVotes(t *testing.T) {
	store := raft.NewInmemStore()
	n := plainraft.Start(t, store)
	n.Elect()
	votedFor := make(chan string, 10)
	n.RegisterObserver(raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		if change, ok := o.Data.(raft.LeaderObservation); ok && change.LeaderID == "" {
			candidate, _ := store.Get([]byte("LastVoteCand"))
			votedFor <- string(candidate)
		}
		return false
	}))
	require.True(t, n.Grants(9, true))
	require.NotEmpty(t, votedFor)
	require.Equal(t, plainraft.Self, <-votedFor)
}
