// Package cluster tests durability and replication on real processes.
package cluster

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// start starts three nodes, which must agree on their state when the test ends.
func start(t *testing.T, flags ...string) *harness.Cluster {
	c := prepare(t, flags...)
	c.Start()
	return c
}

func prepare(t *testing.T, flags ...string) *harness.Cluster {
	t.Parallel()
	c := harness.NewCluster(t, harness.Options{Flags: flags})
	t.Cleanup(func() {
		if !t.Failed() {
			c.Start()
			c.WaitConverged()
		}
	})
	return c
}

// rounds is n, or 1 under the race detector, which makes each many times slower.
func rounds(n int) int {
	if harness.Raced {
		return 1
	}
	return n
}

// setFlag changes a node's flag for its next start, or removes it for "".
func setFlag(n *harness.Node, flag, value string) {
	if i := slices.Index(n.Args, flag); i >= 0 {
		n.Args = slices.Delete(n.Args, i, i+2)
	}
	if value != "" {
		n.Args = append(n.Args, flag, value)
	}
}

// waitVoter waits until a node has a vote.
func waitVoter(t *testing.T, n *harness.Node) {
	t.Helper()
	n.WaitReady()
	harness.Eventually(t, "a vote", func() error {
		info, err := n.Ask("INFO", "replication")
		if err == nil && strings.Contains(info.Text, "slave_priority:0") {
			err = fmt.Errorf("%s has none", n.Addr)
		}
		return err
	})
}

// requireRefusal runs a node that must not start, and returns its one line.
func requireRefusal(t *testing.T, n *harness.Node) string {
	t.Helper()
	before := len(n.Log())
	n.Launch()
	require.Equal(t, 1, n.Wait())
	said := strings.TrimSpace(n.Log()[before:])
	require.NotContains(t, said, "\n")
	return said
}

// churn overwrites one large value until each node has taken two further
// snapshots, after which its log no longer reaches back to the call.
func churn(t *testing.T, conn *harness.Conn, nodes ...*harness.Node) {
	t.Helper()
	value, wanted := strings.Repeat("x", 1<<20), map[*harness.Node]int64{}
	for _, n := range nodes {
		wanted[n] = n.Count("raft_snapshots") + 2
	}
	for round := 0; len(wanted) > 0; round++ {
		require.Less(t, round, 200, "rounds of 10 MiB without two snapshots")
		conn.Each(10, func(int) []any { return []any{"SET", "churn", value} }, nil)
		maps.DeleteFunc(wanted, func(n *harness.Node, count int64) bool { return n.Count("raft_snapshots") >= count })
	}
}
