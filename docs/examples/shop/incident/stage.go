package incident

import (
	"context"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/docs/examples/shop"
	"github.com/corral-cache/corral/tests/feed/origin"
	"github.com/corral-cache/corral/tests/harness"
)

// connections is the shop's pool, most of the 100 that PostgreSQL allows by default.
const connections = 90

// A Stage is a database, a cluster and the shop, on which incidents are played
// in turn.
type Stage struct {
	Cluster *harness.Cluster
	// Addr is the shop's HTTP address.
	Addr string

	t        harness.T
	db       shop.Postgres
	feed     *harness.Process
	products []shop.Product // by id
}

// NewStage starts PostgreSQL, three nodes and the shop, which all end with t.
// The shop fails requests that take longer than deadline.
func NewStage(t harness.T, deadline time.Duration) *Stage {
	s := &Stage{Addr: harness.FreeAddr(t), t: t, db: startPostgres(t), Cluster: harness.StartCluster(t, harness.Options{})}
	s.Exec(shop.Schema)
	s.products = query(s, pgx.RowToStructByPos[shop.Product], "SELECT id, name, cents FROM products ORDER BY id")
	require.Len(t, s.products, products)
	s.startShop(deadline)
	return s
}

func startPostgres(t harness.T) shop.Postgres {
	pool, err := pgxpool.New(context.Background(), origin.Start(t, origin.Postgres).URL("shop", "postgres"))
	require.NoError(t, err)
	t.Cleanup(pool.Close)
	return shop.Postgres{Pool: pool}
}

// startShop waits until the shop has opened its whole pool, as one would that
// has been up for a while.
func (s *Stage) startShop(deadline time.Duration) {
	binary := filepath.Join(s.t.TempDir(), "shop")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "./docs/examples/shop/serve")
	build.Dir = harness.Root(s.t)
	out, err := build.CombinedOutput()
	require.NoError(s.t, err, "%s", out)

	var sentinels []string
	for _, node := range s.Cluster.Nodes {
		sentinels = append(sentinels, node.SentinelAddr)
	}
	server := harness.NewProcess(s.t, binary, "-listen", s.Addr, "-sentinels", strings.Join(sentinels, ","), "-deadline", deadline.String())
	server.Env = []string{fmt.Sprintf("DATABASE_URL=%s&application_name=shop&pool_min_conns=%d&pool_max_conns=%[2]d",
		s.db.Config().ConnString(), connections)}
	server.Launch()
	server.Await("the shop", func() error {
		if n := s.backends("idle"); n < connections {
			return fmt.Errorf("it has %d connections", n)
		}
		conn, err := net.Dial("tcp", s.Addr)
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

// Reset starts any node that is down, and empties the cache. If the mode has
// them, it sets the guards and starts the feed.
func (s *Stage) Reset(mode Mode) {
	s.Cluster.Start()
	ctx, rdb := context.Background(), s.Cluster.Leader().Client()
	if s.feed != nil {
		s.feed.Terminate()
		s.feed = nil
	}
	require.NoError(s.t, rdb.Do(ctx, "GUARD.DEL", shop.Prefix).Err())
	require.NoError(s.t, rdb.FlushAll(ctx).Err())
	require.NoError(s.t, rdb.Do(ctx, "FEED.DEL", "shop").Err())
	if mode == Guarded {
		_, rest, _ := strings.Cut(shop.Feed, "\n") // the source has a port and a password of its own
		file := harness.WriteFile(s.t, "source: "+s.db.Config().ConnString()+"\n"+rest)
		s.feed = origin.StartFeed(s.t, file, s.Cluster.Addrs()...)
		require.NoError(s.t, shop.Protect(ctx, rdb))
	}
}

// Exec runs SQL behind the shop's back, as an administrator would.
func (s *Stage) Exec(sql string) {
	_, err := s.db.Exec(context.Background(), sql)
	require.NoError(s.t, err)
}

// backends counts the shop's connections that are in some state.
func (s *Stage) backends(state string) int {
	return query(s, pgx.RowTo[int], "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'shop' AND state = $1", state)[0]
}

func query[T any](s *Stage, row pgx.RowToFunc[T], sql string, args ...any) []T {
	rows, _ := s.db.Query(context.Background(), sql, args...) // CollectRows reports the error
	result, err := pgx.CollectRows(rows, row)
	require.NoError(s.t, err)
	return result
}

func (s *Stage) resetCounts() { s.Exec("TRUNCATE queries; SELECT pg_stat_statements_reset()") }

// count asks PostgreSQL what it was made to do.
func (s *Stage) count(start time.Time, r *Result) {
	harness.Eventually(s.t, "the last refresh", func() error {
		if n := s.backends("active"); n > 0 {
			return fmt.Errorf("%d queries are running", n)
		}
		return nil
	})
	r.Queries = query(s, pgx.RowTo[int], `SELECT coalesce(sum(calls), 0)::bigint FROM pg_stat_statements
		WHERE query LIKE 'SELECT id, name, cents FROM product(%'`)[0]
	r.AtOnce = query(s, pgx.RowTo[int], `SELECT coalesce(max(running), 0) FROM (
		SELECT sum(step) OVER (ORDER BY at, step) AS running
		FROM (SELECT began AS at, 1 AS step FROM queries UNION ALL SELECT ended, -1 FROM queries) AS steps) AS levels`)[0]
	r.Began = query(s, pgx.RowTo[time.Duration], "SELECT began - $1 FROM queries ORDER BY began", start)
}
