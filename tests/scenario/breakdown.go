package scenario

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// originDelay is the query time of a slow origin.
const originDelay = 200 * time.Millisecond

// A HerdResult says what a herd cost.
type HerdResult struct {
	Loads, Requests int
	// Delays has, for each caller, the time from the origin's answer to its own.
	Delays []time.Duration
}

// Herd has every connection fetch one missing key at once. All must get its value.
func Herd(t harness.T, conns []*harness.Conn, key string, fetch Fetch) HerdResult {
	t.Helper()
	origin := &Origin{Delay: originDelay}
	var requests atomic.Int64
	served := make([]time.Time, len(conns))
	Together(t, conns, func(i int, conn *harness.Conn) error {
		outcome, err := fetch.Served(conn, key, origin)
		served[i] = time.Now()
		requests.Add(int64(outcome.Requests))
		return err
	})
	calls := origin.Calls()
	require.NotEmpty(t, calls, "%s was not missing", key)
	result := HerdResult{Loads: len(calls), Requests: int(requests.Load())}
	for _, at := range served {
		result.Delays = append(result.Delays, at.Sub(calls[0].End))
	}
	return result
}

// StaleHotKey has readers, all willing to wait, ask for a key that is logically
// expired. One is told to refresh it. Nobody fills it, so nobody can have waited.
func StaleHotKey(t harness.T, addrs []string, readers int) {
	t.Helper()
	const key = "stale-hot"
	conns := harness.DialMany(t, readers, addrs...)
	SetStale(t, conns[0], key)
	for _, conn := range conns {
		conn.Send("GETORLOCK", key, "LOCK", "10m", "WAIT", "60s")
	}
	require.Equal(t, map[string]int{
		"[REFRESH " + Row(key) + " token]": 1,
		"[STALE " + Row(key) + " nil]":     readers - 1,
	}, Tally(conns))
}

// A HotKeyResult counts what the readers of a hot key saw.
type HotKeyResult struct{ Reads, Refreshes, Misses int }

// HotKey reads a key that has a short ttl and no stale window, for a time. Only
// early refresh can keep it from missing.
func HotKey(t harness.T, conns []*harness.Conn, key string, ttl, duration time.Duration) HotKeyResult {
	t.Helper()
	origin, fetch := &Origin{Delay: ttl / 20}, Fetch(Caller{TTL: ttl}.Fetch)
	_, err := fetch.Served(conns[0], key, origin)
	require.NoError(t, err)

	var reads, misses atomic.Int64
	end := time.Now().Add(duration)
	Together(t, conns, func(_ int, conn *harness.Conn) error {
		for ; time.Now().Before(end); time.Sleep(ttl / 50) {
			outcome, err := fetch.Served(conn, key, origin)
			// A refresh that outlasts the value loses its lock, and the next reader's load may overtake it.
			overtaken := outcome.Status == "REFRESH" && errors.Is(err, errRefused)
			if err != nil && !overtaken {
				return err
			}
			reads.Add(1)
			if overtaken || outcome.Status == "LOAD" || outcome.Requests > 1 {
				misses.Add(1)
			}
		}
		return nil
	})
	return HotKeyResult{Reads: int(reads.Load()), Refreshes: len(origin.Calls()) - 1, Misses: int(misses.Load())}
}

// RacingDeletes runs loads during which the row changes and a writer deletes the
// key. Every late fill must be refused.
func RacingDeletes(t harness.T, addrs []string, loads int) {
	t.Helper()
	loaders, writer := harness.DialMany(t, loads, addrs...), harness.Dial(t, addrs[len(addrs)-1])
	key := func(i int) string { return fmt.Sprint("raced:", i) }
	tokens := make([]string, loads)
	for i, loader := range loaders {
		tokens[i] = Grant(t, loader, key(i), "LOCK", "10m")
	}
	writer.Each(loads, func(i int) []any { return []any{"DEL", key(i)} }, nil)
	for i, loader := range loaders {
		loader.Expect("0", "FILL", key(i), tokens[i], "the old row", "1h")
		writer.Expect("nil", "GET", key(i))
	}
}

// plainFetch is an application that knows only GET and SET.
func plainFetch(ttl time.Duration) Fetch {
	return func(conn *harness.Conn, key string, origin *Origin) (Outcome, error) {
		reply, err := conn.Call("GET", key)
		if err != nil || !reply.Null {
			return Outcome{Value: reply.Text}, err
		}
		value, _ := origin.Load(key)
		_, err = conn.Call("SET", key, value, "PX", ttl.Milliseconds())
		return Outcome{Value: value}, err
	}
}

// PlainReaders is an application that knows only GET and SET, under an AUTO guard.
// Its readers read one key until it has been reloaded some number of times, and
// there must be one reload for each expiry. It returns the number of reads.
func PlainReaders(t harness.T, addrs []string, readers, expiries int, ttl time.Duration) int {
	t.Helper()
	const key = "auto:hot"
	conns, origin := harness.DialMany(t, readers, addrs...), &Origin{Delay: ttl / 5}
	conns[0].Expect("OK", "GUARD.SET", "auto:", "AUTO", "HOLD", "10s")
	fetch := plainFetch(ttl)
	conns[0].Expect("OK", "SET", key, Row(key), "PX", ttl.Milliseconds())

	var reads atomic.Int64
	deadline := time.Now().Add(time.Duration(expiries)*ttl + harness.Patience)
	Together(t, conns, func(_ int, conn *harness.Conn) (err error) {
		for ; err == nil && len(origin.Calls()) < expiries && time.Now().Before(deadline); time.Sleep(ttl / 20) {
			_, err = fetch.Served(conn, key, origin)
			reads.Add(1)
		}
		return err
	})
	calls := origin.Calls()
	require.GreaterOrEqual(t, len(calls), expiries, "the key must be reloaded")
	for i := 1; i < len(calls); i++ {
		require.Greater(t, calls[i].Start.Sub(calls[i-1].End), ttl-2*time.Millisecond, "between reloads")
	}
	return int(reads.Load())
}
