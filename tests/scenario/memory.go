package scenario

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// RSSLimit is the most OwnRSS that the manual allows for a --maxmemory.
func RSSLimit(maxMemory int64) int64 { return maxMemory + maxMemory/4 + 48<<20 }

// Overfill writes five times the memory limit through the first node, each fifth
// in values of one of the sizes in turn. Every write must succeed. It returns the
// highest OwnRSS that any node reached.
func Overfill(t harness.T, nodes []*harness.Node, sizes ...int) (peak int64) {
	t.Helper()
	const steps = 50
	conn := nodes[0].Dial()
	limit := conn.Count("maxmemory")
	for step := range steps {
		value := strings.Repeat("v", sizes[step*5/steps%len(sizes)])
		conn.Each(int(5*limit/steps)/(len(value)+20)+1, func(i int) []any {
			return []any{"SETLOGICAL", fmt.Sprintf("overfill:%02d:%08d", step, i), value, "1h"}
		}, nil)
		for _, n := range nodes {
			peak = max(peak, n.OwnRSS())
		}
	}
	require.InEpsilon(t, limit, conn.Count("used_memory"), 0.25, "the data must be near the limit")
	return peak
}

// AbandonLocks asks for locks that it never gives back, and returns how many were
// granted. The rest must be refused as OVERLOADED.
func AbandonLocks(t harness.T, conn *harness.Conn, count int, lock string) (granted int) {
	t.Helper()
	const batch = 1000
	for start := 0; start < count; start += batch {
		for i := range batch {
			conn.Queue("GETORLOCK", fmt.Sprint("abandoned:", start+i), "LOCK", lock)
		}
		require.NoError(t, conn.Flush())
		for range batch {
			if reply := conn.Next(); reply.Err() != nil {
				require.ErrorContains(t, reply.Err(), "OVERLOADED")
			} else {
				require.Equal(t, "LOAD", reply.Items[0].Text)
				granted++
			}
		}
	}
	return granted
}
