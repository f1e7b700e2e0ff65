//go:build external

package faults

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func TestRollingUpgrade(t *testing.T) {
	t.Run("under a leader on 0.1.0", func(t *testing.T) { rollUpgrade(t, false) })
	t.Run("under an upgraded leader", func(t *testing.T) { rollUpgrade(t, true) })
}

// rollUpgrade restarts the nodes of a busy cluster of 0.1.0 on this tree's build.
func rollUpgrade(t *testing.T, leaderFirst bool) {
	c := harness.StartCluster(t, harness.Options{Program: harness.FirstRelease(t), Flags: []string{"--stale-without-quorum", "0s"}})
	program, order := harness.Binary(t), append(c.Followers(), c.Leader())
	head := order[len(order)-1]
	if leaderFirst {
		slices.Reverse(order)
	}
	s := &stage{t: t, cluster: c, history: newHistory()}
	w := newWorkload(t, c.Nodes[0], s.history, nil)
	w.objects = slices.DeleteFunc(w.objects, isPage) // their commands need rules 2
	for _, o := range w.objects {
		if e, ok := o.(*entry); ok {
			e.upgraded = true
		}
	}
	w.patient = true
	clients := newCrew()
	defer clients.stop()
	for i, n := range c.Nodes {
		w.start(clients, n, *firstSeed, i)
	}

	restarts := map[*harness.Node]period{}
	for i, n := range order {
		head.Lead()
		s.awaitOps(5 * calmOps)
		if i > 0 {
			require.Equal(t, "1", order[0].Info("rules"))
		}
		began := s.history.now()
		n.SwitchTo(program)
		s.awaitOps(calmOps) // its own clients find their connections closed
		restarts[n] = period{began, s.history.now()}
	}
	for _, n := range c.Nodes {
		n.WaitInfo("rules", 2)
	}
	s.awaitOps(5 * calmOps)
	clients.stop()

	for _, f := range s.history.failures {
		restart := restarts[f.node]
		require.True(t, f.from <= restart.to && f.to >= restart.from, "%+v, and its node %s restarted in %+v", f, f.node.Addr, restart)
	}
	for _, n := range c.Nodes {
		w.readEverything(t, n)
	}
	c.WaitConverged()
	s.history.requireLinearizable(t)
}
