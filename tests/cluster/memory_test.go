package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

const copies = 5000

// storeCopies writes some 5 MB that may be evicted.
func storeCopies(conn *harness.Conn) {
	value := strings.Repeat("v", 1000)
	conn.Each(copies, func(i int) []any { return []any{"SETLOGICAL", i, value, "1h"} }, nil)
}

// restartWithTypo expects a node to refuse a limit of 2MB.
func restartWithTypo(t *testing.T, n *harness.Node) {
	t.Helper()
	n.Terminate()
	setFlag(n, "--maxmemory", "2m")
	n.Launch()
	require.NotZero(t, n.Wait())
	require.Contains(t, n.Log(), "CONFIG SET maxmemory 2000000")
}

func TestAMistypedLimitEvictsNothing(t *testing.T) {
	c := prepare(t, "--maxmemory", "2g")
	c.Start()
	conn, follower := c.Leader().Dial(), c.Followers()[0]
	storeCopies(conn)
	restartWithTypo(t, follower)
	conn.Expect("OK", "SET", "k", "v")
	conn.Expect(fmt.Sprint(copies+1), "DBSIZE")
	require.EqualValues(t, 2e9, conn.Count("maxmemory"))

	// The advice works, though the node's own copy of the data is as large as it was.
	conn.Expect("OK", "CONFIG", "SET", "maxmemory", 2000000)
	follower.Start()
	follower.WaitReady()
	follower.Dial().WaitInfo("maxmemory", 2000000)
}

func TestANewcomerWithAMistypedLimitDoesNotJoin(t *testing.T) {
	c := prepare(t, "--maxmemory", "2g")
	c.Start()
	conn, newcomer := c.Leader().Dial(), c.Followers()[0]
	storeCopies(conn)
	newcomer.Kill()
	setFlag(newcomer, "--dir", t.TempDir())
	setFlag(newcomer, "--maxmemory", "2m")
	newcomer.Launch()
	newcomer.WaitLog("cannot join.*CONFIG SET maxmemory 2000000")
	conn.Expect(fmt.Sprint(copies), "DBSIZE")

	conn.Expect("OK", "CONFIG", "SET", "maxmemory", 2000000)
	waitVoter(t, newcomer)
}

func TestALoneNodeRefusesAMistypedLimit(t *testing.T) {
	t.Parallel()
	n := harness.StartNode(t, harness.Options{Flags: []string{"--maxmemory", "2g"}})
	storeCopies(n.Dial())
	restartWithTypo(t, n)

	setFlag(n, "--maxmemory", "20m")
	n.Start()
	n.WaitLog("WARN.*memory limit is lower")
	n.Dial().Expect(fmt.Sprint(copies), "DBSIZE")
	n.Dial().WaitInfo("maxmemory", 20_000_000)
}

func TestConfigSetHoldsEverywhereAndLasts(t *testing.T) {
	c := prepare(t, "--maxmemory", "2m")
	c.Start()
	conn := c.Followers()[0].Dial()
	conn.Expect("OK", "CONFIG", "SET", "maxmemory", "16mb", "maxmemory-policy", "volatile-lfu")
	storeCopies(conn)
	conn.Expect("OK", "SAVE")
	for _, n := range c.Nodes {
		n.Kill()
	}
	c.Start()
	for _, n := range c.Nodes {
		conn := n.Dial()
		conn.Expect("[maxmemory 16777216 maxmemory-policy volatile-lfu]", "CONFIG", "GET", "maxmemory*")
		conn.Expect(fmt.Sprint(copies), "DBSIZE")
	}
}
