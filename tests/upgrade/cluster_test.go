//go:build external

package upgrade

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func startOldCluster(t *testing.T) *harness.Cluster {
	return harness.StartCluster(t, harness.Options{Program: harness.FirstRelease(t)})
}

// requireNoRaise gives the leader several chances to raise the rules wrongly.
func requireNoRaise(t *testing.T, n *harness.Node) {
	time.Sleep(time.Second)
	require.Equal(t, "1", n.Info("rules"))
}

func TestAMixedClusterCanGoBack(t *testing.T) {
	t.Parallel()
	c := startOldCluster(t)
	upgraded, old := c.Nodes[:2], c.Nodes[2]
	for _, n := range upgraded {
		n.SwitchTo(harness.Binary(t))
	}
	leader := upgraded[0]
	leader.Lead()
	requireNoRaise(t, leader)
	for _, n := range upgraded {
		n.Await("every member's version", func() error {
			status := harness.Run(t, harness.Binary(t), "cluster", "status", "--addr", n.Addr)
			if strings.Count(status, " v0.1.0\n") != 1 || strings.Count(status, " "+n.Info("corral_version")+"\n") != 2 {
				return fmt.Errorf("the status is\n%s", status)
			}
			return nil
		})
	}

	// The old node misses entries that are then cut from the log, and so gets a snapshot.
	old.Kill()
	databases := []*database{fill(t, leader, 0)}
	for range 2 {
		leader.Dial().Expect("OK", "SAVE")
		leader.Dial().Expect("OK", "SET", "string", "v")
	}
	databases = append(databases, fill(t, leader, 1))
	old.Restart()
	restored := restore(t, leader, harness.FirstRelease(t))
	for _, n := range upgraded {
		n.SwitchTo(harness.FirstRelease(t))
	}
	c.WaitConverged()
	for _, n := range append(c.Nodes, restored) {
		for _, d := range databases {
			d.node = n
			d.checkData()
		}
	}
}

func TestAMemberThatIsDownHoldsTheRulesBack(t *testing.T) {
	t.Parallel()
	c := startOldCluster(t)
	down, rest := c.Nodes[0], c.Nodes[1:]
	// What it said before it went down does not count, as it may come back on 0.1.0.
	down.SwitchTo(harness.Binary(t))
	rest[0].SwitchTo(harness.Binary(t))
	rest[0].Lead()
	down.Terminate()
	rest[1].SwitchTo(harness.Binary(t))
	requireNoRaise(t, rest[0])
	down.SwitchTo(harness.FirstRelease(t))
	requireNoRaise(t, rest[0])

	harness.Run(t, harness.Binary(t), "cluster", "remove", down.Addr, "--addr", rest[0].Addr)
	for _, n := range rest {
		n.WaitInfo("rules", 2)
	}
}

func TestFirstReleaseCannotJoinARaisedCluster(t *testing.T) {
	t.Parallel()
	c := startOldCluster(t)
	for _, n := range c.Nodes {
		n.SwitchTo(harness.Binary(t))
	}
	for _, n := range c.Nodes {
		n.WaitInfo("rules", 2)
	}
	n := c.Followers()[0]
	n.Terminate()
	requireClosedToFirstRelease(t, n)

	require.NoError(t, os.RemoveAll(n.Dir))
	n.Start()
	n.WaitLog(`speaks format 2`)
	leader := c.Nodes[0]
	if leader == n {
		leader = c.Nodes[1]
	}
	const why = "runs Corral v0.1.0, which knows the rules up to 1: upgrade it"
	_, err := leader.Call("RAFT", "ADD", n.PeerAddr)
	require.ErrorContains(t, err, why)
	c.Leader().WaitLog(why)

	n.SwitchTo(harness.Binary(t))
	n.WaitInfo("rules", 2)
	c.WaitConverged()
}

func TestMixedFoundersStartOnTheOldRules(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t, harness.Options{})
	old := c.Nodes[0]
	old.Args[0] = harness.FirstRelease(t)
	c.Start()
	requireNoRaise(t, c.Nodes[1])
	old.SwitchTo(harness.Binary(t))
	old.WaitInfo("rules", 2)
}
