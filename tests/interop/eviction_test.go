//go:build external

package interop

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func TestDjangoCachesBesideItsSessions(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t, harness.Options{Memory: true, Flags: []string{"--maxmemory", "2MiB"}})
	shell := harness.Shell{Dir: harness.Workspace(t, "tests/interop/clients")}
	require.Contains(t, shell.Run(t, harness.Tool(t, "django", "python"), "django_eviction.py", harness.Port(node.Addr)), "passed")
}
