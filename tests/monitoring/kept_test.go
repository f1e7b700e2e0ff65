package monitoring

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

func TestACallerThatPollsIsOneQueryKept(t *testing.T) {
	t.Parallel()
	w := newWorld(t, rand.New(rand.NewPCG(1, 2)), 1)
	w.do("GUARD.SET", "p:", "MAXLOADS", "5")
	connect := func() node {
		n := w.nodes[0]
		n.session = w.machine.NewSession(nil)
		return n
	}
	first := w.do("GETORLOCK", "p:1", "LOCK", "1m")
	sameConn, newIDs, loader := connect(), connect(), connect()
	for poll := range 20 {
		w.doOn(sameConn, []string{"GETORLOCK", "p:1"})
		w.doOn(newIDs, []string{"GETORLOCK", "p:1", "ID", digest(poll)})
		w.doOn(connect(), []string{"GETORLOCK", "p:1", "ID", "pooled"})
		w.doOn(loader, []string{"GETORLOCK", "p:1"})
		w.run(400 * time.Millisecond)
	}
	w.do("UNLOCK", "p:1", first[len(first)-1])
	require.Equal(t, "LOAD", w.doOn(loader, []string{"GETORLOCK", "p:1"})[2])
	w.run(6 * time.Second)
	require.Contains(t, text(w.diagnose()), "kept from the origin: 3\n  3 by guard p:\n")
}

func TestWaitsHoldsAndRefusalsAreQueriesKept(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t, harness.Options{Memory: true})
	conn, herd := node.Dial(), node.DialMany(t, 4)
	gather := func(args ...any) {
		for _, c := range herd {
			c.Send(args...)
		}
		conn.WaitInfo("blocked_clients", len(herd))
	}
	pipeline(conn, "GUARD.SET wait: MAXLOADS 5", "GUARD.SET hold: AUTO HOLD 1m", "GUARD.SET id: MATCH [0-9]+", "GETORLOCK id:x", "GETORLOCK id:y", "GETORLOCK id:1")

	token := scenario.Grant(t, conn, "wait:1", "LOCK", "10m")
	gather("GETORLOCK", "wait:1", "WAIT", "60s")
	conn.Expect("1", "FILL", "wait:1", token, "v", "1h")
	require.Equal(t, map[string]int{"[HIT v nil]": 4}, scenario.Tally(herd))

	// One of these gets the miss after all, and makes the query.
	conn.Expect("nil", "GET", "hold:1")
	gather("GET", "hold:1")
	conn.Expect("0", "DEL", "hold:1")
	conn.WaitInfo("blocked_clients", 3)
	conn.Expect("OK", "SET", "hold:1", "v")
	require.Equal(t, map[string]int{"nil": 1, "v": 3}, scenario.Tally(herd))

	require.Contains(t, conn.Do("DIAGNOSE").Text, "kept from the origin: 9\n  4 by guard wait:\n  3 by guard hold:\n  2 by guard id:\n")
	_, metrics := fetch(t, node.HTTPAddr, "/metrics")
	require.Contains(t, metrics, "corral_queries_kept_total 9\n")
	require.Contains(t, metrics, `corral_guard_queries_kept_total{db="0",prefix="hold:"} 3`)
}
