package filters

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

func TestRebuildUnderTraffic(t *testing.T) {
	cluster := harness.StartCluster(t, harness.Options{})
	assert.Positive(t, scenario.Rebuild(t, cluster.Addrs(), 50_000).Checks)
	cluster.WaitConverged()
}

func TestLoadOutlivesTheLeader(t *testing.T) {
	cluster := harness.StartCluster(t, harness.Options{})
	follower := cluster.Followers()[0]
	p := pauseLoad(t, follower.Addr)
	follower.Dial().Expect("1", "BF.ADD", "ids", "added")
	cluster.Leader().Kill()
	p.resume(t)
	require.Zero(t, p.Wait())

	cluster.Start()
	for _, n := range cluster.Nodes {
		conn := n.Dial()
		assert.Equal(t, 10_000, scenario.Passing(conn, "ids", "", 10_000))
		conn.Expect("[1 0]", "BF.MCHECK", "ids", "added", "other")
	}
	cluster.WaitConverged()
}

func TestLoadOutlivesARestart(t *testing.T) {
	n := harness.StartNode(t, harness.Options{})
	p := pauseLoad(t, n.Addr)
	n.Kill()
	p.resume(t)
	n.Restart()
	require.Zero(t, p.Wait())
	assert.Equal(t, 10_000, scenario.Passing(n.Dial(), "ids", "", 10_000))
}
