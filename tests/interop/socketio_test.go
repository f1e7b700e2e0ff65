//go:build external

package interop

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func TestSocketIOFindsTheSocketsOfEveryNode(t *testing.T) {
	t.Parallel()
	args := []string{"node", "socket-io.mjs"}
	for _, addr := range harness.StartCluster(t, harness.Options{}).Addrs() {
		args = append(args, harness.Port(addr))
	}
	shell := harness.Shell{Dir: harness.Workspace(t, "tests/interop/clients")}
	require.Contains(t, shell.Run(t, args...), "passed")
}
