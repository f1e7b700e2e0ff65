package cluster

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

func TestKilledLeaderLosesAndRepeatsNothing(t *testing.T) {
	c := start(t)
	for range rounds(4) {
		leader := c.Leader()
		scenario.Interrupt(t, c, leader, leader.Kill)
	}
}

func TestRollingRestart(t *testing.T) {
	c := start(t)
	for _, n := range append(c.Followers(), c.Leader()) {
		scenario.Interrupt(t, c, n, n.Terminate)
	}
}

func TestAllNodesKilled(t *testing.T) {
	c := start(t)
	load := scenario.Count(t, c.Addrs(), 30, 8)
	for _, n := range c.Nodes {
		n.Kill()
	}
	c.Start()
	load.Verify(c.Nodes[0].Dial())
}

func TestThawedLeaderNeverServesTheOldValue(t *testing.T) {
	c := start(t)
	for round := range rounds(3) {
		old := c.Leader()
		readers := harness.DialMany(t, 20, old.Addr)
		for _, reader := range readers {
			reader.Expect("OK", "SET", "k", "old")
		}
		old.Freeze()
		fresh := fmt.Sprint("new", round)
		c.Leader().Dial().Expect("OK", "SET", "k", fresh)
		// These are in its sockets when it wakes, ahead of any news.
		for _, reader := range readers {
			reader.Send("GET", "k")
		}
		old.Thaw()
		require.Equal(t, map[string]int{fresh: len(readers)}, scenario.Tally(readers))
	}
}

func TestReadsSeeWritesMadeOnAnyNode(t *testing.T) {
	c := start(t)
	conns := harness.DialMany(t, 3, c.Addrs()...)
	for i := range 300 {
		conns[i%3].Expect("OK", "SET", "k", i)
		conns[(i+1+i/3%2)%3].Expect(fmt.Sprint(i), "GET", "k")
	}
}

func TestLockOutlivesItsLeader(t *testing.T) {
	c := start(t)
	leader := c.Leader()
	token := scenario.Grant(t, leader.Dial(), "k", "LOCK", "1h")
	leader.Kill()
	for _, n := range c.Up() {
		n.WaitReady()
		n.Dial().Expect("[RETRY nil nil]", "GETORLOCK", "k")
	}
	conn := c.Up()[0].Dial()
	conn.Expect("1", "FILL", "k", token, "row", "1h")
	require.Greater(t, number(t, scenario.Grant(t, conn, "next")), number(t, token))
}

// On a busy machine an election may take so long that a node is without quorum, and rightly
// sends its waiters away. Only then is the round played again.
func TestWaitersOutliveTheLeader(t *testing.T) {
	c := start(t)
	for round := range busyTries {
		before := quorumLosses(c)
		hadQuorum := func() bool { return quorumLosses(c) == before }
		replies := waitThroughFailover(t, c, fmt.Sprint("k", round), hadQuorum)
		if hadQuorum() {
			require.Equal(t, map[string]int{"[HIT row nil]": 1000}, replies)
			return
		}
		c.Start()
	}
	t.Fatalf("each of %d failovers left a node without quorum", busyTries)
}

// busyTries bounds the tries at something that a busy machine may spoil.
const busyTries = 10

// quorumLosses counts the times that the nodes have said that they are without quorum.
func quorumLosses(c *harness.Cluster) (count int) {
	for _, n := range c.Nodes {
		count += strings.Count(n.Log(), "without quorum")
	}
	return count
}

// waitThroughFailover kills the leader while callers wait for a key, fills that, and counts
// their replies. It gives up once hadQuorum is false.
func waitThroughFailover(t *testing.T, c *harness.Cluster, key string, hadQuorum func() bool) map[string]int {
	leader, followers := c.Leader(), c.Followers()
	token := scenario.Grant(t, leader.Dial(), key, "LOCK", "1h")
	parked := map[*harness.Node][]*harness.Conn{}
	park := func(n *harness.Node, count int) {
		for _, conn := range harness.DialMany(t, count, n.Addr) {
			conn.Send("GETORLOCK", key, "WAIT", "60s")
			parked[n] = append(parked[n], conn)
		}
		harness.Eventually(t, "the callers to park", func() error {
			if got := n.Count("blocked_clients"); got != int64(len(parked[n])) && hadQuorum() {
				return fmt.Errorf("%d of %d have", got, len(parked[n]))
			}
			return nil
		})
	}
	park(followers[0], 333)
	park(followers[1], 333)
	park(leader, 334)
	leader.Kill()
	// The leader's own come back elsewhere, while there is no leader yet.
	park(followers[0], 334)

	waiters := slices.Concat(parked[followers[0]], parked[followers[1]])
	defer func() {
		for _, conn := range waiters {
			conn.Close()
		}
	}()
	filled := followers[1].Dial().Do("FILL", key, token, "row", "1h")
	if !hadQuorum() {
		return nil
	}
	require.Equal(t, "1", filled.String())
	return scenario.Tally(waiters)
}

func TestLargestWriteThroughAFollower(t *testing.T) {
	c := start(t)
	size := 31 << 20
	if harness.Raced {
		size = 4 << 20
	}
	term := func() int64 {
		c.Start() // which waits until all are ready
		return c.Leader().Count("raft_term")
	}
	firstTerm, load := term(), scenario.Count(t, c.Addrs(), 6, 1)
	value, follower := strings.Repeat("v", size), c.Followers()[0]
	// An overloaded machine can cause an election, which ends a write this slow. So the tries
	// are counted and not timed, and each waits until the cluster has got over the last.
	for try := 1; ; try++ {
		conn := follower.Dial()
		conn.Timeout = 5 * harness.Patience
		_, err := conn.Call("MSET", "first", value, "second", value)
		if err == nil {
			break
		}
		require.NotEqual(t, firstTerm, term(), "with no election: %v", err)
		require.Less(t, try, busyTries, "the last try: %v", err)
	}
	failures := load.Stop().Errors
	if term() == firstTerm {
		require.Empty(t, failures)
	}
	for _, n := range c.Nodes {
		n.Dial().Expect(fmt.Sprint(size), "STRLEN", "second")
	}
	load.Verify(follower.Dial())
}

func TestWaitCountsOnlyFollowersThatHoldTheWrite(t *testing.T) {
	c := start(t)
	for _, n := range c.Nodes {
		conn := n.Dial()
		conn.Expect("OK", "SET", "k", "v")
		conn.Expect("2", "WAIT", 2, 0)
	}
	frozen := c.Followers()[0]
	frozen.Freeze()
	defer frozen.Thaw()
	for _, n := range c.Up() {
		conn := n.Dial()
		conn.Expect("OK", "SET", "k", "w")
		conn.Expect("1", "WAIT", 1, 0)
		conn.Expect("1", "WAIT", 2, 50)
	}
}

func TestSmallestMemoryLimitHoldsEverywhere(t *testing.T) {
	c := prepare(t, "--maxmemory", "256MiB")
	setFlag(c.Nodes[1], "--maxmemory", "16MiB")
	c.Start()
	conn := c.Nodes[0].Dial()
	conn.WaitInfo("maxmemory", 16<<20)
	// Its third layer would take 27 MiB.
	conn.Expect("OK", "BF.RESERVE", "ids", "0.01", 1000, "EXPANSION", 128)
	refused := false
	for batch := 0; batch < 200 && !refused; batch++ {
		args := []any{"BF.MADD", "ids"}
		for i := range 1000 {
			args = append(args, batch*1000+i)
		}
		refused = strings.Contains(conn.Do(args...).String(), "OOM")
	}
	require.True(t, refused, "the filter grew past the smallest node's limit")
}
