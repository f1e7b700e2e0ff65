package client_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/client"
)

func TestEveryCallAddsTheKeyPrefix(t *testing.T) {
	node, conn := startNode(t)
	c, ctx := connect(t, node.Client(), client.Options{KeyPrefix: "acme:"}), t.Context()
	conn.Do("MSET", "a", "another tenant's", "b", "another tenant's")
	expectFetch(t, c, "a", returns("1", nil), "1")
	got, err := c.FetchMany(ctx, []string{"a", "b", "c"}, time.Hour, func(ctx context.Context, keys []string) (map[string]string, error) {
		assert.Equal(t, []string{"b", "c"}, keys)
		client.AddTags(client.ForKey(ctx, "b"), "tag")
		return map[string]string{"b": "2", "c": "3"}, nil
	})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"a": "1", "b": "2", "c": "3"}, got)
	conn.Expect("[acme:tag]", "TAG.LIST", "acme:b")
	conn.Expect("[]", "TAG.LIST", "acme:c")

	_, err = c.DeletePrefix(ctx, "")
	require.Error(t, err)
	_, err = c.DeletePrefix(ctx, "a")
	require.NoError(t, err)
	require.NoError(t, c.DeleteTags(ctx, "tag"))
	conn.Expect("0", "EXISTS", "acme:b")
	require.NoError(t, c.Delete(ctx, "b"))
	require.NoError(t, c.Announce(ctx, "c", "ids", "c"))
	conn.Expect("0", "EXISTS", "acme:a", "acme:b", "acme:c")
	conn.Expect("3", "EXISTS", "a", "b", "acme:ids")
}
