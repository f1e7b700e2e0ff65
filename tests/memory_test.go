package tests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

const smallMemory = 2 << 20

func smallMemoryFlags(more ...string) []string {
	return append([]string{"--maxmemory", fmt.Sprint(smallMemory)}, more...)
}

func kilobyte() string { return strings.Repeat("v", 1000) }

// setMany writes n cache entries of a kilobyte.
func setMany(conn *harness.Conn, prefix string, n int) {
	conn.Each(n, func(i int) []any { return []any{"SETLOGICAL", fmt.Sprint(prefix, i), kilobyte(), "1h"} }, nil)
}

// held counts the keys that are there, by asking about each.
func held(conn *harness.Conn, command, prefix string, n int) (count int) {
	conn.Each(n, func(i int) []any { return []any{command, fmt.Sprint(prefix, i)} }, func(_ int, reply harness.Reply) {
		if !reply.Null && reply.Text != "0" {
			count++
		}
	})
	return count
}

func TestExpiredKeysGoUnread(t *testing.T) {
	everywhere(t, cases{"values and markers": func(s site) {
		const keys = 5000
		baseline, expired := s.conn.Count("used_memory"), s.conn.Count("expired_keys")
		s.conn.Expect("1", "FILLABSENT", "absent", s.lock("absent"), "50ms")
		s.conn.Each(keys, func(i int) []any { return []any{"SET", i, "v", "PX", 50 + i%50} }, nil)
		s.conn.WaitInfo("expired_keys", expired+keys)
		s.conn.WaitInfo("used_memory", baseline)
	}})
}

func TestOnlyCacheEntriesAreEvicted(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, harness.Options{Flags: smallMemoryFlags()})
	conn := cluster.Followers()[0].Dial()
	token := scenario.Grant(t, conn, "loading", "LOCK", "10m")
	conn.Expect("1", "BF.ADD", "filter", "item")
	conn.Expect("1", "EXPIRE", "filter", 3600)
	conn.Expect("OK", "GUARD.SET", "guarded:", "MATCH", "[0-9]+")
	conn.Expect("OK", "SET", "mutex", "mine", "NX", "PX", 600_000)
	conn.Expect("OK", "SET", "setting", "kept")

	requireRSS(t, scenario.Overfill(t, cluster.Nodes, 100, 1000, 20_000), scenario.RSSLimit(smallMemory))
	cluster.WaitConverged()
	require.Positive(t, conn.Count("evicted_keys"))
	conn.Expect("[mine kept]", "MGET", "mutex", "setting")
	conn.Expect("1", "BF.EXISTS", "filter", "item")
	conn.Expect("[ABSENT nil nil]", "GETORLOCK", "guarded:junk")
	conn.Expect(retry, "GETORLOCK", "loading")
	conn.Expect("1", "FILL", "loading", token, "v", "1h")
}

func TestRSSStaysWithinItsMargin(t *testing.T) {
	const limit = 32 << 20 // five times this is far past the margin
	node := inMemory(t, "--maxmemory", fmt.Sprint(limit))
	requireRSS(t, scenario.Overfill(t, []*harness.Node{node}, 500, 33_000, 5000), scenario.RSSLimit(limit))
}

// Only the leader of the time learns of the reads, so a try that meets an election shows nothing.
func TestReadsOnAFollowerKeepAKey(t *testing.T) {
	t.Parallel()
	const hot = 200
	cluster := harness.StartCluster(t, harness.Options{Flags: smallMemoryFlags()})
	var hotLeft, coldLeft int
	cluster.WithoutElection(func(elected func() bool) {
		leader, follower := cluster.Leader().Dial(), cluster.Followers()[0].Dial()
		leader.Expect("OK", "FLUSHALL")
		setMany(leader, "cold:", 1500)
		setMany(leader, "hot:", hot)
		harness.Eventually(t, "the leader to learn of the reads", func() error {
			require.Equal(t, hot, held(follower, "GET", "hot:", hot))
			if reads := leader.Do("OBJECT", "FREQ", "hot:0").Int(); reads < 8 && !elected() {
				return fmt.Errorf("it knows of %d", reads)
			}
			return nil
		})
		for round := range 15 { // keys that are read once outlast those that never were
			prefix := fmt.Sprint("warm:", round, ":")
			setMany(leader, prefix, 100)
			held(leader, "GET", prefix, 100)
		}
		hotLeft, coldLeft = held(leader, "EXISTS", "hot:", hot), held(leader, "EXISTS", "cold:", 1500)
	})
	require.GreaterOrEqual(t, hotLeft, hot*95/100)
	require.Less(t, coldLeft, 750)
	cluster.WaitConverged()
}

func TestAbsentMarkersCannotPushValuesOut(t *testing.T) {
	const values, junk = 1500, 50_000
	conn := inMemory(t, smallMemoryFlags()...).Dial()
	setMany(conn, "value:", values)
	for start := 0; start < junk; start += 100 {
		var tokens [100]string
		key := func(i int) string { return fmt.Sprint("junk:", start+i) }
		conn.Each(100, func(i int) []any { return []any{"GETORLOCK", key(i)} },
			func(i int, reply harness.Reply) { tokens[i] = reply.Items[2].Text })
		conn.Each(100, func(i int) []any { return []any{"FILLABSENT", key(i), tokens[i], "1h"} }, nil)
	}
	require.Equal(t, values, held(conn, "EXISTS", "value:", values))
	require.InDelta(t, junk/10, conn.Count("absent_markers"), junk/20, "a tenth of the memory holds this many")
}

func TestWhenNothingCanGoWritesGetOOM(t *testing.T) {
	t.Parallel()
	for policy, ttl := range map[string][]any{"cache": {"EX", 3600}, "ttl": nil, "none": {"EX", 3600}} {
		conn := harness.StartNode(t, harness.Options{Memory: true, Flags: smallMemoryFlags("--evict", policy)}).Dial()
		stored := 0
		set := func() error {
			return conn.Do(append([]any{"SET", fmt.Sprint("k", stored), kilobyte()}, ttl...)...).Err()
		}
		for ; set() == nil; stored++ {
			require.Less(t, stored, smallMemory/1000)
		}
		require.ErrorContains(t, set(), "OOM")
		require.Greater(t, stored, smallMemory/1300)
		require.Equal(t, stored, held(conn, "GET", "k", stored))
		conn.Expect("2", "DEL", "k0", "k1")
		require.NoError(t, set())
	}
}

func TestAnyKeyMayBeEvictedOnRequest(t *testing.T) {
	conn := inMemory(t, smallMemoryFlags("--evict", "any")...).Dial()
	conn.Expect("1", "BF.ADD", "filter", "item")
	conn.Each(10_000, func(i int) []any { return []any{"SET", i, kilobyte()} }, nil)
	require.Less(t, conn.Do("DBSIZE").Int(), int64(5000))
	conn.Expect("1", "BF.EXISTS", "filter", "item")
}

// That they also lapse by themselves takes a minute, and is a benchmark.
func TestAbandonedLocksAreBounded(t *testing.T) {
	conn := inMemory(t, smallMemoryFlags()...).Dial()
	baseline := conn.Count("used_memory")
	scenario.SetStale(t, conn, "stale")
	granted := scenario.AbandonLocks(t, conn, 20_000, "10m")
	require.Greater(t, granted, 1000)
	require.InEpsilon(t, smallMemory/4, conn.Count("used_memory"), 0.01)
	conn.Expect("[STALE "+scenario.Row("stale")+" nil]", "GETORLOCK", "stale")

	conn.Expect("1", "DEL", "stale")
	conn.Each(granted, func(i int) []any { return []any{"DEL", fmt.Sprint("abandoned:", i)} }, nil)
	require.Equal(t, baseline, conn.Count("used_memory"))
	scenario.Grant(t, conn, "k")
}
