package monitoring

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

// counts reads the whole-number fields of INFO, and each command's calls.
func counts(conn *harness.Conn) map[string]int64 {
	all := map[string]int64{}
	for line := range strings.Lines(conn.Do("INFO", "everything").Text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		value, _, _ = strings.Cut(strings.TrimPrefix(strings.TrimPrefix(value, "calls="), "count="), ",")
		if n, err := strconv.ParseInt(value, 10, 64); err == nil {
			all[name] = n
		}
	}
	return all
}

func isTraffic(field string) bool {
	for _, prefix := range []string{"keyspace_", "replies_", "loads_", "fills_", "plain_", "lock_", "filter_", "errorstat_"} {
		if strings.HasPrefix(field, prefix) {
			return true
		}
	}
	return false
}

type changes = map[string]int64

// expectCounts requires that do moves the traffic counters by just this much, and
// any other fields that are named.
func expectCounts(t *testing.T, conn *harness.Conn, want changes, do func()) {
	t.Helper()
	before := counts(conn)
	do()
	got := changes{}
	for field, n := range counts(conn) {
		if _, named := want[field]; named || isTraffic(field) && n != before[field] {
			got[field] = n - before[field]
		}
	}
	require.Equal(t, want, got)
}

func pipeline(conn *harness.Conn, commands ...string) (replies []harness.Reply) {
	conn.Each(len(commands), func(i int) (args []any) {
		for word := range strings.FieldsSeq(commands[i]) {
			args = append(args, word)
		}
		return args
	}, func(_ int, reply harness.Reply) { replies = append(replies, reply) })
	return replies
}

// A follower runs a command as a read, after a tick, in the log and after a wait,
// and the other nodes run whatever is logged.
func TestEachCommandCountsOnceOnTheNodeThatWasCalled(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, harness.Options{})
	node, leader := cluster.Followers()[0], cluster.Leader()
	conn, other, info := node.Dial(), node.Dial(), node.Dial()
	var token string
	expect := func(want changes, do func()) {
		t.Helper()
		expectCounts(t, info, want, do)
	}

	expect(changes{"keyspace_hits": 4, "keyspace_misses": 3, "plain_misses": 2, "cmdstat_get": 3, "cmdstat_set": 2}, func() {
		pipeline(conn, "SET a 1", "GET a", "GET none", "SET b 2", "INCR n", "MGET a b none", "HGET h f", "GET b")
	})
	expect(changes{"replies_load": 1, "loads_granted": 1, "keyspace_misses": 1, "cmdstat_getorlock": 1}, func() {
		token = scenario.Grant(t, conn, "k", "LOCK", "10m", "ID", "call")
	})
	expect(changes{"replies_load": 1, "keyspace_misses": 1}, func() { scenario.Grant(t, conn, "k", "ID", "call") })

	// The wait is logged with the writes around it, and then read again.
	expect(changes{
		"replies_hit": 1, "keyspace_misses": 1, "lock_contentions": 1, "loads_saved_by_lock": 1, "loads_filled": 1, "cmdstat_getorlock": 1,
	}, func() {
		other.Queue("SET", "c", 1)
		other.Send("GETORLOCK", "k", "WAIT", "60s")
		info.WaitInfo("blocked_clients", 1)
		conn.Expect("1", "FILL", "k", token, "v", "1h")
		require.Equal(t, "OK [HIT v nil]", fmt.Sprint(other.Next(), " ", other.Next()))
	})
	expect(changes{"fills_refused": 1}, func() { conn.Expect("0", "FILL", "k", token, "v", "1h") })
	expect(changes{"tag_invalidations": 4}, func() { pipeline(conn, "TAG.DEL a b", "TAG.INVALIDATE a", "TAG.FLUSH") })
	expect(changes{"prefix_invalidations": 2, "prefix_invalidated_keys": 3, "cmdstat_prefix.del": 1}, func() {
		pipeline(conn, "MSET p:1 a p:2 b", "PREFIX.INVALIDATE p:1", "MULTI", "PREFIX.DEL p:", "EXEC")
	})

	// The transaction starts as a read, and finds halfway that it needs the log.
	expect(changes{"keyspace_hits": 1, "keyspace_misses": 1, "replies_load": 1, "loads_granted": 1, "cmdstat_get": 1, "cmdstat_exec": 1}, func() {
		token = pipeline(conn, "MULTI", "GET a", "GETORLOCK m", "EXEC")[3].Items[1].Items[2].Text
	})
	expect(changes{"cmdstat_get": 0}, func() { pipeline(conn, "MULTI", "GET a", "DISCARD") })
	expect(changes{"keyspace_hits": 1, "cmdstat_eval": 1}, func() {
		conn.Expect("OK", "EVAL", "redis.call('GET', 'a') return redis.call('SET', 'b', 3)", 0)
	})
	expect(changes{"loads_failed": 1}, func() { conn.Expect("1", "UNLOCK", "m", token, "FAILED") })
	expect(changes{"errorstat_WRONGTYPE": 1, "errorstat_ERR": 2}, func() {
		conn.Do("HGET", "a", "f")
		conn.Do("NOSUCH")
		conn.Do("EVAL", `error({err='x\r\nkeyspace_hits:9 y'})`, 0)
	})

	// A read that finds a deadline passed is run again after a tick.
	conn.Expect("OK", "SETLOGICAL", "old", "v", "1ms")
	time.Sleep(2 * time.Millisecond)
	expect(changes{"keyspace_hits": 2, "replies_refresh": 1, "loads_granted": 1, "replies_stale": 1, "loads_saved_by_lock": 1}, func() {
		pipeline(conn, "GETORLOCK old LOCK 10m", "GETORLOCK old")
	})

	cluster.WaitConverged()
	for field, n := range counts(leader.Dial()) {
		if isTraffic(field) && !strings.HasPrefix(field, "errorstat_") {
			require.Zero(t, n, field)
		}
	}
}

func TestFiltersAndGuardsAreCounted(t *testing.T) {
	t.Parallel()
	conn := harness.StartNode(t, harness.Options{Memory: true}).Dial()
	expectCounts(t, conn, changes{}, func() {
		pipeline(conn, "BF.MADD ids 1 2", "SET p:1 v", "GUARD.SET p: FILTER ids MATCH [0-9]+ ABSENTAS none")
	})
	expectCounts(t, conn, changes{"filter_checks": 3, "filter_rejections": 2}, func() {
		pipeline(conn, "BF.MCHECK ids 1 3", "BF.EXISTS ids 4", "BF.CHECK missing 1")
	})
	expectCounts(t, conn, changes{
		"filter_checks": 2, "filter_rejections": 2, "keyspace_misses": 3, "replies_absent": 2, "loads_saved_by_filter": 2, "loads_saved_by_match": 1,
	}, func() { pipeline(conn, "GETORLOCK p:3", "GETORLOCK p:x", "GET p:4") })
	expectCounts(t, conn, changes{
		"filter_checks": 1, "filter_false_positives": 1, "keyspace_misses": 2, "replies_load": 1, "loads_granted": 1, "loads_filled": 1,
		"replies_absent": 1, "loads_saved_by_marker": 1,
	}, func() {
		conn.Expect("1", "FILLABSENT", "p:2", scenario.Grant(t, conn, "p:2"))
		conn.Expect("[ABSENT nil nil]", "GETORLOCK", "p:2")
	})
}

func TestInfoNamesIncompleteFiltersAndTheirCure(t *testing.T) {
	t.Parallel()
	conn := harness.StartNode(t, harness.Options{Memory: true}).Dial()
	pipeline(conn, "BF.ADD sound 1", "SELECT 2", "GUARD.SET p: FILTER unloaded")
	for _, command := range []string{"BF.ADD", "DEL", "BF.ADD"} {
		conn.Do(command, "a\r\nb", 1)
	}
	require.EqualValues(t, 2, conn.Count("incomplete_filters"))
	require.Regexp(t, `^"a\\x0d\\x0ab" in database 2 is incomplete .*: corral bloom load \$'a\\015\\012b' --db 2 `, conn.Info("incomplete_filter0"))
	require.Regexp(t, `^unloaded in database 2 is missing .*: corral bloom load unloaded --db 2 `, conn.Info("incomplete_filter1"))
	require.Contains(t, conn.Do("DIAGNOSE").Text, "corral bloom load unloaded --db 2")
}

func TestSlowLogAndLatency(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t, harness.Options{Memory: true, Password: "sesame"})
	conn, client := node.Dial(), node.Client()
	conn.Expect("OK", "CLIENT", "SETNAME", "tester")
	conn.Expect("OK", "CONFIG", "SET", "slowlog-log-slower-than", 0, "slowlog-max-len", 3)
	require.NoError(t, client.Ping(t.Context()).Err())
	conn.Expect("OK", "AUTH", "default", "sesame")
	conn.Expect("OK", "SET", "k", strings.Repeat("v", 130))
	conn.Expect("OK", "CONFIG", "SET", "slowlog-log-slower-than", 60_000_000)
	entries, err := client.SlowLogGet(t.Context(), -1).Result()
	require.NoError(t, err)
	require.Len(t, entries, 3)
	require.Equal(t, []string{"SET", "k", strings.Repeat("v", 128) + "... (2 more bytes)"}, entries[0].Args)
	require.Equal(t, []string{"AUTH", "(redacted)", "(redacted)"}, entries[1].Args)
	require.Equal(t, "tester", entries[0].ClientName)

	// Time that is spent parked is not the server's.
	pipeline(conn, "SLOWLOG RESET", "CONFIG SET slowlog-log-slower-than 900000")
	conn.Expect("nil", "BLPOP", "list", 1)
	conn.Expect("0", "SLOWLOG", "LEN")

	conn.Expect("[]", "LATENCY", "LATEST")
	conn.Expect("OK", "CONFIG", "SET", "latency-monitor-threshold", 1)
	conn.Expect("OK", "MSET", "x", strings.Repeat("ab", 2000), "y", strings.Repeat("ba", 2000))
	conn.Expect("3999", "LCS", "x", "y", "LEN")
	require.Equal(t, "command", conn.Do("LATENCY", "LATEST").Items[0].Items[0].Text)
	require.NotEmpty(t, conn.Do("LATENCY", "HISTORY", "command").Items)
	require.Regexp(t, `^\[lcs \[calls 1 histogram_usec \[\d+ 1\]\]\]$`, conn.Do("LATENCY", "HISTOGRAM", "LCS").String())
	conn.Expect("1", "LATENCY", "RESET")
	require.ErrorContains(t, conn.Do("CONFIG", "SET", "slowlog-max-len", -1).Err(), "between 0 and 10000")
}

func TestTopKeysCoverTheCluster(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, harness.Options{})
	for i, node := range cluster.Nodes {
		node.Dial().Each(100, func(n int) []any {
			return []any{"GET", []string{"everywhere", "everywhere", fmt.Sprint("only:", i), fmt.Sprint("once:", i, n)}[n%4]}
		}, nil)
	}
	conn := cluster.Nodes[0].Dial()
	harness.Eventually(t, "all nodes' keys", func() error {
		var keys []string
		for _, pair := range conn.Do("TOPKEYS", 4).Items {
			keys = append(keys, strings.TrimRight(pair.Items[0].Text, "012"))
		}
		if fmt.Sprint(keys) != "[everywhere only: only: only:]" {
			return fmt.Errorf("they are %v", keys)
		}
		return nil
	})
	require.Len(t, conn.Do("TOPKEYS").Items, 10)
	require.ErrorContains(t, conn.Do("TOPKEYS", 0).Err(), "usage: TOPKEYS [count]")
	conn.Expect("OK", "SELECT", 1)
	conn.Expect("[]", "TOPKEYS")
}
