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
