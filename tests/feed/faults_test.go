//go:build external

package feed_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/client"
	"github.com/corral-cache/corral/tests/feed/origin"
	"github.com/corral-cache/corral/tests/harness"
)

const (
	// There are so many rows that most are not written again, which would hide a change that was missed.
	shopIDs, shopCategories = 900, 90
	shopFile                = `
	products:
		keys: ["product:{id}"]
		tags: ["product:{id}", "category:{category}"]
		filters: {ids: "{id}"}
`
)

// A shop is writers that know nothing of the cache, and readers that never invalidate.
type shop struct {
	*rig
	cluster *harness.Cluster
	client  *client.Client
	commits atomic.Int64
	// recent are the ids that were written last. Readers prefer them, to race with the feed.
	recent [8]atomic.Int64
}

func newShop(t *testing.T, server *origin.Server) *shop {
	s := &shop{rig: newRig(t, server, shopFile, productsTable), cluster: harness.StartCluster(t, harness.Options{})}
	s.SetMaxIdleConns(8)
	s.Run(fmt.Sprintf("INSERT INTO products SELECT 2 * n, n %% %d, 'first' FROM %s", shopCategories, s.Series(shopIDs/2)))
	var sentinels []string
	for _, node := range s.cluster.Nodes {
		sentinels = append(sentinels, node.SentinelAddr)
	}
	rdb := redis.NewFailoverClient(&redis.FailoverOptions{MasterName: "mymaster", SentinelAddrs: sentinels})
	t.Cleanup(func() { rdb.Close() })
	var err error
	s.client, err = client.New(rdb, client.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { s.client.Close() })
	s.cluster.Leader().Dial().Expect("OK", "GUARD.SET", "product:", "FILTER", "ids")
	return s
}

// query returns the products that meet a condition, as text, and their ids.
func (s *shop) query(ctx context.Context, column string, value int) (text string, ids []int, err error) {
	rows, err := s.QueryContext(ctx, fmt.Sprintf("SELECT id, category, name FROM products WHERE %s = %d ORDER BY id", column, value))
	if err != nil {
		return "", nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var id, category int
		var name string
		if err := rows.Scan(&id, &category, &name); err != nil {
			return "", nil, err
		}
		text, ids = text+fmt.Sprintln(id, category, name), append(ids, id)
	}
	return text, ids, rows.Err()
}

// product returns "" if there is none.
func (s *shop) product(ctx context.Context, id int) (string, error) {
	value, err := s.client.Fetch(ctx, fmt.Sprint("product:", id), time.Hour, func(ctx context.Context) (string, error) {
		text, _, err := s.query(ctx, "id", id)
		if err == nil && text == "" {
			return "", client.ErrNotFound
		}
		return text, err
	})
	if errors.Is(err, client.ErrNotFound) {
		return "", nil
	}
	return value, err
}

func (s *shop) page(ctx context.Context, category int) (string, error) {
	return s.client.Fetch(ctx, fmt.Sprint("page:", category), time.Hour, func(ctx context.Context) (string, error) {
		text, ids, err := s.query(ctx, "category", category)
		client.AddTags(ctx, fmt.Sprint("category:", category))
		for _, id := range ids {
			client.AddTags(ctx, fmt.Sprint("product:", id))
		}
		return text, err
	})
}

func (s *shop) read(ctx context.Context, random *rand.Rand) {
	// Errors are expected while something is down.
	_, _ = s.product(ctx, int(s.recent[random.IntN(len(s.recent))].Load()))
	_, _ = s.page(ctx, random.IntN(shopCategories))
}

func (s *shop) write(ctx context.Context, random *rand.Rand) {
	tx, err := s.BeginTx(ctx, nil)
	if err != nil {
		return
	}
	defer tx.Rollback() //nolint:errcheck // it fails after a commit
	for range 1 + random.IntN(3) {
		id, other, category := random.IntN(shopIDs), random.IntN(shopIDs), random.IntN(shopCategories)
		s.recent[random.IntN(len(s.recent))].Store(int64(id))
		statements := []string{
			fmt.Sprintf("INSERT INTO products VALUES (%d, %d, 'new')", id, category),
			fmt.Sprintf("UPDATE products SET name = '%d' WHERE id = %d", random.Int(), id),
			fmt.Sprintf("UPDATE products SET category = %d WHERE id = %d", category, id),
			fmt.Sprintf("UPDATE products SET id = %d WHERE id = %d", other, id),
			fmt.Sprintf("DELETE FROM products WHERE id = %d", id),
		}
		if _, err := tx.ExecContext(ctx, statements[random.IntN(len(statements))]); err != nil {
			return
		}
	}
	if random.IntN(5) > 0 && tx.Commit() == nil {
		s.commits.Add(1)
	}
}

// trade runs readers and writers, with some commits before and after each fault.
func (s *shop) trade(faults ...func()) {
	ctx, stop := context.WithCancel(s.t.Context())
	var traders sync.WaitGroup
	defer traders.Wait()
	defer stop()
	for seed, act := range []func(context.Context, *rand.Rand){s.write, s.write, s.read, s.read} {
		traders.Go(func() {
			for random := rand.New(rand.NewPCG(uint64(seed), 0)); ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				act(s.t.Context(), random) // a commit that was cancelled might land after the end
			}
		})
	}
	for _, fault := range faults {
		s.awaitCommits()
		fault()
	}
	s.awaitCommits()
}

func (s *shop) awaitCommits() {
	goal := s.commits.Load() + 30
	harness.Eventually(s.t, "commits", func() error {
		if s.commits.Load() < goal {
			return errors.New("there are too few")
		}
		return nil
	})
}

// differences reads everything through the cache, which also fills it, and compares that with the database.
func (s *shop) differences() (wrong []string) {
	var mu sync.Mutex
	var readers sync.WaitGroup
	compare := func(column string, from, to int, fetch func(context.Context, int) (string, error)) {
		for n := from; n < to; n++ {
			// A key whose loads failed while the database was down is refused until its back-off ends.
			// Only errors are waited out: the first value that comes is the one that is compared.
			var cached, stored string
			harness.Eventually(s.t, fmt.Sprint(column, " ", n), func() (err error) {
				if stored, _, err = s.query(s.t.Context(), column, n); err == nil {
					cached, err = fetch(s.t.Context(), n)
				}
				return err
			})
			if cached != stored {
				mu.Lock()
				wrong = append(wrong, fmt.Sprintf("%s %d is cached as %q, and stored as %q", column, n, cached, stored))
				mu.Unlock()
			}
		}
	}
	const parts = 6
	for i := range parts {
		readers.Go(func() { compare("id", i*shopIDs/parts, (i+1)*shopIDs/parts, s.product) })
	}
	readers.Go(func() { compare("category", 0, shopCategories, s.page) })
	readers.Wait()
	return wrong
}

func theCacheEndsUpRight(t *testing.T, server *origin.Server) {
	s := newShop(t, server)
	leader := s.cluster.Leader()
	s.feed = origin.StartFeed(t, s.file, append([]string{leader.Addr}, s.cluster.Addrs()...)...)
	require.Empty(t, s.differences())
	s.trade(
		func() {
			s.feed.Kill()
			s.awaitCommits()
			s.feed.Launch()
			s.feed.WaitLog("(?s)is current.*is current")
		},
		func() {
			leader.Kill()
			s.cluster.Leader()
			s.awaitCommits()
			s.cluster.Start()
		},
		server.Restart,
	)
	s.cache = s.cluster.Leader().Dial()
	s.settle()
	s.await("0", "BF.CHECK", "ids", "none")
	assert.Empty(t, s.differences())
	// To clear everything would also make it right. MySQL may have to, if it was killed in the middle of an event.
	assert.Equal(t, 1, strings.Count(s.feed.Log(), clears)-strings.Count(s.feed.Log(), "cannot be read on")/2, s.feed.Log())
}

func withoutAFeedItDoesNot(t *testing.T, server *origin.Server) {
	s := newShop(t, server)
	require.Empty(t, s.differences())
	s.trade()
	assert.NotEmpty(t, s.differences())
}
