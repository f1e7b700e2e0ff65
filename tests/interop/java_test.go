//go:build external

package interop

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// The first Sentinel that the clients are given is a node without quorum, which they must pass over.
func TestJavaClientsOnAFollowerAndThroughAFailover(t *testing.T) {
	t.Parallel()
	classes := t.TempDir()
	classPath := classes + ":" + filepath.Join(harness.ToolsDir(t), "java", "interop", "*")
	sources, err := filepath.Glob(filepath.Join(harness.Root(t), "tests/interop/java/interop/*.java"))
	require.NoError(t, err)
	harness.Shell{Env: harness.QuickJVM}.Run(t, append([]string{"javac", "-Xlint:all,-classfile,-path", "-Werror", "-cp", classPath, "-d", classes}, sources...)...)

	alone := harness.NewCluster(t, harness.Options{}).Nodes[0]
	alone.Start()
	cluster := harness.StartCluster(t, harness.Options{})
	harness.Eventually(t, "a Sentinel without quorum", func() error {
		sentinel := *alone.Server
		sentinel.Addr = alone.SentinelAddr
		_, err := sentinel.Ask("PING")
		return err
	})
	args := []string{"java", "-cp", classPath, "interop.Main", harness.Port(cluster.Followers()[0].Addr), harness.Port(alone.SentinelAddr)}
	for _, node := range cluster.Nodes {
		args = append(args, harness.Port(node.SentinelAddr))
	}
	program := harness.NewProcess(t, args...)
	program.Env = harness.QuickJVM
	program.Launch()

	leader := program.WaitLog(`connected to (\d+)\.`)[0]
	for _, node := range cluster.Nodes {
		if harness.Port(node.Addr) == leader {
			node.Kill()
		}
	}
	program.WaitLog(`(?m)^passed$`)
}
