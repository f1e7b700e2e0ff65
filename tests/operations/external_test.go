//go:build external

package operations

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func TestIoredisAndRedisPyFollowAFailover(t *testing.T) {
	c := startCluster(t)
	folder := filepath.Join(harness.Root(t), "tests", "operations", "clients")
	clients := []*harness.Process{
		harness.NewProcess(t, "node", filepath.Join(folder, "follow.cjs"), password),
		harness.NewProcess(t, harness.Tool(t, "python", "python"), filepath.Join(folder, "follow.py"), password),
	}
	for _, client := range clients {
		for _, addr := range sentinelAddrs(c) {
			client.Args = append(client.Args, harness.Port(addr))
		}
		client.Env = []string{"NODE_PATH=" + filepath.Join(harness.ToolsDir(t), "node", "node_modules")}
		client.Launch()
	}
	for _, client := range clients {
		awaitWrite(client)
	}
	old := c.Leader()
	old.Kill()
	for _, client := range clients {
		awaitWrite(client, old)
	}
}

func TestComposeFileIsValid(t *testing.T) {
	t.Parallel()
	compose := harness.Spawn(t, harness.Tool(t, "compose", "docker-compose"),
		"--file", filepath.Join(harness.Root(t), "docker-compose.yml"), "--profile", "*", "config")
	require.Zero(t, compose.Wait())
	require.NotContains(t, compose.Log(), "level=warning")
	require.Contains(t, compose.Log(), "CORRAL_PEERS: corral1:16379,corral2:16379,corral3:16379")
}

func TestTheManifestsFitTheSchemaOfKubernetes(t *testing.T) {
	validate := harness.Tool(t, "kubernetes", "kubernetes-validate")
	said := harness.Shell{Dir: harness.Root(t)}.Run(t, validate, "--strict", manifests)
	require.Equal(t, 4, strings.Count(said, " passed for resource "), said)
}
