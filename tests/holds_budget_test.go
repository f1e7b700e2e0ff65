package tests

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

func TestPlainMissesFitTheBudget(t *testing.T) {
	onCluster(t, underAuto(cases{
		"they go in order":       missesGoInOrder,
		"an MGET is one query":   mgetSharesAPlace,
		"GETORLOCK goes first":   locksGoFirst,
		"a tenant has its share": tenantsHaveTheirOwnLines,
		"HOLD ends the wait":     budgetHoldRunsOut,
		"RATE":                   missesKeepToTheRate,
		"junk takes no place":    junkTakesNoPlace,
		"a cold start": func(s site) {
			scenario.PlainColdStart(s, s.addrs, 600, 200, longWait)
		},
	}))
}

func missesGoInOrder(s site) {
	s.guard("AUTO", "HOLD", longWait, "MAXLOADS", 1)
	leader := harness.Dial(s, s.addrs[1])
	leader.Expect("nil", "GET", "a")
	second, third := s.hold(2, "GET", "b"), s.hold(1, "GET", "c")[0]
	// The loader's next read comes right behind its write, and must still queue.
	leader.Queue("SET", "a", "v")
	leader.Send("GET", "d")
	s.conn.WaitInfo("blocked_clients", 2)
	s.conn.Expect("OK", "SET", "b", "v")
	require.Equal(s, map[string]int{"nil": 1, "v": 1}, scenario.Tally(second))
	s.replies(third, "nil")
	s.conn.Expect("OK", "SET", "d", "v")
	s.replies(leader, "OK", "v")
}

func mgetSharesAPlace(s site) {
	s.guard("AUTO", "HOLD", longWait, "MAXLOADS", 2)
	s.dial().Expect("[nil nil nil nil]", "MGET", "a", "b", "c", "a")
	s.miss("d")
	held := s.hold(1, "MGET", "e", "f")[0]
	s.conn.Expect("OK", "MSET", "a", 1, "b", 1)
	s.conn.Expect("OK", "SET", "e", "v")
	s.conn.Expect("OK", "SET", "c", 1)
	s.replies(held, "[v nil]")
}

func locksGoFirst(s site) {
	s.guard("AUTO", "HOLD", longWait, "MAXLOADS", 1)
	s.miss("a")
	held := s.hold(1, "GET", "b")[0]
	token := s.lock("c")
	s.conn.Expect("OK", "SET", "a", "v")
	other := s.hold(1, "GET", "d")[0] // the lock has the place now
	s.conn.Expect("1", "FILL", "c", token, "v", "1h")
	s.replies(held, "nil")
	s.conn.Expect("OK", "SET", "d", "v")
	s.replies(other, "v")
}

func tenantsHaveTheirOwnLines(s site) {
	s.guard("MAXLOADS", 2)
	s.conn.Expect("OK", "GUARD.SET", "t:*:", "AUTO", "HOLD", longWait, "EACH", 1)
	defer s.conn.Expect("1", "GUARD.DEL", "t:*:")
	s.miss("t:1:a")
	flood := s.hold(1, "GET", "t:1:b")[0]
	s.miss("t:2:a")
	late := s.hold(1, "GET", "t:3:a")[0]
	s.conn.Expect("OK", "SET", "t:2:a", "v")
	s.replies(late, "nil")
	s.conn.Expect("OK", "SET", "t:1:b", "v")
	s.replies(flood, "v")
}

func budgetHoldRunsOut(s site) {
	const hold = 100 * time.Millisecond
	s.guard("AUTO", "HOLD", longWait, "MAXLOADS", 1)
	s.miss("a")
	s.guard("AUTO", "HOLD", hold, "MAXLOADS", 1)
	began := time.Now()
	s.miss("b")
	require.Greater(s, time.Since(began), hold/2)

	// A place ends after HOLD too.
	s.conn.Expect("OK", "SET", "a", "v")
	s.miss("c")
	s.guard("AUTO", "HOLD", longWait, "MAXLOADS", 1)
	s.miss("d")
}

func missesKeepToTheRate(s site) {
	s.conn.Expect("OK", "GUARD.SET", "rated:", "AUTO", "HOLD", longWait, "RATE", 2)
	began := time.Now()
	for i := range 3 {
		s.miss(fmt.Sprint("rated:", i))
	}
	require.Greater(s, time.Since(began), time.Second)
}

func junkTakesNoPlace(s site) {
	s.conn.Expect("2", "EVAL", "return #redis.call('BF.MADD', 'ids', 1, 2)", 0)
	s.conn.Expect("OK", "GUARD.SET", "p:", "AUTO", "HOLD", longWait, "MAXLOADS", 1, "MATCH", "[0-9]+", "FILTER", "ids")
	s.conn.Expect("1", "FILLABSENT", "p:2", s.lock("p:2"))
	for _, key := range []string{"p:junk", "p:3", "p:2", "p:junk", "p:3", "p:2", "p:1"} {
		s.miss(key)
	}
}

// The node also logs for itself, now and then. So the cheapest of a few tries is judged.
func TestWhatAMissUnderAutoLogs(t *testing.T) {
	t.Parallel()
	s := newSite(t, harness.StartNode(t, harness.Options{}).Addr)
	s.guard("AUTO", "HOLD", longWait, "MATCH", "k.*")
	var next int
	fresh := func() string {
		next++
		return fmt.Sprint("k", next)
	}
	costs := func(want int64, what string, do func()) {
		harness.Eventually(t, what, func() error {
			before := s.conn.Count("raft_committed")
			do()
			if got := s.conn.Count("raft_committed") - before; got != want {
				return fmt.Errorf("it took %d entries, not %d", got, want)
			}
			return nil
		})
	}
	costs(1, "a miss", func() { s.conn.Expect("nil", "GET", fresh()) })
	costs(1, "GETEX", func() { s.conn.Expect("nil", "GETEX", fresh(), "EX", 60) })
	costs(1, "a pipeline", func() { s.conn.Each(20, func(int) []any { return []any{"GET", fresh()} }, nil) })
	costs(0, "junk", func() {
		s.conn.Expect("nil", "GET", "junk")
		s.conn.Expect("nil", "GETEX", "junk")
	})
	costs(2, "a herd and its write", func() {
		key, conns := fresh(), s.dialMany(20)
		for _, conn := range conns {
			conn.Send("GET", key)
		}
		s.conn.WaitInfo("blocked_clients", len(conns)-1)
		s.conn.Expect("OK", "SET", key, "v")
		require.Equal(t, map[string]int{"nil": 1, "v": len(conns) - 1}, scenario.Tally(conns))
	})
}
