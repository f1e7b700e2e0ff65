package client_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/redcon"

	"github.com/corral-cache/corral/client"
	"github.com/corral-cache/corral/tests/harness"
)

// tagged is a loader that adds tags when load has returned.
func tagged(load loader, tags ...string) loader {
	return func(ctx context.Context) (string, error) {
		defer client.AddTags(ctx, tags...)
		return load(ctx)
	}
}

func expectTags(t *testing.T, conn *harness.Conn, key string, want ...string) {
	t.Helper()
	var got []string
	for _, item := range conn.Do("TAG.LIST", key).Items {
		got = append(got, item.Text)
	}
	assert.ElementsMatch(t, want, got, "the tags of %s", key)
}

func status(conn *harness.Conn, key string) string { return conn.Do("PEEK", key).Items[0].Text }

func TestListPagesRaceUpdatesOfRowsThatTheyDidNotKnow(t *testing.T) {
	for name, update := range map[string]func(*client.Client, context.Context, ...string) error{
		"DeleteTags": (*client.Client).DeleteTags, "InvalidateTags": (*client.Client).InvalidateTags,
	} {
		t.Run(name, func(t *testing.T) {
			node, _ := startNode(t)
			c, g := connect(t, node.Client(), client.Options{}), newGate()
			const pages = 200
			var outcomes []func() string
			for i := range pages { // each has read its row, and has yet to name it
				outcomes = append(outcomes, begin(t.Context(), c, fmt.Sprint("page:", i), tagged(g.then("old", nil), fmt.Sprint("row:", i))))
			}
			bystander := begin(t.Context(), c, "other", tagged(g.then("old", nil), "row:other"))
			g.await(t, pages+1)
			for i := range pages {
				require.NoError(t, update(c, t.Context(), fmt.Sprint("row:", i)))
			}
			g.open()
			for i, outcome := range outcomes {
				assert.Equal(t, "old", outcome())
				expectFetch(t, c, fmt.Sprint("page:", i), returns("new", nil), "new", client.Fresh())
			}
			bystander()
			expectFetch(t, c, "other", never(t), "old", client.Fresh())
		})
	}
}

func TestEachKeyOfABatchHasItsOwnTags(t *testing.T) {
	node, conn := startNode(t)
	c := connect(t, node.Client(), client.Options{})
	_, err := c.FetchMany(t.Context(), []string{"a", "b", "gone"}, time.Hour, func(ctx context.Context, keys []string) (map[string]string, error) {
		client.AddTags(ctx, "all")
		client.AddTags(client.ForKey(ctx, "no such key"), "stray")
		for _, key := range keys {
			client.AddTags(client.ForKey(ctx, key), "row:"+key, "all")
		}
		_, err := via(c, "part", tagged(returns("v", nil), "part"))(client.ForKey(ctx, "a"))
		return map[string]string{"a": "1", "b": "2"}, err
	}, client.Tags("given"))
	require.NoError(t, err)
	expectTags(t, conn, "a", "given", "all", "stray", "row:a", "part")
	expectTags(t, conn, "b", "given", "all", "stray", "row:b")
	expectTags(t, conn, "gone", "given", "all", "stray", "row:gone")
	client.AddTags(client.ForKey(t.Context(), "a"), "outside any loader")
}

func TestAValueIsNeverStoredWithoutOneOfItsTags(t *testing.T) {
	node, conn := startNode(t)
	c := connect(t, node.Client(), client.Options{})
	_, err := c.Fetch(t.Context(), "k", time.Hour, never(t), client.Tags(""))
	assert.ErrorContains(t, err, "a tag has 0 bytes")
	expectFetch(t, c, "k", tagged(returns("v", nil), "row", ""), "v")
	awaitEqual(t, "the lock to end", "MISS", func() string { return status(conn, "k") })
}

func TestTagsPassUpFromLoadsAndHits(t *testing.T) {
	eachWay(t, func(t *testing.T, inner nesting) {
		node, conn := startNode(t)
		c := connect(t, node.Client(), client.Options{})
		part := inner(c, "part", tagged(returns("v", nil), "part"), client.Tags("given"))
		expectFetch(t, c, "loaded", inner(c, "product", tagged(part, "product")), "v")
		expectFetch(t, c, "hit", inner(c, "product", never(t)), "v")
		expectTags(t, conn, "part", "part", "given")
		for _, page := range []string{"loaded", "hit"} {
			expectTags(t, conn, page, "part", "given", "product")
		}
	})
}

func TestTagsPassUpFromRowsThatAreAbsent(t *testing.T) {
	eachWay(t, func(t *testing.T, inner nesting) {
		node, conn := startNode(t)
		conn.Expect("OK", "GUARD.SET", "p:", "MATCH", "[0-9]+")
		c := connect(t, node.Client(), client.Options{})
		for _, page := range []struct {
			key  string
			load loader
		}{
			{"loaded", inner(c, "p:7", tagged(returns("", client.ErrNotFound), "row"))},
			{"marked", inner(c, "p:7", never(t))},
			{"ruled out", inner(c, "p:x", never(t), client.Tags("row"))},
		} {
			_, err := c.Fetch(t.Context(), page.key, time.Hour, page.load)
			require.ErrorIs(t, err, client.ErrNotFound)
			expectTags(t, conn, page.key, "row")
		}
		require.NoError(t, c.DeleteTags(t.Context(), "row"))
		expectFetch(t, c, "marked", inner(c, "p:7", returns("new", nil)), "new")
	})
}

func TestTagsPassUpFromAnotherProcesssLoad(t *testing.T) {
	node, conn := startNode(t)
	c := connect(t, node.Client(), client.Options{})
	token := conn.Do("GETORLOCK", "part", "LOCK", "1h").Items[2].Text
	page := begin(t.Context(), c, "page", via(c, "part", never(t)))
	node.WaitInfo("blocked_clients", 1)
	conn.Expect("1", "FILL", "part", token, "theirs", "1h", "TAG", "row")
	assert.Equal(t, "theirs", page())
	expectTags(t, conn, "page", "row")
}

func TestAnInnerFetchTakesNoStaleOrLocalValue(t *testing.T) {
	eachWay(t, func(t *testing.T, inner nesting) {
		node, conn := startNode(t)
		n := connectNear(t, node.Client())
		conn.Expect("OK", "SETLOGICAL", "k", "old", "1h", "TAG", "row")
		n.hold("old")
		expectFetch(t, n.Client, "page", inner(n.Client, "k", never(t)), "old")
		expectTags(t, conn, "page", "row") // which the local cache does not know
		conn.Expect("OK", "TAG.INVALIDATE", "row")
		expectFetch(t, n.Client, "page", inner(n.Client, "k", returns("new", nil)), "new", client.Fresh())
	})
}

func TestAPartWhoseFillIsRefusedMakesNoFreshPage(t *testing.T) {
	eachWay(t, func(t *testing.T, inner nesting) {
		node, conn := startNode(t)
		c := connect(t, node.Client(), client.Options{})
		for _, race := range []struct{ command, arg, page string }{
			{"DEL", "part", "STALE"},
			{"INVALIDATE", "part", "STALE"},
			{"PREFIX.DEL", "par", "STALE"},
			{"TAG.INVALIDATE", "row", "STALE"},
			{"TAG.DEL", "row", "MISS"},
		} {
			conn.Do("FLUSHDB")
			g := newGate()
			page := begin(t.Context(), c, "page", inner(c, "middle", inner(c, "part", tagged(g.then("old", nil), "row"))))
			g.await(t, 1)
			require.NoError(t, conn.Do(race.command, race.arg).Err())
			g.open()
			assert.Equal(t, "old", page())
			assert.Equal(t, race.page, status(conn, "page"), race.command)
			expectFetch(t, c, "page", inner(c, "middle", inner(c, "part", returns("new", nil))), "new", client.Fresh())
		}
	})
}

func TestAPartFromTheFallbackMakesNoFreshPage(t *testing.T) {
	eachWay(t, func(t *testing.T, inner nesting) {
		node, conn := startNode(t)
		rdb := node.Client()
		rdb.AddHook(noInnerFetches{})
		c := connect(t, rdb, client.Options{})
		expectFetch(t, c, "page", inner(c, "part", tagged(returns("v", nil), "row")), "v")
		assert.Equal(t, "MISS", status(conn, "part"))
		assert.Equal(t, "STALE", status(conn, "page"))
		expectTags(t, conn, "page", "row")
	})
}

// noInnerFetches makes the server unreachable for inner fetches alone.
type noInnerFetches struct{ tap }

func (noInnerFetches) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if slices.Contains(cmd.Args(), "WITHTAGS") {
			return io.EOF
		}
		return next(ctx, cmd)
	}
}

func TestAProcessSeesItsOwnInvalidationsAtOnce(t *testing.T) {
	node, _ := startNode(t)
	rdb := node.Client()
	asks := countAsks(rdb)
	c, ctx := connect(t, rdb, client.Options{LocalBytes: 1 << 20}), t.Context()
	counted := func(n int64, err error) error {
		assert.EqualValues(t, 1, n)
		return err
	}
	for name, invalidate := range map[string]func() error{
		"DeleteTags":       func() error { return c.DeleteTags(ctx, "unused", "row") },
		"InvalidateTags":   func() error { return c.InvalidateTags(ctx, "row") },
		"FlushTags":        func() error { return c.FlushTags(ctx) },
		"DeletePrefix":     func() error { return counted(c.DeletePrefix(ctx, "p:")) },
		"InvalidatePrefix": func() error { return counted(c.InvalidatePrefix(ctx, "p:")) },
	} {
		var loads atomic.Int64
		isLocal := func() bool {
			before := asks.Load()
			_, err := c.Fetch(ctx, "p:1", time.Hour, func(context.Context) (string, error) {
				return fmt.Sprint(loads.Add(1)), nil
			}, client.Tags("row"))
			assert.NoError(t, err)
			return asks.Load() == before
		}
		awaitEqual(t, "a local hit", true, isLocal)
		before := loads.Load()
		require.NoError(t, invalidate(), name)
		assert.False(t, isLocal(), name)
		awaitEqual(t, "a load after "+name, before+1, loads.Load)
	}
	assert.NoError(t, c.DeleteTags(ctx))
	_, err := c.DeletePrefix(ctx, "")
	assert.ErrorContains(t, err, `PREFIX.DEL "": ERR`)
}

func TestAPrefixMayTakeLongerThanTheReplyTimeout(t *testing.T) {
	t.Parallel()
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer ln.Close()
	const timeout = time.Second
	stuck := newGate()
	defer stuck.open()
	go func() {
		_ = redcon.Serve(ln, func(conn redcon.Conn, cmd redcon.Command) {
			switch string(cmd.Args[len(cmd.Args)-1]) {
			case "ping":
				conn.WriteString("PONG")
			case "slow:":
				time.Sleep(timeout * 3 / 2)
				conn.WriteInt(7)
			case "stuck:":
				_, _ = stuck.then("", nil)(t.Context())
			default:
				conn.WriteError("ERR unknown command")
			}
		}, nil, nil)
	}()
	c := connect(t, impatient(ln.Addr().String()), client.Options{ReplyTimeout: timeout})
	n, err := c.DeletePrefix(t.Context(), "slow:")
	require.NoError(t, err)
	assert.EqualValues(t, 7, n)

	ctx, cancel := context.WithCancel(t.Context())
	errs := make(chan error)
	for _, ctx := range []context.Context{ctx, t.Context()} {
		go func() {
			_, err := c.DeletePrefix(ctx, "stuck:")
			errs <- err
		}()
	}
	stuck.await(t, 2)
	cancel()
	assert.ErrorIs(t, <-errs, context.Canceled)
	require.NoError(t, c.Close())
	assert.ErrorIs(t, <-errs, client.ErrClosed)
}
