package tests

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func TestALargeRebuildGetsItsRoomFirst(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, harness.Options{Flags: []string{"--maxmemory", "28mb"}})
	conn := cluster.Followers()[0].Dial()
	value := strings.Repeat("v", 100_000)
	conn.Each(280, func(i int) []any { return []any{"SETLOGICAL", i, value, "1h"} }, nil)

	pipeline := [][]any{{"INCR", "before"}, {"BF.REBUILD", "BEGIN", "ids", 0.01, 20_000_000}, {"INCR", "after"}, {"GETORLOCK", "k"}}
	conn.Each(len(pipeline), func(i int) []any { return pipeline[i] }, nil)
	conn.Expect("[1 1]", "MGET", "before", "after")
	require.InEpsilon(t, 28<<20, conn.Count("used_memory"), 0.04)
	cluster.WaitConverged()
}
