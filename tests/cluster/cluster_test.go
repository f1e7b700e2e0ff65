// Package cluster tests durability and replication on real processes.
package cluster

import (
	"fmt"
	"maps"
	"path/filepath"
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

// setFlag changes a node's flag for its next start, or removes it for "".
func setFlag(n *harness.Node, flag, value string) {
	if i := slices.Index(n.Args, flag); i >= 0 {
		n.Args = slices.Delete(n.Args, i, i+2)
	}
	if value != "" {
		n.Args = append(n.Args, flag, value)
	}
}

func waitLog(t *testing.T, n *harness.Node, text string) {
	t.Helper()
	harness.Eventually(t, "a message", func() error {
		if !strings.Contains(n.Log(), text) {
			return fmt.Errorf("%s has not said %q", n.Addr, text)
		}
		return nil
	})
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
	value, seen := strings.Repeat("x", 1<<20), map[*harness.Node]map[string]bool{}
	note := func(n *harness.Node) int {
		folders, _ := filepath.Glob(filepath.Join(n.Dir, "snapshots", "*[0-9]"))
		for _, folder := range folders {
			seen[n][folder] = true
		}
		return len(seen[n])
	}
	wanted := map[*harness.Node]int{}
	for _, n := range nodes {
		seen[n] = map[string]bool{}
		wanted[n] = note(n) + 2
	}
	for written := 0; len(wanted) > 0; written++ {
		require.Less(t, written, 2000, "MiB written without two snapshots")
		conn.Expect("OK", "SET", "churn", value)
		maps.DeleteFunc(wanted, func(n *harness.Node, count int) bool { return note(n) >= count })
	}
}
