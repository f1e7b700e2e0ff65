package scenario

import (
	"fmt"
	"strconv"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// Flood asks twice for ids that do not exist, behind a 1% filter of as many that
// do, and then for malformed ones. At most 1.1% may reach the origin, none of
// them twice, and no malformed one. It returns how many did.
func Flood(t harness.T, addrs []string, ids int) int {
	t.Helper()
	conns := harness.DialMany(t, 2, addrs[0], addrs[len(addrs)-1])
	first, second := conns[0], conns[1]
	first.Expect("OK", "BF.RESERVE", "flood-ids", "0.01", ids)
	first.Each(ids/100, func(i int) []any {
		command := []any{"BF.MADD", "flood-ids"}
		for id := range 100 {
			command = append(command, strconv.Itoa(100*i+id+1))
		}
		return command
	}, nil)
	first.Expect("OK", "GUARD.SET", "flood:", "FILTER", "flood-ids", "MATCH", "[1-9][0-9]{0,9}")

	unknown := func(i int) string { return strconv.Itoa(ids + 1 + i) }
	malformed := func(i int) string { return fmt.Sprintf([]string{"-%d", "0%d", "%d OR 1=1", "%d\n", "x%d"}[i%5], i) }
	loads := missingRows(t, first, ids, unknown)
	require.LessOrEqual(t, float64(loads), 0.011*float64(ids), "loads of unknown ids")
	require.Zero(t, missingRows(t, second, ids, unknown), "loads of unknown ids, asked again")
	require.Zero(t, missingRows(t, second, ids/10, malformed), "loads of malformed ids")
	Grant(t, second, "flood:1") // an id that exists still gets through
	return loads
}

// missingRows asks for rows that the origin lacks, and returns the number of loads.
func missingRows(t harness.T, conn *harness.Conn, count int, id func(i int) string) int {
	t.Helper()
	var fills [][]any
	conn.Each(count, func(i int) []any { return []any{"GETORLOCK", "flood:" + id(i), "LOCK", "10m"} },
		func(i int, reply harness.Reply) {
			if reply.Items[0].Text != "ABSENT" {
				require.Equal(t, "LOAD", reply.Items[0].Text)
				fills = append(fills, []any{"FILLABSENT", "flood:" + id(i), reply.Items[2].Text, "10m"})
			}
		})
	conn.Each(len(fills), func(i int) []any { return fills[i] }, nil)
	return len(fills)
}
