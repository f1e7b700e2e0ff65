//go:build external

package tests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// runTool runs one of Redis's programs against a node, and returns its output.
func runTool(t *testing.T, node *harness.Node, program string, args ...string) string {
	t.Helper()
	return harness.Run(t, append([]string{harness.Tool(t, harness.Redis8, program), "-p", harness.Port(node.Addr)}, args...)...)
}

// Each call is a connection of its own, as in a shell script.
func TestRedisCLILoadsAKey(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t, harness.Options{})
	for _, protocol := range []string{"-2", "-3"} {
		cli := func(args ...string) string {
			return runTool(t, node, "redis-cli", append([]string{protocol}, args...)...)
		}
		key := "product:" + protocol
		lines := strings.Split(cli("GETORLOCK", key, "LOCK", "5m"), "\n")
		require.Equal(t, []string{"LOAD", ""}, lines[:2])
		require.Equal(t, "RETRY\n\n\n", cli("GETORLOCK", key, "WAIT", "10ms"))
		require.Equal(t, "1\n", cli("FILL", key, lines[2], "a lamp", "10m"))
		require.Equal(t, "1) \"HIT\"\n2) \"a lamp\"\n3) (nil)\n", cli("--no-raw", "GETORLOCK", key))
	}
	require.Contains(t, runTool(t, node, "redis-cli", "help", "getorlock"), "[LOCK duration] [WAIT duration]")
}

func TestRedisBenchmarkRuns(t *testing.T) {
	t.Parallel()
	const requests = 1600
	node := harness.StartNode(t, harness.Options{})
	for i, depth := range []string{"1", "16"} {
		out := runTool(t, node, "redis-benchmark", "-t", "ping,set,get,incr,mset", "-n", fmt.Sprint(requests), "-P", depth, "--csv")
		require.NotContains(t, out, "WARNING")
		for _, test := range []string{"PING_INLINE", "PING_MBULK", "SET", "GET", "INCR", "MSET (10 keys)"} {
			require.Contains(t, out, "\n\""+test+"\"")
		}
		node.Dial().Expect(fmt.Sprint(requests*(i+1)), "GET", "counter:__rand_int__")
	}
}
