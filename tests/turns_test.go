package tests

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func TestCostlyWritesTakeACommitEachAndRunOnce(t *testing.T) {
	t.Parallel()
	// Source that does not compile is charged for its length, and takes no time.
	const costly = "local junk = ')' .. (' '):rep(1e5) for i = 1, 30 do loadstring(junk) end return redis.call('INCR', KEYS[1])"
	const clients = 20
	cluster := harness.StartCluster(t, harness.Options{})
	for _, node := range []*harness.Node{cluster.Leader(), cluster.Followers()[0]} {
		conns, before := node.DialMany(t, clients), node.Count("raft_applied")
		for _, conn := range conns {
			conn.Send("EVAL", costly, 1, node.Addr)
		}
		var want, got []int64
		for i, conn := range conns {
			want = append(want, int64(i+1))
			got = append(got, conn.Next().Int())
		}
		require.ElementsMatch(t, want, got)
		require.GreaterOrEqual(t, node.Count("raft_applied")-before, int64(clients))
	}
	cluster.WaitConverged()
}
