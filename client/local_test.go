package client_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/client"
	"github.com/corral-cache/corral/tests/harness"
)

// A near is a Client with a local cache, whose origin has one row for every key.
type near struct {
	*client.Client
	t    *testing.T
	asks *atomic.Int64
	row  atomic.Value
}

func connectNear(t *testing.T, rdb *redis.Client) *near {
	n := &near{t: t, asks: countAsks(rdb), Client: connect(t, rdb, client.Options{LocalBytes: 1 << 20})}
	n.row.Store("old")
	return n
}

func (n *near) read() string {
	value, _ := n.Fetch(n.t.Context(), "k", time.Hour, func(context.Context) (string, error) { return n.row.Load().(string), nil })
	return value
}

// hold waits until want comes from the local cache. It must do so long before
// an earlier entry, which lives for a minute, could have ended by itself.
func (n *near) hold(want string) {
	n.t.Helper()
	began := time.Now()
	awaitEqual(n.t, "a local hit of "+want, true, func() bool {
		asks := n.asks.Load()
		return n.read() == want && n.asks.Load() == asks
	})
	assert.Less(n.t, time.Since(began), 40*time.Second)
}

func TestEveryChangeReachesTheLocalCache(t *testing.T) {
	for _, change := range [][]any{
		{"DEL", "k"}, {"INVALIDATE", "k"}, {"SET", "k", "new"}, {"SETLOGICAL", "k", "new", "1h"},
		{"PEXPIRE", "k", 50}, {"RENAME", "k", "other"}, {"SWAPDB", 0, 1}, {"FLUSHDB"}, {"FLUSHALL"},
	} {
		t.Run(change[0].(string), func(t *testing.T) {
			node, conn := startNode(t)
			n := connectNear(t, node.Client())
			n.hold("old")
			n.row.Store("new")
			require.NoError(t, conn.Do(change...).Err())
			n.hold("new")
		})
	}
}

func TestAProcessSeesItsOwnDeleteAtOnce(t *testing.T) {
	node, _ := startNode(t)
	n := connectNear(t, node.Client())
	for _, row := range []string{"a", "b", "c", "d", "e", "f"} {
		n.row.Store(row)
		require.NoError(t, n.Delete(t.Context(), "k"))
		assert.Equal(t, row, n.read())
		n.hold(row)
	}
}

func TestAValueThatTurnsStaleByTimeLeavesTheLocalCache(t *testing.T) {
	node, conn := startNode(t)
	n := connectNear(t, node.Client())
	n.hold("old")
	n.row.Store("new")
	conn.Do("SETLOGICAL", "k", "brief", "1s", "STALE", "FOREVER")
	n.hold("new")
}

func TestBatchesUseTheLocalCacheAndFreshSkipsIt(t *testing.T) {
	node, _ := startNode(t)
	n := connectNear(t, node.Client())
	awaitEqual(t, "a batch served locally", true, func() bool {
		asks := n.asks.Load()
		got, err := n.FetchMany(t.Context(), []string{"k"}, time.Hour, new(table).load)
		return err == nil && got["k"] == "new" && n.asks.Load() == asks
	})
	asks := n.asks.Load()
	expectFetch(t, n.Client, "k", never(t), "new", client.Fresh())
	assert.Equal(t, asks+1, n.asks.Load())
}

func TestALocalHitDoesNotAllocate(t *testing.T) {
	n := connectNear(t, harness.StartNode(t, harness.Options{Memory: true}).Client())
	ctx, load := t.Context(), returns("old", nil)
	awaitEqual(t, "allocations", 0, func() float64 {
		return testing.AllocsPerRun(100, func() { _, _ = n.Fetch(ctx, "k", time.Hour, load, client.StaleFor(time.Hour)) })
	})
}

func TestTheLocalCacheFollowsPasswordDatabaseAndRestarts(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t, harness.Options{Memory: true, Password: "secret"})
	n := connectNear(t, redis.NewClient(&redis.Options{Addr: node.Addr, Password: "secret", DB: 3, Protocol: 2}))
	node.Dial().Do("SET", "k", "of database 0")
	n.hold("old")
	node.Kill()
	n.row.Store("new")
	node.Restart()
	n.hold("new")
}

func TestTheLocalCacheSurvivesAFailover(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, harness.Options{})
	var sentinels []string
	for _, node := range cluster.Nodes {
		sentinels = append(sentinels, node.SentinelAddr)
	}
	n := connectNear(t, redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "mymaster", SentinelAddrs: sentinels}))
	n.hold("old")
	cluster.Leader().Kill()
	n.row.Store("new")
	harness.Eventually(t, "a DEL", func() error {
		_, err := cluster.Leader().Ask("DEL", "k")
		return err
	})
	n.hold("new")
}
