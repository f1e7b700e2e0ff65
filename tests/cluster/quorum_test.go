package cluster

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

// isolate kills every node but one.
func isolate(c *harness.Cluster, survivor *harness.Node) {
	for _, n := range c.Nodes {
		if n != survivor {
			n.Kill()
		}
	}
}

func requireError(t *testing.T, prefix string, reply harness.Reply) {
	t.Helper()
	require.Error(t, reply.Err(), "got %s", reply)
	require.Regexp(t, "^"+prefix+" ", reply.Text)
}

func TestWhatANodeAnswersWithoutQuorum(t *testing.T) {
	c := start(t)
	n := c.Leader()
	conn := n.Dial()
	conn.Expect("OK", "SET", "plain", "v")
	conn.Expect("OK", "SETLOGICAL", "logical", "v", "1h")
	conn.Expect("1", "BF.ADD", "ids", 1)
	conn.Expect("0", "BF.CHECK", "ids", 2)
	conn.Expect("OK", "GUARD.SET", "p:", "FILTER", "ids", "AUTO", "ABSENTAS", "NULL")
	conn.Expect("NULL", "GET", "p:2")
	isolate(c, n)
	n.WaitLog("without quorum")

	conn.Expect("PONG", "PING")
	require.Equal(t, "slave", conn.Do("ROLE").Items[0].Text)
	require.Equal(t, "down", conn.Info("master_link_status"))
	require.NoError(t, conn.Do("HELLO", 2).Err())
	conn.Expect("1", "BF.CHECK", "ids", 2)
	conn.Expect("OK", "READONLY")
	conn.Expect("v", "GET", "plain")
	conn.Expect("[nil nil]", "MGET", "p:1", "p:2")
	for _, command := range [][]any{
		{"GET", "plain"}, {"SET", "plain", "w"}, {"BF.EXISTS", "ids", 2},
		{"GETORLOCK", "plain"}, {"GETORLOCK", "missing"}, {"GETORLOCK", "logical"},
	} {
		requireError(t, "CLUSTERDOWN", n.Dial().Do(command...))
	}

	c.Start()
	n.Dial().Expect("v", "GET", "plain")
}

func TestStaleValuesCanBeAllowedWithoutQuorum(t *testing.T) {
	c := start(t, "--stale-without-quorum", "1h")
	n := c.Leader()
	n.Dial().Expect("OK", "SETLOGICAL", "logical", "v", "1h")
	isolate(c, n)
	n.WaitLog("without quorum")
	n.Dial().Expect("[STALE v nil]", "GETORLOCK", "logical")
	requireError(t, "CLUSTERDOWN", n.Dial().Do("GETORLOCK", "logical", "FRESH"))
}

func TestStaleValuesEndWithoutQuorum(t *testing.T) {
	c := start(t, "--stale-without-quorum", "1s")
	n := c.Followers()[0]
	n.Dial().Expect("OK", "SETLOGICAL", "logical", "v", "1h")
	isolate(c, n)
	n.WaitLog("without quorum")
	requireError(t, "CLUSTERDOWN", n.Dial().Do("GETORLOCK", "logical"))
}

func TestNothingBehindClusterDownIsApplied(t *testing.T) {
	c := start(t)
	n := c.Followers()[0]
	conn := n.Dial()
	isolate(c, n)
	n.WaitInfo("master_link_status", "down")
	for _, command := range [][]any{{"INCR", "a"}, {"GET", "a"}, {"PING"}, {"INCR", "b"}} {
		conn.Queue(command...)
	}
	require.NoError(t, conn.Flush())
	for range 4 {
		requireError(t, "CLUSTERDOWN", conn.Next())
	}
	_, err := conn.Receive()
	require.ErrorIs(t, err, io.EOF)

	c.Start()
	n.Dial().Expect("0", "EXISTS", "a", "b")
}

func TestWritesInFlightWhenQuorumIsLostAreUncertain(t *testing.T) {
	c := start(t)
	n := c.Leader()
	load := scenario.Count(t, []string{n.Addr}, 50, 4)
	isolate(c, n)
	n.WaitLog("without quorum")
	result := load.Stop()
	require.Len(t, result.Errors, 50)
	for _, err := range result.Errors {
		require.Regexp(t, "UNCERTAIN|CLUSTERDOWN", err)
	}
	c.Start()
	load.Verify(n.Dial())
}

func TestRestartedNodeServesNothingOnItsOwn(t *testing.T) {
	c := start(t, "--stale-without-quorum", "1h")
	c.Nodes[0].Dial().Expect("OK", "SETLOGICAL", "k", "v", "1h")
	isolate(c, nil)
	c.Nodes[0].Start()
	requireError(t, "CLUSTERDOWN", c.Nodes[0].Dial().Do("GETORLOCK", "k"))
}
