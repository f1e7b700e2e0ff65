package client_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/client"
	"github.com/corral-cache/corral/tests/harness"
)

func TestSixteenRefreshesRunByDefault(t *testing.T) {
	node, conn := startNode(t)
	c, g := connect(t, node.Client(), client.Options{}), newGate()
	for key := range 17 {
		conn.Expect("OK", "SETLOGICAL", key, "old", "1h")
		conn.Expect("1", "INVALIDATE", key)
		expectFetch(t, c, fmt.Sprint(key), g.then("new", nil), "old")
	}
	expectFetch(t, c, "16", returns("fresh", nil), "fresh", client.Fresh()) // its lock was given back
	g.await(t, 16)
}

func TestEightLoadsRunWithoutAServerByDefault(t *testing.T) {
	t.Parallel()
	c, g := connect(t, impatient(harness.FreeAddr(t)), client.Options{}), newGate()
	for key := range 9 {
		begin(t.Context(), c, fmt.Sprint(key), g.then("v", nil))
	}
	g.await(t, 8)
	require.Never(t, func() bool { return g.entered.Load() > 8 }, 300*time.Millisecond, 10*time.Millisecond)
	g.open()
	g.await(t, 9)
}
