//go:build external

package cluster

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// slowScript takes a few milliseconds, and counts its runs.
var slowScript = []any{"EVAL", "local x = 0 for i = 1, 400000 do x = x + i % 7 end return redis.call('INCR', KEYS[1])", 1, "runs"}

// runScripts runs slowScript, one to an entry, until they have taken that long.
func runScripts(t *testing.T, n *harness.Node, total time.Duration) (runs int) {
	conn := n.Dial()
	for began := time.Now(); time.Since(began) < total; runs++ {
		require.NoError(t, conn.Do(slowScript...).Err())
	}
	return runs
}

func snapshotIndex(t *testing.T, n *harness.Node) (index int64) {
	files, err := filepath.Glob(filepath.Join(n.Dir, "snapshots", "*.snap"))
	require.NoError(t, err)
	for _, file := range files {
		number, err := strconv.ParseInt(strings.TrimSuffix(filepath.Base(file), ".snap"), 10, 64)
		require.NoError(t, err)
		index = max(index, number)
	}
	return index
}

// The entries left to replay are judged as a share of the minute's, so the test
// holds on a machine of any speed.
func TestAMinuteOfSlowScriptsLeavesLittleToReplay(t *testing.T) {
	n := harness.StartNode(t, harness.Options{})
	runs := runScripts(t, n, time.Minute)
	applied := n.Count("raft_applied")
	n.Kill()
	left := time.Duration(applied-snapshotIndex(t, n)) * time.Minute / time.Duration(runs)
	require.Less(t, left, 3*time.Second)

	began := time.Now()
	n.Restart()
	t.Logf("%d scripts, %v of them left to replay, ready in %v", runs, left, time.Since(began))
	n.Dial().Expect(strconv.Itoa(runs), "GET", "runs")
}

// leaveLongLog runs slow scripts while no node can write a snapshot, and kills them all.
func leaveLongLog(t *testing.T, nodes ...*harness.Node) (runs int) {
	for _, n := range nodes {
		require.NoError(t, os.Rename(filepath.Join(n.Dir, "snapshots"), filepath.Join(n.Dir, "away")))
	}
	runs = int(10 * time.Second / timeOf(t, nodes[0].Dial(), slowScript...))
	nodes[0].Dial().Each(runs, func(int) []any { return slowScript }, nil)
	for _, n := range nodes {
		n.Kill()
		require.NoError(t, os.Rename(filepath.Join(n.Dir, "away"), filepath.Join(n.Dir, "snapshots")))
	}
	return runs + timedRuns
}

func TestALongReplayIsAnsweredAndLogged(t *testing.T) {
	replay := func(t *testing.T, nodes ...*harness.Node) {
		runs := leaveLongLog(t, nodes...)
		for _, n := range nodes {
			n.Start()
		}
		for _, n := range nodes {
			n.WaitLog(`loading: replaying the log" applied=\d+ last=\d+`)
			requireLoading(t, n.Dial(), n.HTTPAddr)
		}
		nodes[0].Terminate()
		nodes[0].Start()
		for _, n := range nodes {
			n.WaitReady()
			n.Dial().Expect(strconv.Itoa(runs), "GET", "runs")
			n.Dial().Expect("nil", "GET", "k")
		}
		nodes[0].WaitLog("done loading")
	}
	t.Run("alone", func(t *testing.T) { replay(t, harness.StartNode(t, harness.Options{})) })
	t.Run("cluster", func(t *testing.T) { replay(t, harness.StartCluster(t, harness.Options{}).Nodes...) })
}
