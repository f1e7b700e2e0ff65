package client_test

import (
	"bytes"
	"context"
	"fmt"
	"go/build"
	"io"
	"net"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/client"
	"github.com/corral-cache/corral/tests/harness"
)

func TestCallersShareOneLoadAndFewCommands(t *testing.T) {
	node, _ := startNode(t)
	rdb := node.Client()
	asks := countAsks(rdb)
	c, g := connect(t, rdb, client.Options{}), newGate()
	var outcomes []func() string
	for range 100 {
		outcomes = append(outcomes, begin(t.Context(), c, "k", g.then("v", nil)))
	}
	g.open()
	for _, outcome := range outcomes {
		assert.Equal(t, "v", outcome())
	}
	assert.EqualValues(t, 1, g.entered.Load())
	assert.EqualValues(t, 1, asks.Load())
}

func TestOptionsReachTheFill(t *testing.T) {
	node, conn := startNode(t)
	c := connect(t, node.Client(), client.Options{})
	expectFetch(t, c, "stale", returns("v", nil), "v", client.StaleFor(2*time.Hour))
	assert.InDelta(t, 3*3600, conn.Do("TTL", "stale").Int(), 60)
	expectFetch(t, c, "jitter", returns("v", nil), "v", client.Jitter(1000*24*time.Hour))
	assert.Greater(t, conn.Do("TTL", "jitter").Int(), int64(3600))

}

func TestAnAbsentMarkerDoesNotOutlastTheTTL(t *testing.T) {
	node, conn := startNode(t)
	c := connect(t, node.Client(), client.Options{})
	began := time.Now()
	_, err := c.Fetch(t.Context(), "k", 50*time.Millisecond, returns("", fmt.Errorf("row 7: %w", client.ErrNotFound)))
	assert.Equal(t, client.ErrNotFound, err)
	awaitEqual(t, "the marker to end", "MISS", func() string { return conn.Do("PEEK", "k").Items[0].Text })
	assert.Less(t, time.Since(began), 50*time.Second, "the server's default is 60 s")
}

func TestBadArgumentsAreNamed(t *testing.T) {
	rdb := redis.NewClient(&redis.Options{Addr: harness.FreeAddr(t)})
	c := connect(t, rdb, client.Options{})
	_, err := c.Fetch(t.Context(), "k", 60, never(t))
	assert.ErrorContains(t, err, "ttl is 60ns")
	_, err = c.FetchMany(t.Context(), []string{"k"}, time.Hour, nil, client.StaleFor(-time.Second))
	assert.ErrorContains(t, err, "StaleFor is -1s")
	_, err = client.New(rdb, client.Options{LockTime: 2 * time.Hour})
	assert.ErrorContains(t, err, "LockTime is 2h")
	_, err = client.New(rdb, client.Options{MaxFallbacks: -1})
	assert.ErrorContains(t, err, "MaxFallbacks")
}

func TestARefusedFillIsOnlyForThoseWhoCameBeforeTheLoad(t *testing.T) {
	for _, old := range []error{nil, client.ErrNotFound} {
		t.Run(fmt.Sprint(old), func(t *testing.T) {
			node, conn := startNode(t)
			c, g := connect(t, node.Client(), client.Options{}), newGate()
			early := begin(t.Context(), c, "k", g.then("old", old))
			g.await(t, 1)
			conn.Do("DEL", "k") // by another process, so this one cannot know
			late := begin(t.Context(), c, "k", returns("new", nil))
			g.open()
			assert.Contains(t, []string{"old", "error: corral: not found"}, early())
			assert.Equal(t, "new", late())
			conn.Expect("new", "GET", "k")
		})
	}
}

func TestAHitOnItsWayIsNotForThoseWhoCameLater(t *testing.T) {
	node, conn := startNode(t)
	conn.Do("SET", "k", "old")
	rdb, g := node.Client(), newGate()
	rdb.AddHook(tap(func(cmd redis.Cmder) {
		if cmd.Name() == "getorlock" {
			_, _ = g.then("", nil)(t.Context())
		}
	}))
	c := connect(t, rdb, client.Options{})
	early := begin(t.Context(), c, "k", never(t))
	g.await(t, 1)
	require.NoError(t, c.Delete(t.Context(), "k"))
	late := begin(t.Context(), c, "k", returns("new", nil))
	g.open()
	assert.Equal(t, "old", early())
	assert.Equal(t, "new", late())
}

func TestOneCallersCancellationFailsNobodyElse(t *testing.T) {
	node, _ := startNode(t)
	c, g := connect(t, node.Client(), client.Options{}), newGate()
	type name struct{}
	ctx, cancel := context.WithCancel(context.WithValue(t.Context(), name{}, "the loader's value"))
	loader := begin(ctx, c, "k", func(ctx context.Context) (string, error) {
		return g.then(ctx.Value(name{}).(string), nil)(ctx)
	})
	g.await(t, 1)
	other := begin(t.Context(), c, "k", never(t))
	cancel()
	assert.Equal(t, "error: context canceled", loader())
	g.open()
	assert.Equal(t, "the loader's value", other())
}

func TestFailedLoadsAreReported(t *testing.T) {
	deaf := make(chan struct{})
	t.Cleanup(func() { close(deaf) })
	for cause, fail := range map[string]func() error{
		"on fire":             func() error { return errOrigin },
		"panicked: boom":      func() error { panic("boom") },
		"ended its goroutine": func() error { runtime.Goexit(); return nil },
		"took over 1s":        func() error { <-deaf; return nil },
	} {
		t.Run(cause, func(t *testing.T) {
			node, _ := startNode(t)
			rdb, reports := node.Client(), make(chan string, 1)
			rdb.AddHook(tap(func(cmd redis.Cmder) {
				if cmd.Name() == "unlock" {
					reports <- fmt.Sprint(cmd.Args()[3:], cmd.(*redis.Cmd).Val())
				}
			}))
			c := connect(t, rdb, client.Options{LoadTimeout: time.Second})
			_, err := c.Fetch(t.Context(), "k", time.Hour, func(context.Context) (string, error) { return "", fail() })
			require.ErrorContains(t, err, cause)
			assert.Regexp(t, `^\[FAILED (\*errors.errorString|context.deadlineExceededError)\] 1$`, <-reports)
		})
	}
}

func TestAnotherProcesssFailureIsOriginDown(t *testing.T) {
	node, conn := startNode(t)
	c := connect(t, node.Client(), client.Options{})
	harness.Eventually(t, "a Fetch within the back-off", func() error {
		if granted, err := conn.Call("GETORLOCK", "k"); err == nil {
			conn.Do("UNLOCK", "k", granted.Items[2].Text, "FAILED", "disk full")
		}
		_, err := c.Fetch(t.Context(), "k", time.Hour, returns("", errOrigin))
		if err == errOrigin { //nolint:errorlint // the load's own error, unwrapped
			return err
		}
		assert.ErrorIs(t, err, client.ErrOriginDown)
		assert.Regexp(t, "disk full|errorString", err)
		return nil
	})
}

func TestALongLoadKeepsItsLock(t *testing.T) {
	node, conn := startNode(t)
	const lock = 3 * time.Second
	c, g := connect(t, node.Client(), client.Options{LockTime: lock}), newGate()
	outcome := begin(t.Context(), c, "k", g.then("v", nil))
	g.await(t, 1)
	conn.Expect("[RETRY nil nil]", "GETORLOCK", "k", "WAIT", lock*4/3)
	assert.Equal(t, "LOADING", conn.Do("PEEK", "k").Items[0].Text)
	g.open()
	assert.Equal(t, "v", outcome())
}

func TestStaleValuesAreRefreshedInTheBackground(t *testing.T) {
	node, conn := startNode(t)
	c, g := connect(t, node.Client(), client.Options{MaxRefreshes: 2}), newGate()
	keys := []string{"a", "b", "c"}
	for _, key := range keys {
		conn.Do("SETLOGICAL", key, "old", "1h")
	}
	require.NoError(t, c.Invalidate(t.Context(), keys...))
	for i, key := range keys {
		expectFetch(t, c, key, g.then("new", nil), "old")
		g.await(t, int64(min(i+1, 2)))
	}
	expectFetch(t, c, "a", never(t), "old")
	expectFetch(t, c, "c", returns("fresh", nil), "fresh", client.Fresh()) // its lock was given back
	g.open()
	expectFetch(t, c, "a", never(t), "new", client.Fresh())
	assert.EqualValues(t, 2, g.entered.Load())
}

func TestWaitsLeaveThePoolFree(t *testing.T) {
	node, conn := startNode(t)
	c := connect(t, redis.NewClient(&redis.Options{Addr: node.Addr, PoolSize: 1}), client.Options{})
	var tokens []string
	var outcomes []func() string
	for key := range 30 { // more than can park
		tokens = append(tokens, conn.Do("GETORLOCK", key, "LOCK", "1h").Items[2].Text)
		outcomes = append(outcomes, begin(t.Context(), c, fmt.Sprint(key), never(t)))
	}
	node.WaitInfo("blocked_clients", 8)
	expectFetch(t, c, "other", returns("v", nil), "v")
	for key, token := range tokens {
		conn.Expect("1", "FILL", key, token, "theirs", "1h")
	}
	for _, outcome := range outcomes {
		assert.Equal(t, "theirs", outcome())
	}
}

// lossy loses the first reply that grants a load.
type lossy struct {
	net.Conn
	lost *atomic.Bool
}

func (c lossy) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if bytes.Contains(p[:n], []byte("LOAD\r\n")) && !c.lost.Swap(true) {
		c.Close()
		return 0, io.EOF
	}
	return n, err
}

func TestAResentQuestionDoesNotWaitForItself(t *testing.T) {
	node, _ := startNode(t)
	var lost atomic.Bool
	rdb := redis.NewClient(&redis.Options{Dialer: func(context.Context, string, string) (net.Conn, error) {
		conn, err := net.Dial("tcp", node.Addr)
		return lossy{conn, &lost}, err
	}})
	ctx, cancel := context.WithTimeout(t.Context(), harness.Patience)
	defer cancel()
	c := connect(t, rdb, client.Options{LockTime: time.Hour})
	assert.Equal(t, "v", begin(ctx, c, "k", returns("v", nil))())
	assert.True(t, lost.Load())
}

func TestAnnounceShowsANewRow(t *testing.T) {
	node, conn := startNode(t)
	conn.Do("BF.MADD", "ids", "1", "2")
	conn.Expect("OK", "GUARD.SET", "p:", "FILTER", "ids")
	c := connect(t, node.Client(), client.Options{})
	for id, load := range map[string]loader{"2": returns("", client.ErrNotFound), "3": never(t)} {
		_, err := c.Fetch(t.Context(), "p:"+id, time.Hour, load)
		require.ErrorIs(t, err, client.ErrNotFound)
		require.NoError(t, c.Announce(t.Context(), "p:"+id, "ids", id))
		expectFetch(t, c, "p:"+id, returns("new", nil), "new")
	}
	assert.ErrorContains(t, c.Announce(t.Context(), "p:4", "p:2", "4"), `BF.ADD "p:2": WRONGTYPE`)
}

func TestAValueThatCannotBeStoredIsReturnedAndHoldsNoLock(t *testing.T) {
	node, conn := startNode(t)
	// With go-redis's usual resends: the UNLOCK may meet the connection that the server is closing.
	c := connect(t, redis.NewClient(&redis.Options{Addr: node.Addr}), client.Options{LockTime: time.Hour})
	const size = 33 << 20
	value, err := c.Fetch(t.Context(), "k", time.Hour, returns(strings.Repeat("v", size), nil))
	require.NoError(t, err)
	assert.Equal(t, size, len(value))
	awaitEqual(t, "the lock to end", "MISS", func() string { return conn.Do("PEEK", "k").Items[0].Text })
}

func TestCloseGivesLocksBack(t *testing.T) {
	node, conn := startNode(t)
	c, g := connect(t, node.Client(), client.Options{}), newGate()
	conn.Do("GETORLOCK", "theirs", "LOCK", "1h")
	loading, parked := begin(t.Context(), c, "k", g.then("v", nil)), begin(t.Context(), c, "theirs", never(t))
	g.await(t, 1)
	require.NoError(t, c.Close())
	assert.Equal(t, "error: "+client.ErrClosed.Error(), loading())
	assert.Equal(t, "error: "+client.ErrClosed.Error(), parked())
	assert.Equal(t, "LOAD", conn.Do("GETORLOCK", "k").Items[0].Text)

	_, err := c.Fetch(t.Context(), "k", time.Hour, never(t))
	assert.ErrorIs(t, err, client.ErrClosed)
	_, err = c.FetchMany(t.Context(), []string{"k"}, time.Hour, nil)
	assert.ErrorIs(t, err, client.ErrClosed)
	assert.ErrorIs(t, c.Delete(t.Context(), "k"), client.ErrClosed)
}

// Whatever the interleaving, a Fetch that begins after a Delete has ended never
// returns what the row held before.
func TestNobodyReadsBehindAFinishedDelete(t *testing.T) {
	node, _ := startNode(t)
	clients := []*client.Client{connect(t, node.Client(), client.Options{}), connect(t, node.Client(), client.Options{})}
	var row, deleted atomic.Int64
	const versions = 300
	var wg sync.WaitGroup
	for i := range 16 {
		wg.Go(func() {
			for floor := int64(0); floor < versions; floor = deleted.Load() {
				got, err := client.JSON[int64](clients[i%2]).Fetch(t.Context(), "k", time.Hour, func(context.Context) (int64, error) {
					defer time.Sleep(time.Duration(i) * 50 * time.Microsecond)
					return row.Load(), nil
				})
				if !assert.NoError(t, err) || !assert.GreaterOrEqual(t, got, floor) {
					return
				}
			}
		})
	}
	for version := range int64(versions) {
		row.Store(version + 1)
		assert.NoError(t, clients[0].Delete(t.Context(), "k"))
		deleted.Store(version + 1)
		time.Sleep(time.Duration(version%10) * 100 * time.Microsecond)
	}
	wg.Wait()
}

func TestTypedValuesAreTheCallersOwn(t *testing.T) {
	node, _ := startNode(t)
	lists := client.JSON[[]int](connect(t, node.Client(), client.Options{}))
	load := func(context.Context) ([]int, error) { return []int{1, 2}, nil }
	for range 2 {
		list, err := lists.Fetch(t.Context(), "k", time.Hour, load)
		require.NoError(t, err)
		require.Equal(t, []int{1, 2}, list)
		list[0] = 99
	}
}

func TestImportsNothingOfTheServer(t *testing.T) {
	for _, dir := range []string{".", "internal/local"} {
		pkg, err := build.ImportDir(dir, 0)
		require.NoError(t, err)
		for _, path := range pkg.Imports {
			assert.NotRegexp(t, "corral-cache/corral/([^c]|c[^l])", path)
		}
	}
}
