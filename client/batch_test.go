package client_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/client"
)

// A table is an origin for batches, which has every row but "gone".
type table struct{ calls [][]string }

func (o *table) load(_ context.Context, keys []string) (map[string]string, error) {
	o.calls = append(o.calls, keys)
	rows := map[string]string{"unasked": "ignored"}
	for _, key := range keys {
		if key != "gone" {
			rows[key] = "new"
		}
	}
	return rows, nil
}

func TestABatchCallsTheOriginOnce(t *testing.T) {
	node, conn := startNode(t)
	c := connect(t, node.Client(), client.Options{})
	conn.Do("SET", "hit", "")
	conn.Do("SETLOGICAL", "stale", "old", "1h")
	conn.Do("INVALIDATE", "stale")
	var origin table
	keys := []string{"hit", "miss", "gone", "miss", "stale"}
	for _, stale := range []string{"old", "new"} {
		got, err := c.FetchMany(t.Context(), keys, time.Hour, origin.load)
		require.NoError(t, err)
		assert.Equal(t, map[string]string{"hit": "", "miss": "new", "stale": stale}, got)
	}
	assert.Equal(t, [][]string{{"miss", "gone", "stale"}}, origin.calls)
}

func TestABatchLargerThanAPipeline(t *testing.T) {
	node, conn := startNode(t)
	c := connect(t, node.Client(), client.Options{})
	var keys []string
	for i := range 2500 {
		keys = append(keys, fmt.Sprint(i))
	}
	calls := 0
	got, err := client.JSON[int](c).FetchMany(t.Context(), keys, time.Hour, func(_ context.Context, keys []string) (map[string]int, error) {
		calls++
		lengths := make(map[string]int)
		for _, key := range keys {
			lengths[key] = len(key)
		}
		return lengths, nil
	})
	require.NoError(t, err)
	assert.Len(t, got, 2500)
	assert.Equal(t, 4, got["2499"])
	assert.Equal(t, 1, calls)
	conn.Expect("2500", "DBSIZE")
	require.NoError(t, c.Delete(t.Context(), keys...))
	conn.Expect("0", "DBSIZE")
}

func TestABatchFillsBeforeItWaits(t *testing.T) {
	node, conn := startNode(t)
	c := connect(t, node.Client(), client.Options{})
	a := conn.Do("GETORLOCK", "a", "LOCK", "1h").Items[2].Text
	b := conn.Do("GETORLOCK", "b", "LOCK", "1h").Items[2].Text
	var origin table
	done := make(chan map[string]string)
	go func() {
		got, err := c.FetchMany(t.Context(), []string{"a", "b", "c"}, time.Hour, origin.load)
		assert.NoError(t, err)
		done <- got
	}()
	awaitEqual(t, "the granted key", "new", func() string { return conn.Do("GET", "c").Text })
	conn.Do("FILL", "a", a, "theirs", "1h")
	conn.Do("UNLOCK", "b", b)
	assert.Equal(t, map[string]string{"a": "theirs", "b": "new", "c": "new"}, <-done)
	assert.Equal(t, [][]string{{"c"}, {"b"}}, origin.calls)
}

func TestABatchThatFailsOrLeavesHoldsNoLock(t *testing.T) {
	node, conn := startNode(t)
	c := connect(t, node.Client(), client.Options{})
	conn.Do("BF.ADD", "filter", "item")
	var origin table
	got, err := c.FetchMany(t.Context(), []string{"filter", "a"}, time.Hour, origin.load)
	assert.ErrorContains(t, err, "WRONGTYPE")
	assert.Nil(t, got)
	conn.Expect("new", "GET", "a")

	ctx, cancel := context.WithCancel(t.Context())
	g := newGate()
	_, err = c.FetchMany(ctx, []string{"b"}, time.Hour, func(ctx context.Context, _ []string) (map[string]string, error) {
		cancel()
		value, err := g.then("late", nil)(ctx)
		return map[string]string{"b": value}, err
	})
	assert.ErrorIs(t, err, context.Canceled)
	g.open()
	expectFetch(t, c, "b", never(t), "late")
}

func TestOneMissingRowDoesNotHideABatch(t *testing.T) {
	node, conn := startNode(t)
	c := connect(t, node.Client(), client.Options{})
	_, err := c.FetchMany(t.Context(), []string{"real", "gone"}, time.Hour, func(context.Context, []string) (map[string]string, error) {
		return nil, fmt.Errorf("gone: %w", client.ErrNotFound)
	})
	assert.ErrorContains(t, err, "must leave out")
	assert.NotErrorIs(t, err, client.ErrNotFound)
	conn.Expect("[MISS nil nil]", "PEEK", "real")
}

func TestABatchKeepsItsErrorFromOtherCallers(t *testing.T) {
	node, conn := startNode(t)
	c := connect(t, node.Client(), client.Options{})
	_, err := c.FetchMany(t.Context(), []string{"ann", "bob"}, time.Hour, func(context.Context, []string) (map[string]string, error) {
		conn.Queue("PING") // answered as the connection parks
		conn.Queue("GETORLOCK", "bob", "WAIT", "60s")
		assert.NoError(t, conn.Flush())
		_, err := conn.Receive()
		assert.NoError(t, err)
		return nil, errors.New("bad row for ann@example.com")
	})
	assert.ErrorContains(t, err, "ann@example.com")
	assert.Equal(t, "-ORIGINDOWN *errors.errorString", conn.Next().String())
}
