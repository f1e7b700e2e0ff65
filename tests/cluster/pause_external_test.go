//go:build external

package cluster

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func TestOneHugeRemovalIsAPause(t *testing.T) {
	c := harness.StartCluster(t, harness.Options{Flags: []string{"--maxmemory", "2GiB"}})
	conn := c.Leader().Dial()
	fillSortedSet(conn, "z", 4_001_000)
	requireOnlyAPause(t, c.Nodes, func() { conn.Expect("4000000", "ZREMRANGEBYSCORE", "z", 1, 4_000_000) })
}

func TestManySlowReadsCauseNoElection(t *testing.T) {
	c := harness.StartCluster(t, harness.Options{Env: []string{"GOMAXPROCS=2"}})
	conn := c.Leader().Dial()
	conn.Each(1000, func(i int) []any {
		command := []any{"MSET"}
		for j := range 1000 {
			command = append(command, fmt.Sprint("key:", i, ":", j), "v")
		}
		return command
	}, nil)
	leader, follower := c.Leader(), c.Followers()[0]
	term := leader.Info("raft_term")
	requireOnlyAPause(t, c.Nodes, func() {
		sendAtOnce(t, leader, 60, "KEYS", "*:7:*")
		sendAtOnce(t, leader, 200, "KEYS", "*:7:*")
		sendAtOnce(t, follower, 60, "KEYS", "*:7:*")
	})
	require.Equal(t, term, leader.Info("raft_term"))
}

// A write gives up after 30 s in which nothing is done.
func TestAPauseMayOutlastEveryDeadline(t *testing.T) {
	pause := func(t *testing.T, nodes ...*harness.Node) {
		clients := unionsFor(t, nodes[0], 45*time.Second)
		requireOnlyAPause(t, nodes, func() { sendAtOnce(t, nodes[0], clients, slowUnion...) })
	}
	t.Run("alone", func(t *testing.T) { pause(t, harness.StartNode(t, harness.Options{})) })
	t.Run("cluster", func(t *testing.T) { pause(t, harness.StartCluster(t, harness.Options{}).Nodes...) })
}
