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

// runScripts runs slowScript, one to an entry, until it has done so enough. It returns how
// often, and the time of the shortest run, which a busy machine distorts the least.
func runScripts(t *testing.T, n *harness.Node, enough func(work time.Duration) bool) (runs int, shortest time.Duration) {
	conn := n.Dial()
	for shortest = harness.Patience; runs < timedRuns || !enough(time.Duration(runs)*shortest); runs++ {
		began := time.Now()
		require.NoError(t, conn.Do(slowScript...).Err())
		shortest = min(shortest, time.Since(began))
	}
	return runs, shortest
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

// The entries left to replay are counted, and not timed, so the test holds on a machine
// of any speed.
func TestAMinuteOfSlowScriptsLeavesLittleToReplay(t *testing.T) {
	n := harness.StartNode(t, harness.Options{})
	end := time.Now().Add(time.Minute)
	runs, shortest := runScripts(t, n, func(time.Duration) bool { return time.Now().After(end) })
	applied := n.Count("raft_applied")
	n.Kill()
	left := time.Duration(applied-snapshotIndex(t, n)) * shortest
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
	runs, _ = runScripts(t, nodes[0], func(work time.Duration) bool { return work > 8*time.Second })
	for _, n := range nodes {
		n.Kill()
		require.NoError(t, os.Rename(filepath.Join(n.Dir, "away"), filepath.Join(n.Dir, "snapshots")))
	}
	return runs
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
