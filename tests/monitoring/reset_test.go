package monitoring

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func TestResetStatStartsInfoAgain(t *testing.T) {
	t.Parallel()
	conn := harness.StartNode(t, harness.Options{Memory: true}).Dial()
	pipeline(conn, "SET k v", "GET k", "GET k", "GET none", "GETORLOCK cold")
	require.Error(t, conn.Do("LPOP", "k").Err())
	conn.Expect("OK", "CONFIG", "RESETSTAT")
	conn.Expect("v", "GET", "k")
	got := counts(conn)
	for field, want := range (changes{"keyspace_hits": 1, "cmdstat_get": 1, "keyspace_misses": 0, "loads_granted": 0, "total_connections_received": 0}) {
		require.Equal(t, want, got[field], field)
	}
	require.NotContains(t, got, "cmdstat_set")
	require.NotContains(t, got, "errorstat_WRONGTYPE")
	conn.Expect("[]", "LATENCY", "HISTOGRAM", "set")
}
