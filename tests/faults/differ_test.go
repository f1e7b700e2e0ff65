package faults

import (
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/faults/rig"
	"github.com/corral-cache/corral/tests/harness"
)

// miscount has a node store another sum than the others do, for one key.
func miscount() bug {
	return bug{
		name: "miscount", file: "commands/redis/numbers.go", old: "n, err = addInts(n, sign*by)",
		new: `n, err = addInts(n, sign*by); if PLANTED && string(c.Args[1]) == "miscounted" { n++ }`,
	}
}

func TestANodeThatDiffersStops(t *testing.T) {
	t.Parallel()
	t.Run("a follower of an idle cluster", func(t *testing.T) { makeOneDiffer(t, follower, false) })
	t.Run("the leader of a busy one", func(t *testing.T) { makeOneDiffer(t, leader, true) })
}

func makeOneDiffer(t *testing.T, victim role, busy bool) {
	t.Parallel()
	c := harness.NewCluster(t, harness.Options{Program: riggedBinary(t)})
	odd, sound := c.Nodes[0], slices.Clone(c.Nodes[1:])
	odd.Env = append(odd.Env, rig.BugVar+"="+miscount().name)
	c.Start()
	head := sound[0]
	if victim == leader {
		head = odd
	}
	head.Lead()
	writers := newCrew()
	defer writers.stop()
	if busy {
		writers.repeat(time.Millisecond, func() { _, _ = sound[1].Ask("INCR", "other") })
	}

	began := time.Now()
	harness.Eventually(t, "the write", func() error { _, err := sound[0].Ask("INCRBY", "miscounted", 0); return err })
	require.Equal(t, 1, odd.Wait())
	t.Logf("it stopped %v after the write was sent", time.Since(began).Round(time.Millisecond))
	require.Contains(t, odd.Log(), "differs from the majority's")
	require.Contains(t, odd.Log(), "move "+odd.Dir+" away")

	odd.Launch()
	require.Equal(t, 1, odd.Wait())
	require.Contains(t, odd.Log(), "must not be used again")

	writers.stop()
	require.NoError(t, os.Rename(odd.Dir, odd.Dir+".old"))
	odd.Env = append(odd.Env, rig.BugVar+"=")
	c.Start()
	c.WaitConverged()
	for _, n := range c.Nodes {
		n.WaitReady()
		n.Dial().Expect("0", "GET", "miscounted")
	}
}
