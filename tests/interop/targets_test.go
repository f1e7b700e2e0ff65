// Package interop runs existing clients, libraries and tools, unmodified, against
// one node and through a follower.
package interop

import (
	"maps"
	"slices"
	"testing"

	"github.com/corral-cache/corral/tests/harness"
)

// A check uses a node, whose databases are empty when it begins.
type check func(t *testing.T, node *harness.Node)

func runEverywhere(t *testing.T, checks map[string]check) {
	t.Parallel()
	run := func(t *testing.T, pick func() *harness.Node) {
		for _, name := range slices.Sorted(maps.Keys(checks)) {
			node := pick()
			t.Run(name, func(t *testing.T) {
				conn := harness.Dial(t, node.Addr)
				conn.Expect("OK", "FLUSHALL")
				conn.Expect("OK", "SCRIPT", "FLUSH")
				checks[name](t, node)
			})
		}
	}
	t.Run("one node", func(t *testing.T) {
		t.Parallel()
		node := harness.StartNode(t, harness.Options{})
		run(t, func() *harness.Node { return node })
	})
	t.Run("follower", func(t *testing.T) {
		t.Parallel()
		cluster := harness.StartCluster(t, harness.Options{})
		run(t, func() *harness.Node { return cluster.Followers()[0] })
		cluster.WaitConverged()
	})
}
