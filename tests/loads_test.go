package tests

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/corral-cache/corral/docs/examples/loop"
	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

func TestOneLoadServesAll(t *testing.T) {
	everywhere(t, cases{
		"a herd that waits": func(s site) {
			herd := scenario.Herd(s, harness.DialMany(s, 1000, s.addrs...), "k", scenario.Caller{Wait: true}.Fetch)
			require.Equal(s, 1, herd.Loads)
			require.Equal(s, 1000, herd.Requests)
		},
		"a herd that polls": func(s site) {
			require.Equal(s, 1, scenario.Herd(s, harness.DialMany(s, 300, s.addrs...), "k", scenario.Caller{}.Fetch).Loads)
		},
		"a stale hot key":                  func(s site) { scenario.StaleHotKey(s, s.addrs, 300) },
		"a hot key is replaced in time":    replacedInTime,
		"an origin slower than the lock":   slowOrigin,
		"a key that is always invalidated": func(s site) { alwaysInvalidated(s, []any{"INVALIDATE", "k"}) },
		"one probe follows a failure":      oneProbe,
	})
}

func TestNoOldValueIsStored(t *testing.T) {
	everywhere(t, cases{
		"loads that race a DEL":       func(s site) { scenario.RacingDeletes(s, s.addrs, 200) },
		"one key of a batch is gone":  batchWithDeletedKey,
		"a deleted key and no origin": deletedKeyAndNoOrigin,
	})
}

// A stall of the machine can cause a miss, so this may try again. Without early
// refresh no try would pass.
func replacedInTime(s site) {
	const ttl = 400 * time.Millisecond
	conns, tries := harness.DialMany(s, 6, s.addrs...), 0
	harness.Eventually(s, "two expiries without a miss", func() error {
		tries++
		if r := scenario.HotKey(s, conns, fmt.Sprint("k", tries), ttl, 5*ttl/2); r.Misses > 0 || r.Refreshes < 2 {
			return fmt.Errorf("%+v", r)
		}
		return nil
	})
}

// nextLoader asks until it is let in, and returns its token.
func (s site) nextLoader(key, lock string) (token string) {
	conn := s.dial()
	harness.Eventually(s, "the lock", func() error {
		reply := conn.Do("GETORLOCK", key, "LOCK", lock)
		if len(reply.Items) == 0 || reply.Items[2].Null {
			return fmt.Errorf("got %v", reply)
		}
		token = reply.Items[2].Text
		return nil
	})
	return token
}

func slowOrigin(s site) {
	first, second, third := s.nextLoader("k", "100ms"), s.nextLoader("k", "100ms"), s.nextLoader("k", "10m")
	waiters := s.park(10, "k")
	s.conn.Expect("1", "FILL", "k", first, "first", "1h")
	s.answered(waiters, "[HIT first nil]")
	s.conn.Expect("1", "FILL", "k", third, "third", "1h")
	s.conn.Expect("0", "FILL", "k", second, "second", "1h")
	s.conn.Expect("third", "GET", "k")
}

func alwaysInvalidated(s site, invalidation []any, fillOptions ...any) {
	const loads = 5
	origin := &scenario.Origin{Delay: 10 * time.Millisecond}
	var ended atomic.Int64
	invalidate := func(conn *harness.Conn) error {
		_, err := conn.Call(invalidation...)
		return err
	}
	read := func(conn *harness.Conn) error {
		held := ended.Load() > 0
		reply, err := conn.Call("GETORLOCK", "k", "LOCK", "10m")
		switch {
		case err != nil:
			return err
		case held && reply.Items[1].Text != scenario.Row("k"):
			return fmt.Errorf("got %v after the first load", reply)
		case !reply.Items[2].Null:
			value, _ := origin.Load("k")
			_, err = conn.Call(append([]any{"FILL", "k", reply.Items[2].Text, value, "1h", "STALE", "1h"}, fillOptions...)...)
			ended.Add(1)
		}
		return err
	}
	deadline := time.Now().Add(harness.Patience)
	scenario.Together(s, harness.DialMany(s, 101, s.addrs...), func(i int, conn *harness.Conn) (err error) {
		act, pause := read, 10*time.Millisecond
		if i == 0 {
			act, pause = invalidate, time.Millisecond
		}
		for ; err == nil && ended.Load() < loads && time.Now().Before(deadline); time.Sleep(pause) {
			err = act(conn)
		}
		return err
	})
	require.GreaterOrEqual(s, len(origin.Calls()), loads)
	require.Equal(s, 1, origin.Peak(), "loads at once")
}

func oneProbe(s site) {
	token, waiters := s.lock("failing"), s.park(100, "failing")
	failed := time.Now()
	s.conn.Expect("1", "UNLOCK", "failing", token, "FAILED", "down")
	s.answered(waiters, "-ORIGINDOWN down")

	origin := &scenario.Origin{Delay: 20 * time.Millisecond}
	scenario.Together(s, waiters, func(_ int, conn *harness.Conn) error {
		for ; ; time.Sleep(20 * time.Millisecond) {
			_, err := scenario.Fetch(scenario.Caller{Wait: true}.Fetch).Served(conn, "failing", origin)
			if !scenario.IsOriginDown(err) || time.Since(failed) > harness.Patience {
				return err
			}
		}
	})
	require.Len(s, origin.Calls(), 1)
	require.GreaterOrEqual(s, origin.Calls()[0].Start.Sub(failed), 99*time.Millisecond)
}

func batchWithDeletedKey(s site) {
	keys := []string{"a", "b", "c"}
	for _, key := range keys {
		s.conn.Queue("FILL", key, s.lock(key), key, "1h")
	}
	s.dial().Expect("0", "DEL", "b")
	s.conn.Send("MGET", "a", "b", "c")
	s.replies(s.conn, "1", "0", "1", "[a nil c]")
}

func deletedKeyAndNoOrigin(s site) {
	scenario.SetStale(s, s.conn, "k")
	s.conn.Expect("1", "DEL", "k")
	origin := &scenario.Origin{Fails: func(string) bool { return true }}
	for _, conn := range harness.DialMany(s, 3, s.addrs...) {
		outcome, err := scenario.Caller{}.Fetch(conn, "k", origin)
		require.True(s, scenario.IsOriginDown(err), "got %+v, %v", outcome, err)
		conn.Expect("nil", "GET", "k")
	}
}

func TestASmallPoolOutlivesADeadHolder(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t, harness.Options{Memory: true})
	pool := redis.NewClient(&redis.Options{Addr: node.Addr, PoolSize: 4})
	t.Cleanup(func() { pool.Close() })
	admin := node.Dial()
	admin.Expect("OK", "SET", "other", "v")
	token := scenario.Grant(t, admin, "k", "LOCK", "10m")

	origin := &scenario.Origin{Delay: 20 * time.Millisecond}
	var callers errgroup.Group
	for range 1000 {
		callers.Go(func() error {
			_, err := loop.Fetch(t.Context(), pool, "k", time.Hour, func(context.Context) (string, error) { return origin.Load("k") })
			return err
		})
	}
	for range 3 {
		require.Equal(t, "v", pool.Get(t.Context(), "other").Val())
	}
	require.Empty(t, origin.Calls())
	admin.Expect("1", "EXTENDLOCK", "k", token, "100ms") // and is not heard of again
	require.NoError(t, callers.Wait())
	require.Len(t, origin.Calls(), 1, "loads besides the dead holder's")
	require.Zero(t, pool.PoolStats().Timeouts)
}
