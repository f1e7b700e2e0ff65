package client_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/redcon"

	"github.com/corral-cache/corral/client"
	"github.com/corral-cache/corral/tests/harness"
)

func impatient(addr string) *redis.Client {
	return redis.NewClient(&redis.Options{Addr: addr, MaxRetries: -1, DialerRetries: 1})
}

func TestADeadCacheIsNotADeadDatabase(t *testing.T) {
	t.Parallel()
	node := harness.NewNode(t, harness.Options{Memory: true})
	c, g := connect(t, impatient(node.Addr), client.Options{MaxFallbacks: 3}), newGate()
	var outcomes []func() string
	for i := range 200 {
		outcomes = append(outcomes, begin(t.Context(), c, fmt.Sprint(i%20), g.then("v", nil)))
	}
	g.await(t, 3)
	assert.Never(t, func() bool { return g.entered.Load() > 3 }, 300*time.Millisecond, 10*time.Millisecond)
	g.open()
	for _, outcome := range outcomes {
		assert.Equal(t, "v", outcome())
	}
	assert.LessOrEqual(t, g.entered.Load(), int64(20+3), "callers of one key still share a load")

	var origin table
	got, err := c.FetchMany(t.Context(), []string{"a", "gone"}, time.Hour, origin.load)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"a": "new"}, got)
	assert.Error(t, c.Invalidate(t.Context(), "a"), "a lost invalidation is never hidden")

	node.Restart()
	conn := node.Dial()
	awaitEqual(t, "the cache to be used again", "v", func() string {
		expectFetch(t, c, "k", returns("v", nil), "v")
		return conn.Do("GET", "k").Text
	})
}

func TestAFailingOriginIsLeftAloneWhileTheCacheIsDead(t *testing.T) {
	t.Parallel()
	c := connect(t, impatient(harness.FreeAddr(t)), client.Options{})
	for range 10 {
		_, err := c.Fetch(t.Context(), "k", time.Hour, returns("", client.ErrNotFound))
		require.ErrorIs(t, err, client.ErrNotFound, "a missing row is no failure")
	}
	for range 5 {
		_, err := c.Fetch(t.Context(), "k", time.Hour, returns("", errOrigin))
		require.ErrorIs(t, err, errOrigin)
	}
	awaitEqual(t, "the breaker to refuse", true, func() bool {
		_, err := c.Fetch(t.Context(), "k", time.Hour, returns("", errOrigin))
		return assert.Error(t, err) && errors.Is(err, client.ErrOriginDown)
	})
	awaitEqual(t, "a probe", "v", func() string { return begin(t.Context(), c, "k", returns("v", nil))() })
}

func TestAFrozenServerCountsAsUnreachable(t *testing.T) {
	node, _ := startNode(t)
	rdb := redis.NewClient(&redis.Options{Addr: node.Addr, ReadTimeout: time.Hour})
	c := connect(t, rdb, client.Options{ReplyTimeout: 100 * time.Millisecond})
	node.Freeze()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	assert.Equal(t, "v", begin(ctx, c, "k", returns("v", nil))())
}

func TestALoadingServerCountsAsUnreachable(t *testing.T) {
	t.Parallel()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer ln.Close()
	go func() {
		_ = redcon.Serve(ln, func(conn redcon.Conn, _ redcon.Command) {
			conn.WriteError("LOADING Redis is loading the dataset in memory")
		}, nil, nil)
	}()
	c := connect(t, impatient(ln.Addr().String()), client.Options{})
	assert.Equal(t, "v", begin(t.Context(), c, "k", returns("v", nil))())
}

func TestAWrongPasswordIsNotHiddenByTheFallback(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t, harness.Options{Memory: true, Password: "right"})
	for password, want := range map[string]string{"": "NOAUTH", "wrong": "WRONGPASS"} {
		c := connect(t, redis.NewClient(&redis.Options{Addr: node.Addr, Password: password}), client.Options{})
		_, err := c.Fetch(t.Context(), "k", time.Hour, never(t))
		assert.ErrorContains(t, err, want)
		// A pipeline that fails in its handshake reads no reply, yet each command must have the error.
		assert.ErrorContains(t, c.Delete(t.Context(), "a", "b"), want)
	}
}
