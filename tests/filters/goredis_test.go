package filters

import (
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestGoRedisBloomCalls(t *testing.T) {
	n := startNode(t)
	for _, protocol := range []int{2, 3} {
		ctx, client := t.Context(), redis.NewClient(&redis.Options{Addr: n.Addr, Protocol: protocol, DB: protocol})
		defer client.Close()

		require.NoError(t, client.BFReserveExpansion(ctx, "f", 0.001, 2, 4).Err())
		assert.True(t, client.BFAdd(ctx, "f", "a").Val())
		assert.Equal(t, []bool{false, true}, client.BFMAdd(ctx, "f", "a", "b").Val())
		assert.Equal(t, []bool{true}, client.BFInsert(ctx, "f", &redis.BFInsertOptions{NoCreate: true}, "c").Val())
		assert.True(t, client.BFExists(ctx, "f", "a").Val())
		assert.Equal(t, []bool{true, false}, client.BFMExists(ctx, "f", "c", "d").Val())
		assert.EqualValues(t, 3, client.BFCard(ctx, "f").Val())

		size := client.BFInfoSize(ctx, "f").Val().Size
		assert.Positive(t, size)
		assert.Equal(t, redis.BFInfo{Capacity: 10, Size: size, Filters: 2, ItemsInserted: 3, ExpansionRate: 4}, client.BFInfo(ctx, "f").Val())

		require.NoError(t, client.BFReserveNonScaling(ctx, "fixed", 0.01, 10).Err())
		require.NoError(t, client.BFInfo(ctx, "fixed").Err())
	}
}
