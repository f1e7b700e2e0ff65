//go:build external

package operations

import (
	"path/filepath"
	"testing"

	"github.com/corral-cache/corral/tests/harness"
)

// The script has the timeouts of the manual's example.
func TestRedisPyLeavesAFrozenLeaderAndItsSentinel(t *testing.T) {
	c := startCluster(t)
	old := c.Leader()
	script := filepath.Join(harness.Root(t), "tests", "operations", "clients", "follow.py")
	client := harness.NewProcess(t, harness.Tool(t, "python", "python"), script, password, harness.Port(old.SentinelAddr))
	for _, follower := range c.Followers() {
		client.Args = append(client.Args, harness.Port(follower.SentinelAddr))
	}
	client.Launch()
	client.WaitLog(`wrote \d+ on ` + harness.Port(old.Addr))
	old.Freeze()
	client.WaitLog(`wrote \d+ on ` + harness.Port(c.Leader().Addr))
}

func TestTheClientScriptsPassTheirLinters(t *testing.T) {
	t.Parallel()
	shell := harness.Shell{Dir: harness.Workspace(t, "tests/operations/clients")}
	shell.Run(t, harness.Tool(t, "python", "ruff"), "check", "--line-length=120", "follow.py")
	shell.Run(t, harness.Tool(t, "python", "mypy"), "--strict", "follow.py")
	shell.Run(t, "node_modules/.bin/eslint", "--max-warnings=0", ".")
	shell.Run(t, "node_modules/.bin/tsc")
}
