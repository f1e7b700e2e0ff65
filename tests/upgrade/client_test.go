//go:build external

package upgrade

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/client"
	"github.com/corral-cache/corral/tests/harness"
)

// The Go client names an inner fetch's parent, and reads its tags. Rules 1 have neither.
func TestInnerFetchesWorkOnTheOldRules(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t, harness.Options{})
	c.Nodes[0].Args[0] = harness.FirstRelease(t)
	c.Start()
	for i, leader := range c.Nodes[:2] {
		leader.Lead()
		for j, n := range c.Nodes {
			cache, err := client.New(n.Client(), client.Options{ReplyTimeout: harness.Patience})
			require.NoError(t, err)
			defer cache.Close()
			prefix, queries := fmt.Sprintf("%d:%d:", i, j), 0
			load := func(ctx context.Context) (string, error) {
				return cache.Fetch(ctx, prefix+"product", time.Hour, func(ctx context.Context) (string, error) {
					parts, err := cache.FetchMany(ctx, []string{prefix + "a", prefix + "b"}, time.Hour,
						func(context.Context, []string) (map[string]string, error) {
							queries++
							return map[string]string{prefix + "a": "v"}, nil
						})
					return parts[prefix+"a"], err
				})
			}
			for _, page := range []string{prefix + "cold", prefix + "warm"} {
				value, err := cache.Fetch(t.Context(), page, time.Hour, load)
				require.NoError(t, err)
				assert.Equal(t, "v", value)
				assert.Equal(t, "HIT", n.Dial().Do("PEEK", page).Items[0].Text)
			}
			assert.Equal(t, 1, queries)
			assert.Error(t, cache.DeleteTags(t.Context(), "row"))
		}
	}
}
