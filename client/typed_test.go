package client_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/client"
)

func loadSeven(context.Context) (int, error) { return 7, nil }

func TestABatchReloadsOnlyWhatItCannotDecode(t *testing.T) {
	node, conn := startNode(t)
	numbers := client.JSON[int](connect(t, node.Client(), client.Options{}))
	conn.Do("MSET", "good", "1", "bad", "oops")
	got, err := numbers.FetchMany(t.Context(), []string{"good", "bad"}, time.Hour, func(_ context.Context, keys []string) (map[string]int, error) {
		assert.Equal(t, []string{"bad"}, keys)
		return map[string]int{"bad": 2}, nil
	})
	require.NoError(t, err)
	assert.Equal(t, map[string]int{"good": 1, "bad": 2}, got)
	conn.Expect("2", "GET", "bad")
}

func TestAnOldVersionThatWinsEveryLoadFailsNoCaller(t *testing.T) {
	node, conn := startNode(t)
	rdb := node.Client()
	rdb.AddHook(tap(func(redis.Cmder) {
		_, err := node.Call("SET", "k", "old format")
		assert.NoError(t, err)
	}))
	conn.Do("SET", "k", "old format")
	got, err := client.JSON[int](connect(t, rdb, client.Options{})).Fetch(t.Context(), "k", time.Hour, loadSeven)
	require.NoError(t, err)
	assert.Equal(t, 7, got)
}

func TestACodecThatCannotReadItsOwnValuesIsAnError(t *testing.T) {
	node, _ := startNode(t)
	codec := client.Codec{Marshal: func(any) ([]byte, error) { return []byte("oops"), nil }, Unmarshal: json.Unmarshal}
	_, err := client.WithCodec[int](connect(t, node.Client(), client.Options{}), codec).Fetch(t.Context(), "k", time.Hour, loadSeven)
	assert.ErrorContains(t, err, `decoding "k"`)
}
