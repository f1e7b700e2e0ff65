package scenario

import (
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// Interrupt takes one node away while 50 connections write through the others,
// and brings it back. Those must see no error, and no acknowledged write may be
// lost or repeated, not even one that the victim acknowledged. It returns the
// longest pause that they saw.
func Interrupt(t harness.T, cluster *harness.Cluster, victim *harness.Node, takeAway func()) time.Duration {
	t.Helper()
	var others []string
	for _, n := range cluster.Up() {
		if n != victim {
			others = append(others, n.Addr)
		}
	}
	survivors, doomed := Count(t, others, 50, 4), Count(t, []string{victim.Addr}, 10, 4)
	takeAway()
	survivors.WaitProgress()
	victim.Restart()
	survivors.WaitProgress()

	conn := victim.Dial()
	defer conn.Close()
	doomed.Verify(conn)
	result := survivors.Verify(conn)
	require.Empty(t, result.Errors, "on the nodes that stayed up")
	return result.Pause
}
