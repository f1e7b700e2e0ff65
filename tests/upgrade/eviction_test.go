//go:build external

package upgrade

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func TestAFullCacheGoesOnWorking(t *testing.T) {
	t.Parallel()
	n := harness.StartNode(t, harness.Options{Program: harness.FirstRelease(t), Flags: []string{"--maxmemory", "2MiB"}})
	value := strings.Repeat("v", 1000)
	write := func(prefix string, count int) {
		n.Dial().Each(count, func(i int) []any { return []any{"SETEX", fmt.Sprint(prefix, i), 3600, value} }, nil)
	}
	write("old:", 3000)
	require.Positive(t, n.Count("evicted_keys"))

	n.SwitchTo(harness.Binary(t))
	n.WaitLog("WARN.*0.1.0 would evict.*EVICT FIRST.*CONFIG SET maxmemory-policy volatile-lfu")
	write("new:", 1000)
	require.Len(t, n.Dial().Do("KEYS", "new:*").Items, 1000)
}

// A member on 0.1.0 does not check its own limit, so the leader must.
func TestAnOldMembersMistypedLimitIsIgnored(t *testing.T) {
	t.Parallel()
	const copies = 5000
	c := startOldCluster(t)
	leader, old := c.Nodes[0], c.Nodes[2]
	for _, n := range c.Nodes[:2] {
		n.SwitchTo(harness.Binary(t))
	}
	leader.Lead()
	conn, value := leader.Dial(), strings.Repeat("v", 1000)
	conn.Each(copies, func(i int) []any { return []any{"SETLOGICAL", i, value, "1h"} }, nil)

	old.Args = append(old.Args, "--maxmemory", "2MB")
	old.Terminate()
	old.Launch()
	leader.WaitLog("WARN.*is ignored, since it is under half of the data")
	conn.Expect("OK", "SET", "k", "v")
	conn.Expect(fmt.Sprint(copies+1), "DBSIZE")
}
