package client_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/client"
	"github.com/corral-cache/corral/tests/harness"
)

// via is a loader whose value is that of another key.
func via(c *client.Client, key string, load loader, opts ...client.Option) loader {
	return func(ctx context.Context) (string, error) { return c.Fetch(ctx, key, time.Hour, load, opts...) }
}

// viaBatch is via through FetchMany.
func viaBatch(c *client.Client, key string, load loader, opts ...client.Option) loader {
	return func(ctx context.Context) (string, error) {
		found, err := c.FetchMany(ctx, []string{key}, time.Hour, func(ctx context.Context, _ []string) (map[string]string, error) {
			value, err := load(ctx)
			return map[string]string{key: value}, err
		}, opts...)
		if _, exists := found[key]; err == nil && !exists {
			err = client.ErrNotFound
		}
		return found[key], err
	}
}

type nesting = func(*client.Client, string, loader, ...client.Option) loader

// eachWay runs a test for an inner Fetch, and for an inner FetchMany.
func eachWay(t *testing.T, test func(t *testing.T, inner nesting)) {
	t.Parallel()
	t.Run("Fetch", func(t *testing.T) { test(t, via) })
	t.Run("FetchMany", func(t *testing.T) { test(t, viaBatch) })
}

// before holds a loader at the gate.
func (g *gate) before(load loader) loader {
	return func(ctx context.Context) (string, error) {
		if _, err := g.then("", nil)(ctx); err != nil {
			return "", err
		}
		return load(ctx)
	}
}

// atMost is a loader that fails the test if more than limit of it run at once.
func atMost(t *testing.T, limit int64) loader {
	var running atomic.Int64
	return func(context.Context) (string, error) {
		assert.LessOrEqual(t, running.Add(1), limit)
		defer running.Add(-1)
		time.Sleep(2 * time.Millisecond)
		return "v", nil
	}
}

// loadPages has twenty pages take all of four places, before any fetches what it is
// made of: three products at once, each made of a part.
func loadPages(t *testing.T, c *client.Client, inner nesting) {
	g, query := newGate(), atMost(t, 4)
	var outcomes []func() string
	for page := range 20 {
		outcomes = append(outcomes, begin(t.Context(), c, fmt.Sprint("s:page:", page), g.before(func(ctx context.Context) (string, error) {
			errs := make([]error, 3)
			var wg sync.WaitGroup
			for i := range errs {
				wg.Go(func() {
					_, errs[i] = inner(c, fmt.Sprint("s:product:", page+i), inner(c, fmt.Sprint("s:part:", page+i), query))(ctx)
				})
			}
			wg.Wait()
			return "page", errors.Join(errs...)
		})))
	}
	g.await(t, 4)
	// These are throttled, and the pages want the same keys.
	for product := range 20 {
		throttled := begin(t.Context(), c, fmt.Sprint("s:product:", product), query)
		defer func() { assert.Equal(t, "v", throttled()) }()
	}
	g.open()
	for _, outcome := range outcomes {
		assert.Equal(t, "page", outcome())
	}
}

func TestInnerLoadsBorrowAPlaceInTheBudget(t *testing.T) {
	eachWay(t, func(t *testing.T, inner nesting) {
		node, conn := startNode(t)
		conn.Expect("OK", "GUARD.SET", "s:", "MAXLOADS", 4)
		loadPages(t, connect(t, node.Client(), client.Options{}), inner)
	})
}

func TestInnerLoadsBorrowAPlaceInTheFallback(t *testing.T) {
	eachWay(t, func(t *testing.T, inner nesting) {
		t.Parallel()
		loadPages(t, connect(t, impatient(harness.FreeAddr(t)), client.Options{MaxFallbacks: 4}), inner)
	})
}

func TestAnInnerLoadIsPartOfTheFallbacksProbe(t *testing.T) {
	t.Parallel()
	c := connect(t, impatient(harness.FreeAddr(t)), client.Options{})
	for range 5 {
		_, err := c.Fetch(t.Context(), "k", time.Hour, returns("", errOrigin))
		require.ErrorIs(t, err, errOrigin)
	}
	awaitEqual(t, "a probe", "v", func() string { return begin(t.Context(), c, "page", via(c, "k", returns("v", nil)))() })
}

func TestABatchTakesOnePlaceAndOneStart(t *testing.T) {
	node, conn := startNode(t)
	conn.Expect("OK", "GUARD.SET", "p:", "MAXLOADS", 20, "RATE", 20)
	var keys []string
	for id := range 200 {
		keys = append(keys, fmt.Sprint("p:", id))
	}
	var origin table
	_, err := connect(t, node.Client(), client.Options{}).FetchMany(t.Context(), keys, time.Hour, origin.load)
	require.NoError(t, err)
	assert.Equal(t, [][]string{keys}, origin.calls)
}

func TestALoaderCannotFetchItsOwnKey(t *testing.T) {
	eachWay(t, func(t *testing.T, inner nesting) {
		node, _ := startNode(t)
		for _, addr := range []string{node.Addr, harness.FreeAddr(t)} {
			c := connect(t, impatient(addr), client.Options{})
			_, err := inner(c, "self", inner(c, "self", never(t)))(t.Context())
			assert.ErrorIs(t, err, client.ErrCycle)
			_, err = inner(c, "a", inner(c, "b", inner(c, "a", never(t))))(t.Context())
			assert.ErrorIs(t, err, client.ErrCycle)
			assert.ErrorContains(t, err, `"a"`)
		}
	})
}

func TestTwoLoadersCannotWaitForEachOther(t *testing.T) {
	node, _ := startNode(t)
	c, g := connect(t, node.Client(), client.Options{}), newGate()
	a := begin(t.Context(), c, "a", g.before(via(c, "b", via(c, "a", never(t)))))
	b := begin(t.Context(), c, "b", g.before(via(c, "a", via(c, "b", never(t)))))
	g.await(t, 2)
	g.open()
	outcomes := []string{a(), b()}
	assert.Contains(t, fmt.Sprint(outcomes), client.ErrCycle.Error())
	for _, outcome := range outcomes { // the other may only hear that the first has failed
		assert.Regexp(t, client.ErrCycle.Error()+"|"+client.ErrOriginDown.Error(), outcome)
	}
}

func TestTheSameKeyElsewhereOrLaterIsNoCycle(t *testing.T) {
	node, _ := startNode(t)
	near := connect(t, node.Client(), client.Options{})
	far := connect(t, harness.StartNode(t, harness.Options{Memory: true}).Client(), client.Options{})
	kept := make(chan context.Context, 1)
	expectFetch(t, near, "k", func(ctx context.Context) (string, error) {
		kept <- context.WithoutCancel(ctx)
		return via(far, "k", returns("v", nil))(ctx)
	}, "v")
	assert.Equal(t, "v", begin(<-kept, near, "k", never(t))())
}

func TestForever(t *testing.T) {
	node, conn := startNode(t)
	c := connect(t, node.Client(), client.Options{})
	_, err := c.Fetch(t.Context(), "k", client.Forever, returns("v", nil), client.Jitter(time.Minute))
	require.NoError(t, err)
	conn.Expect("[HIT v nil]", "PEEK", "k")
	expectFetch(t, c, "stale", returns("v", nil), "v", client.StaleFor(client.Forever))
	conn.Expect("-1", "TTL", "stale")
	_, err = c.Fetch(t.Context(), "gone", client.Forever, returns("", client.ErrNotFound))
	require.ErrorIs(t, err, client.ErrNotFound)
	assert.Equal(t, "ABSENT", conn.Do("PEEK", "gone").Items[0].Text)
}
