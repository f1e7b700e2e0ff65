package interop

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidisaside"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func TestGoClients(t *testing.T) {
	runEverywhere(t, map[string]check{
		"go-redis RESP2": goRedis(2), "go-redis RESP3": goRedis(3),
		"rueidis": rueidisCache, "rueidisaside": rueidisAside, "redsync": redsyncMutex, "redislock": redisLock,
	})
}

func newGoRedis(t *testing.T, node *harness.Node, protocol int) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: node.Addr, Protocol: protocol, DB: 1, ReadTimeout: harness.Patience})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func together(n int, do func()) {
	var wg sync.WaitGroup
	for range n {
		wg.Go(do)
	}
	wg.Wait()
}

func goRedis(protocol int) check {
	return func(t *testing.T, node *harness.Node) {
		ctx, client := t.Context(), newGoRedis(t, node, protocol)
		require.ErrorIs(t, client.Get(ctx, "k").Err(), redis.Nil)
		_, err := client.TxPipelined(ctx, func(p redis.Pipeliner) error {
			p.Set(ctx, "k", "v", time.Hour)
			p.HSet(ctx, "h", "a", 1)
			p.ZAdd(ctx, "z", redis.Z{Score: 1.5, Member: "m"})
			p.RPush(ctx, "l", "x")
			return nil
		})
		require.NoError(t, err)
		require.Equal(t, map[string]string{"a": "1"}, client.HGetAll(ctx, "h").Val())
		require.Equal(t, []redis.Z{{Score: 1.5, Member: "m"}}, client.ZRangeWithScores(ctx, "z", 0, -1).Val())
		require.Equal(t, []string{"l", "x"}, client.BLPop(ctx, time.Second, "l").Val())
		require.Equal(t, "v", redis.NewScript("return redis.call('GET', KEYS[1])").RunRO(ctx, client, []string{"k"}).Val())
		require.Contains(t, client.Command(ctx).Val(), "evalsha")
		require.ErrorContains(t, client.XLen(ctx, "s").Err(), "does not support streams")

		var keys []string
		for cursor, first := uint64(0), true; cursor != 0 || first; first = false {
			var page []string
			page, cursor, err = client.Scan(ctx, cursor, "*", 1).Result()
			require.NoError(t, err)
			keys = append(keys, page...)
		}
		require.ElementsMatch(t, []string{"k", "h", "z"}, keys)

		require.ErrorIs(t, client.Watch(ctx, func(tx *redis.Tx) error {
			client.Set(ctx, "k", "changed", 0)
			_, err := tx.TxPipelined(ctx, func(p redis.Pipeliner) error { return p.Del(ctx, "k").Err() })
			return err
		}, "k"), redis.TxFailedErr)

		sub := client.PSubscribe(ctx, "news.*")
		defer sub.Close()
		_, err = sub.Receive(ctx)
		require.NoError(t, err)
		require.NoError(t, client.Publish(ctx, "news.today", "hello").Err())
		message, err := sub.ReceiveTimeout(ctx, harness.Patience)
		require.NoError(t, err)
		require.Equal(t, &redis.Message{Pattern: "news.*", Channel: "news.today", Payload: "hello"}, message)
	}
}

func rueidisOptions(node *harness.Node) rueidis.ClientOption {
	return rueidis.ClientOption{InitAddress: []string{node.Addr}, PipelineMultiplex: -1, ConnWriteTimeout: harness.Patience}
}

func rueidisCache(t *testing.T, node *harness.Node) {
	client, err := rueidis.NewClient(rueidisOptions(node))
	require.NoError(t, err)
	defer client.Close()
	require.Equal(t, rueidis.ClientModeStandalone, client.Mode())
	cached := func(want string) {
		harness.Eventually(t, "the client's cache to hold "+want, func() error {
			reply := client.DoCache(t.Context(), client.B().Get().Key("k").Cache(), time.Hour)
			if got, _ := reply.ToString(); got != want || !reply.IsCacheHit() {
				return fmt.Errorf("got %q, %w", got, reply.Error())
			}
			return nil
		})
	}
	writer := harness.Dial(t, node.Addr)
	cached("")
	writer.Expect("OK", "SET", "k", "one")
	cached("one")
	writer.Expect("OK", "EVAL", "return redis.call('SET', 'k', 'two')", 0)
	cached("two")
	writer.Expect("OK", "FLUSHALL")
	cached("")
}

func rueidisAside(t *testing.T, node *harness.Node) {
	var loads atomic.Int64
	together(4, func() {
		client, err := rueidisaside.NewClient(rueidisaside.ClientOption{ClientOption: rueidisOptions(node), ClientTTL: time.Hour})
		if !assert.NoError(t, err) {
			return
		}
		defer client.Close()
		together(10, func() {
			value, err := client.Get(t.Context(), harness.Patience, "k", func(context.Context, string) (string, error) {
				loads.Add(1)
				return "row", nil
			})
			assert.NoError(t, err)
			assert.Equal(t, "row", value)
		})
	})
	require.EqualValues(t, 1, loads.Load())
}

// excludes has callers add to a counter in two steps, which loses counts unless the lock works.
func excludes(t *testing.T, client *redis.Client, locked func(work func()) error) {
	const callers, turns = 4, 5
	together(callers, func() {
		for range turns {
			assert.NoError(t, locked(func() {
				n, _ := client.Get(t.Context(), "counter").Int()
				assert.NoError(t, client.Set(t.Context(), "counter", n+1, 0).Err())
			}))
		}
	})
	require.Equal(t, fmt.Sprint(callers*turns), client.Get(t.Context(), "counter").Val())
}

func redsyncMutex(t *testing.T, node *harness.Node) {
	client := newGoRedis(t, node, 3)
	locks := redsync.New(goredis.NewPool(client))
	excludes(t, client, func(work func()) error {
		mutex := locks.NewMutex("lock", redsync.WithExpiry(time.Hour), redsync.WithTries(10_000), redsync.WithRetryDelay(5*time.Millisecond))
		if err := mutex.Lock(); err != nil {
			return err
		}
		work()
		if _, err := mutex.Extend(); err != nil {
			return err
		}
		_, err := mutex.Unlock()
		return err
	})
}

func redisLock(t *testing.T, node *harness.Node) {
	ctx, client := t.Context(), newGoRedis(t, node, 3)
	excludes(t, client, func(work func()) error {
		options := &redislock.Options{RetryStrategy: redislock.LinearBackoff(5 * time.Millisecond)}
		lock, err := redislock.Obtain(ctx, client, "lock", harness.Patience, options)
		if err != nil {
			return err
		}
		work()
		assert.NoError(t, lock.Refresh(ctx, time.Hour, nil))
		ttl, _ := lock.TTL(ctx)
		assert.Greater(t, ttl, 50*time.Minute)
		return lock.Release(ctx)
	})
}
