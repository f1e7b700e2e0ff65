package tests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// A writer makes the commands that store a kilobyte under a key.
type writer func(key string) [][]any

func asCopy(key string) [][]any     { return [][]any{{"SETLOGICAL", key, kilobyte(), "1h"}} }
func asExpiring(key string) [][]any { return [][]any{{"SETEX", key, 3600, kilobyte()}} }
func asLasting(key string) [][]any  { return [][]any{{"SET", key, kilobyte()}} }
func withNX(key string) [][]any     { return [][]any{{"SET", key, kilobyte(), "NX", "EX", 60}} }
func asHash(key string) [][]any {
	return [][]any{{"HSET", key, "data", kilobyte()}, {"EXPIRE", key, 3600}}
}

// write stores n keys, and returns how many of the commands were refused.
func (w writer) write(conn *harness.Conn, prefix string, n int) (refused int) {
	const batch = 50
	for start := 0; start < n; start += batch {
		var sent int
		for i := start; i < min(start+batch, n); i++ {
			for _, command := range w(fmt.Sprint(prefix, i)) {
				conn.Queue(command...)
				sent++
			}
		}
		_ = conn.Flush() // a failure shows in the replies
		for range sent {
			if conn.Next().Err() != nil {
				refused++
			}
		}
	}
	return refused
}

func withPolicy(t *testing.T, policy string) *harness.Conn {
	return harness.StartNode(t, harness.Options{Memory: true, Flags: smallMemoryFlags("--evict", policy)}).Dial()
}

// flood is several times as many keys as smallMemory holds.
const flood = 6000

func TestIdleSessionsOutlastCopies(t *testing.T) {
	t.Parallel()
	const sessions = 500
	for policy, reported := range map[string]string{"cache": "noeviction", "ttl": "volatile-lfu", "any": "allkeys-lfu"} {
		conn := withPolicy(t, policy)
		conn.Expect("[maxmemory-policy "+reported+"]", "CONFIG", "GET", "maxmemory-policy")
		writer(asExpiring).write(conn, "session:", sessions)
		for round := range flood / 200 {
			prefix := fmt.Sprint("copy:", round, ":")
			require.Zero(t, writer(asCopy).write(conn, prefix, 200))
			held(conn, "GET", prefix, 200)
		}
		require.Equal(t, sessions, held(conn, "EXISTS", "session:", sessions), policy)
	}
}

func TestEachPolicyTakesItsKeysInOrder(t *testing.T) {
	t.Parallel()
	const each = 300
	left := func(conn *harness.Conn) (counts []int) {
		for _, prefix := range []string{"copy:", "expiring:", "lasting:", "never:"} {
			counts = append(counts, held(conn, "EXISTS", prefix, each))
		}
		return counts
	}
	for policy, want := range map[string][]int{
		"none":  {each, each, each, each},
		"cache": {0, each, each, each},
		"ttl":   {0, 0, each, each},
		"any":   {0, 0, 0, each},
	} {
		conn := withPolicy(t, policy)
		conn.Expect("OK", "GUARD.SET", "never:", "EVICT", "NEVER")
		conn.Expect("OK", "GUARD.SET", "flood:", "EVICT", "NEVER")
		for prefix, w := range map[string]writer{"copy:": asCopy, "expiring:": asExpiring, "lasting:": asLasting, "never:": asCopy} {
			w.write(conn, prefix, each)
		}
		for round := range 40 {
			writer(asLasting).write(conn, fmt.Sprint("flood:", round, ":"), 50)
			counts := left(conn)
			require.True(t, counts[0] == 0 || counts[1] == each, "%s took a key with a ttl before a copy: %v", policy, counts)
			require.True(t, counts[1] == 0 || counts[2] == each, "%s took a key without a ttl too early: %v", policy, counts)
		}
		require.Equal(t, want, left(conn), policy)
	}
}

func TestEvictFirstMakesACacheOfAnyType(t *testing.T) {
	const kept = 200
	conn := inMemory(t, smallMemoryFlags()...).Dial()
	writer(asExpiring).write(conn, "app:session:", kept)
	writer(asLasting).write(conn, "app:setting:", kept)
	require.Positive(t, writer(withNX).write(conn, "app:early:", flood))

	// A guard applies to the keys that are there already.
	conn.Expect("OK", "GUARD.SET", "app:session:", "EVICT", "NEVER")
	conn.Expect("OK", "GUARD.SET", "app:", "EVICT", "FIRST")
	require.ErrorContains(t, conn.Do("GUARD.SET", "a", "EVICT", "SOON").Err(), "neither FIRST nor NEVER")
	conn.Expect("OK", "GUARD.SET", "app:hash:", "MAXLOADS", 5)
	require.Contains(t, conn.Do("GUARD.LIST").String(), "GUARD.SET app: EVICT FIRST")
	require.Zero(t, writer(withNX).write(conn, "app:page:", flood))
	require.Zero(t, writer(asHash).write(conn, "app:hash:", flood))
	require.Equal(t, kept, held(conn, "EXISTS", "app:session:", kept))
	require.Equal(t, kept, held(conn, "EXISTS", "app:setting:", kept))

	conn.Expect("1", "GUARD.DEL", "app:")
	require.Positive(t, writer(asLasting).write(conn, "other:", 10))
}

func TestALockOutlivesEviction(t *testing.T) {
	t.Parallel()
	for _, policy := range []string{"cache", "ttl", "any"} {
		conn := withPolicy(t, policy)
		conn.Expect("OK", "GUARD.SET", "app:", "EVICT", "FIRST")
		for i, w := range []writer{asCopy, withNX, asHash, asExpiring, asLasting} {
			conn.Expect("OK", "FLUSHALL")
			conn.Expect("OK", "SET", "lock", "mine", "NX", "PX", 30_000)
			conn.Expect("OK", "SET", "app:lock", "mine", "NX", "PX", 30_000)
			w.write(conn, []string{"app:", "app:", "app:", "", ""}[i], flood)
			conn.Expect("[mine mine]", "MGET", "lock", "app:lock")
		}
		require.Greater(t, conn.Count("evicted_keys"), int64(flood))
	}
}

func TestShortValuesWithNXAreStillEvicted(t *testing.T) {
	conn := inMemory(t, smallMemoryFlags()...).Dial()
	conn.Expect("OK", "GUARD.SET", "", "EVICT", "FIRST")
	conn.Each(40_000, func(i int) []any { return []any{"SET", i, strings.Repeat("v", 100), "NX", "EX", 60} }, nil)
	require.Positive(t, conn.Count("evicted_keys"))
}

func TestAFullMemoryIsExplained(t *testing.T) {
	const warning = "filling with keys that cannot be evicted"
	node := inMemory(t, smallMemoryFlags()...)
	conn := node.Dial()
	writer(asExpiring).write(conn, "session:", 1400)
	writer(asCopy).write(conn, "copy:", flood)
	require.NotContains(t, conn.Do("DIAGNOSE").Text, warning)

	require.Zero(t, writer(asExpiring).write(conn, "more:", 300))
	require.Contains(t, conn.Do("DIAGNOSE").Text, warning)
	node.WaitLog("WARN.*" + warning + ".*EVICT FIRST")

	require.Positive(t, writer(asExpiring).write(conn, "last:", 500))
	err := conn.Do("SETEX", "k", 60, kilobyte()+kilobyte()).Err()
	require.ErrorContains(t, err, "OOM command not allowed when used memory > 'maxmemory'.")
	require.ErrorContains(t, err, "CONFIG SET maxmemory-policy volatile-lfu")
	conn.Expect("OK", "CONFIG", "SET", "maxmemory-policy", "volatile-lfu")
	require.Zero(t, writer(asExpiring).write(conn, "last:", 500))
}

func TestConfigSetTakesRedisNamesAndUnits(t *testing.T) {
	conn := inMemory(t, smallMemoryFlags()...).Dial()
	for _, c := range [][3]string{
		{"maxmemory", "3mb", "3145728"},
		{"maxmemory", "3M", "3000000"},
		{"maxmemory", "4MiB", "4194304"},
		{"maxmemory", "default", fmt.Sprint(smallMemory)},
		{"maxmemory-policy", "allkeys-lru", "allkeys-lfu"},
		{"maxmemory-policy", "volatile-ttl", "volatile-lfu"},
		{"maxmemory-policy", "noeviction", "noeviction"},
		{"maxmemory-policy", "any", "allkeys-lfu"},
		{"maxmemory-policy", "default", "noeviction"},
	} {
		conn.Expect("OK", "CONFIG", "SET", c[0], c[1])
		conn.Expect("["+c[0]+" "+c[2]+"]", "CONFIG", "GET", c[0])
	}
	require.ErrorContains(t, conn.Do("CONFIG", "SET", "maxmemory-policy", "lru").Err(), "volatile-lfu or allkeys-lfu")
	require.ErrorContains(t, conn.Do("CONFIG", "SET", "maxmemory", "4").Err(), "at least 1mb")
	require.ErrorContains(t, conn.Do("CONFIG", "SET", "maxmemory", "900000gb").Err(), "the smallest member can hold")

	conn.Expect("OK", "CONFIG", "SET", "maxmemory", 0)
	require.Greater(t, conn.Count("maxmemory"), int64(16*smallMemory))
	require.Zero(t, writer(asLasting).write(conn, "k", flood))
	require.ErrorContains(t, conn.Do("CONFIG", "SET", "maxmemory", "default").Err(), "under half of the data")
}
