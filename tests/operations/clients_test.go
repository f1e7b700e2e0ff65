//go:build external

package operations

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"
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
	awaitWrite(client)
	old.Freeze()
	awaitWrite(client, old)
}

// awaitWrite waits until a client has written on any node but those that are lost. It does not
// ask for the leader, which a busy machine may replace at any time.
func awaitWrite(client *harness.Process, lost ...*harness.Node) {
	client.Await("a write", func() error {
		for _, write := range wroteOn.FindAllStringSubmatch(client.Log(), -1) {
			if !slices.ContainsFunc(lost, func(n *harness.Node) bool { return harness.Port(n.Addr) == write[1] }) {
				return nil
			}
		}
		return errors.New("there is none")
	})
}

var wroteOn = regexp.MustCompile(`wrote \d+ on (\d+)\n`)

func TestTheClientScriptsPassTheirLinters(t *testing.T) {
	t.Parallel()
	shell := harness.Shell{Dir: harness.Workspace(t, "tests/operations/clients")}
	shell.Run(t, harness.Tool(t, "python", "ruff"), "check", "--line-length=120", "follow.py")
	shell.Run(t, harness.Tool(t, "python", "mypy"), "--strict", "follow.py")
	shell.Run(t, "node_modules/.bin/eslint", "--max-warnings=0", ".")
	shell.Run(t, "node_modules/.bin/tsc")
}
