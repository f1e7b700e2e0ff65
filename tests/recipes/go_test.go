package recipes_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/client"
	"github.com/corral-cache/corral/docs/examples/recipes/goredis"
	"github.com/corral-cache/corral/tests/harness"
)

type loader = func(context.Context) (string, error)

// inProcess runs a Go recipe, whose error for a missing row is missing.
func inProcess(c call, missing error, fetch func(context.Context, loader) (string, error)) []string {
	load := func(ctx context.Context) (string, error) {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, c.origin, nil)
		if err != nil {
			return "", err
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		switch response.StatusCode {
		case http.StatusNotFound:
			return "", missing
		case http.StatusInternalServerError:
			return "", errors.New(response.Status)
		}
		body, err := io.ReadAll(response.Body)
		return string(body), err
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.timeout)
	defer cancel()
	outcomes := make([]string, c.callers)
	var wg sync.WaitGroup
	for i := range outcomes {
		wg.Go(func() {
			switch v, err := fetch(ctx, load); {
			case errors.Is(err, missing):
				outcomes[i] = "absent"
			case err != nil:
				outcomes[i] = "error " + err.Error()
			default:
				outcomes[i] = value(v)
			}
		})
	}
	wg.Wait()
	return outcomes
}

func TestGoRedis(t *testing.T) {
	t.Parallel()
	runSuite(t, func(t *testing.T, c call) []string {
		rdb := redis.NewClient(&redis.Options{Addr: c.node.Addr})
		t.Cleanup(func() { rdb.Close() })
		return inProcess(c, sql.ErrNoRows, func(ctx context.Context, load loader) (string, error) {
			return goredis.Fetch(ctx, rdb, c.key, 10*time.Minute, load)
		})
	})
}

func TestGoClient(t *testing.T) {
	t.Parallel()
	runSuite(t, func(t *testing.T, c call) []string {
		cache, err := client.New(c.node.Client(), client.Options{LoadTimeout: 3 * time.Second, ReplyTimeout: harness.Patience})
		require.NoError(t, err)
		t.Cleanup(func() { cache.Close() })
		return inProcess(c, client.ErrNotFound, func(ctx context.Context, load loader) (string, error) {
			return cache.Fetch(ctx, c.key, 10*time.Minute, load)
		})
	})
}

func TestGoRedisInAPoolOfFourWhoseHolderDies(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t, harness.Options{Memory: true})
	rdb := redis.NewClient(&redis.Options{Addr: node.Addr, PoolSize: 4})
	defer rdb.Close()
	var loads, served atomic.Int64
	died := make(chan struct{})
	load := func(context.Context) (string, error) {
		if loads.Add(1) == 1 {
			close(died)
			runtime.Goexit()
		}
		return "v", nil
	}
	var wg sync.WaitGroup
	for range 1000 {
		wg.Go(func() {
			v, err := goredis.Fetch(t.Context(), rdb, "hot", time.Hour, load)
			if assert.NoError(t, err) && assert.Equal(t, "v", v) {
				served.Add(1)
			}
		})
	}

	<-died
	meanwhile := 0
	for i := 0; loads.Load() == 1 && !t.Failed(); i++ {
		_, err := goredis.Fetch(t.Context(), rdb, fmt.Sprint("other:", i), time.Hour,
			func(context.Context) (string, error) { return "other", nil })
		assert.NoError(t, err)
		meanwhile = i
	}
	wg.Wait()
	assert.Positive(t, meanwhile, "other keys were loaded while the herd waited")
	assert.EqualValues(t, 2, loads.Load())
	assert.EqualValues(t, 999, served.Load())
	assert.Zero(t, rdb.PoolStats().Timeouts)
}
