//go:build !race

package limits

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func TestTopKeysAreFewAndTheirNamesShort(t *testing.T) {
	conn := start(t).Dial()
	name := func(i int) string { return fmt.Sprintf("%03d", i) + text(253+i%2) }
	conn.Each(101, func(i int) []any { return []any{"SET", name(i), "v"} }, nil)
	var top []harness.Reply
	for _, keys := range []int{100, 101} {
		harness.Eventually(t, "the keys to be sampled", func() error {
			conn.Each(20_000, func(i int) []any { return []any{"GET", name(i % keys)} }, nil)
			if top = conn.Do("TOPKEYS", 1000).Items; len(top) < 100 {
				return fmt.Errorf("there are %d", len(top))
			}
			return nil
		})
		require.Len(t, top, 100)
	}
	for _, key := range top {
		require.Len(t, key.Items[0].Text, 256)
	}
}

func TestTheFiltersThatAreShown(t *testing.T) {
	node := start(t)
	conn := node.Dial()
	reserve := func(name any) []any { return []any{"BF.RESERVE", name, 0.01, 10} }
	shown := func() int { return strings.Count(scrape(t, node), "\ncorral_filter_incomplete{") }
	conn.Expect("OK", reserve(text(256))...)
	conn.Expect("OK", reserve("y"+text(256))...)
	require.Contains(t, scrape(t, node), `"`+text(256)+`"`)
	require.Contains(t, scrape(t, node), `"y`+text(255)+`"`)

	conn.Each(998, func(i int) []any { return reserve(i) }, nil)
	require.Equal(t, 1000, shown())
	conn.Expect("OK", "SELECT", 1)
	conn.Expect("OK", reserve("last")...)
	require.Equal(t, 1000, shown())
	conn.Expect("OK", "GUARD.SET", "p:", "FILTER", "last")
	require.Equal(t, 1001, shown())
}

func TestTheSlowLog(t *testing.T) {
	node := start(t)
	requireLimits(t, node, map[string]limit{"length": {10_000, "10000", ending("%d", "CONFIG", "SET", "slowlog-max-len")}})
	conn := node.Dial()
	conn.Expect("OK", "CONFIG", "SET", "slowlog-log-slower-than", 0)
	logged := func(command ...any) []harness.Reply {
		conn.Do(command...)
		return conn.Do("SLOWLOG", "GET", 1).Items[0].Items[3].Items
	}
	require.Equal(t, text(128), logged("ECHO", text(128))[1].Text)
	require.Equal(t, text(128)+"... (1 more bytes)", logged("ECHO", text(129))[1].Text)
	require.Equal(t, "0000030", logged(join("EXISTS")(numbered("", 31))...)[31].Text)
	require.Equal(t, "... (2 more arguments)", logged(join("EXISTS")(numbered("", 32))...)[31].Text)
	for range 10_001 {
		conn.Do("PING")
	}
	conn.Expect("10000", "SLOWLOG", "LEN")
}
