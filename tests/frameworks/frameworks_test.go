//go:build external

// Package frameworks sends herds through unmodified web frameworks, to a cluster with
// an AUTO guard and to Redis, and counts the queries that reach the database.
package frameworks

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

const drivers = "tests/frameworks/drivers"

type framework struct {
	name  string
	guard string // as the manual gives it
	start func(*testing.T) []caller

	forks       bool // Its callers are processes, so they cannot share a client.
	multiplexes bool // The threads of a process share one connection.
	coalesces   bool // The threads of a process share one call.
}

func frameworks(t *testing.T) []framework {
	dir, python := harness.Workspace(t, drivers), harness.Tool(t, "django", "python")
	driver := func(program, file string, args ...string) func(*testing.T) []caller {
		return func(t *testing.T) []caller {
			return startDriver(t, append([]string{program, filepath.Join(dir, file)}, args...)...)
		}
	}
	dotnet := func(buffered bool) func(*testing.T) []caller {
		return func(t *testing.T) []caller { return startDotnet(t, buffered) }
	}
	return []framework{
		{name: "Django", guard: "GUARD.SET :*: AUTO", start: driver(python, "python.py", "django")},
		{name: "django-redis", guard: "GUARD.SET :*: AUTO", start: driver(python, "python.py", "django-redis")},
		{name: "Flask cached", guard: "GUARD.SET flask_cache_ AUTO", start: driver(python, "python.py", "flask-cached")},
		{name: "Flask memoize", guard: "GUARD.SET flask_cache_ AUTO", start: driver(python, "python.py", "flask-memoize")},
		{name: "Rails", guard: "GUARD.SET app: AUTO JITTER 10%", start: driver("ruby", "rails.rb")},
		{name: "Laravel", guard: "GUARD.SET laravel_database_laravel_cache: AUTO", start: driver("php", "laravel.php"), forks: true},
		{name: "Symfony", guard: "GUARD.SET app: AUTO", start: driver("php", "symfony.php"), forks: true},
		{name: "cache-manager", guard: "GUARD.SET keyv: AUTO JITTER 10%", start: driver("node", "cache-manager.mjs"), multiplexes: true, coalesces: true},
		{name: "dotnet Get", guard: "GUARD.SET app: AUTO", start: dotnet(false), multiplexes: true},
		{name: "dotnet TryGet", guard: "GUARD.SET app: AUTO", start: dotnet(true), multiplexes: true},
	}
}

// apps returns a framework's callers in processes of each size.
func (f framework) apps(callers []caller, servers ...*harness.Server) (apps []app) {
	for _, threads := range []int{1, 4, 12} {
		if threads == 1 || !f.forks {
			apps = append(apps, app{framework: f, callers: callers, threads: threads, servers: servers})
		}
	}
	return apps
}

// most returns how many queries a herd may cost under AUTO. A connection that was given
// the miss is not held, and any thread of the loader's process may come to use it.
func (a app) most() int {
	if a.coalesces {
		return 1
	}
	return a.threads
}

// unprotected returns how many queries a herd costs when no read is held.
func (a app) unprotected() int {
	if a.coalesces {
		return herdSize / a.threads
	}
	return herdSize
}

// threeHerds returns the queries for a cold, an expired and a deleted key. The key
// "expired" must have been fetched before.
func (a app) threeHerds(t *testing.T) []int {
	cold := a.herd(t, "cold")
	a.alone(t, "fetch", "deleted", longTTL)
	a.alone(t, "delete", "deleted", 0)
	deleted := a.herd(t, "deleted")
	a.waitGone(t, "expired")
	return []int{cold, a.herd(t, "expired"), deleted}
}

// With -v, this prints the table in docs/performance.md.
func TestAHerdCostsOneQuery(t *testing.T) {
	var nodes []*harness.Server
	for _, node := range harness.StartCluster(t, harness.Options{}).Nodes {
		nodes = append(nodes, node.Server)
	}
	redis := harness.StartRedis(t, harness.Redis8)

	for _, f := range frameworks(t) {
		t.Run(f.name, func(t *testing.T) {
			callers := f.start(t)
			onRedis, onCorral := f.apps(callers, redis), f.apps(callers, nodes...)
			redis.Dial().Expect("OK", "FLUSHALL")
			nodes[0].Dial().Expect("OK", "FLUSHALL")
			setGuard(t, nodes[0], f.guard+" HOLD 30s")
			for i := range onCorral {
				onRedis[i].alone(t, "fetch", "expired", 1)
				onCorral[i].alone(t, "fetch", "expired", 1)
			}
			for i, a := range onCorral {
				without, with := onRedis[i].threeHerds(t), a.threeHerds(t)
				t.Logf("%2d threads to a process; cold, expired and deleted: Redis %v, Corral %v", a.threads, without, with)
				for i := range with {
					assert.Equal(t, a.unprotected(), without[i], "on Redis, with %d threads", a.threads)
					assert.LessOrEqual(t, with[i], a.most(), "with %d threads", a.threads)
				}
			}

			setGuard(t, nodes[0], f.guard)
			require.Equal(t, 1, onCorral[0].herdWithinDefaultHold(t))
		})
	}
}

// herdWithinDefaultHold is herd, but tries again if the machine was so slow that a
// hold may have ended.
func (a app) herdWithinDefaultHold(t *testing.T) (queries int) {
	const defaultHold = 900 * time.Millisecond
	tries := 0
	harness.Eventually(t, "a herd that ends within the hold", func() error {
		tries++
		began := time.Now()
		queries = a.herd(t, fmt.Sprint("try-", tries))
		if took := time.Since(began); took >= defaultHold {
			return fmt.Errorf("it took %v, and %d queries", took, queries)
		}
		return nil
	})
	return queries
}

// setGuard sends a GUARD.SET, which lasts until the test ends.
func setGuard(t *testing.T, node *harness.Server, line string) {
	var args []any
	for _, word := range harness.Words(t, line) {
		args = append(args, word)
	}
	conn := node.Dial()
	conn.Expect("OK", args...)
	t.Cleanup(func() { conn.Do("GUARD.DEL", args[1]) })
}

func TestTheManualGivesEachGuard(t *testing.T) {
	page := harness.Manual(t)["docs/guards.md"]
	for _, f := range frameworks(t) {
		assert.Contains(t, page, "`"+f.guard+"`", f.name)
	}
}

func TestDriversPassTheirLinters(t *testing.T) {
	shell := harness.Shell{Dir: harness.Workspace(t, drivers)}
	for _, linter := range [][]string{
		{harness.Tool(t, "python", "ruff"), "check", "--line-length=120", "python.py"},
		{harness.Tool(t, "python", "mypy"), "--strict", "--ignore-missing-imports", "python.py"},
		{"node_modules/.bin/eslint", "--max-warnings=0", "."},
		{"node_modules/.bin/tsc"},
		{"phpcs", "--standard=PSR12", "callers.php", "laravel.php", "symfony.php"},
		{"rubocop", "--cache=false", "--config=rubocop.yml", "rails.rb"},
	} {
		t.Run(filepath.Base(linter[0]), func(t *testing.T) {
			t.Parallel()
			shell.Run(t, linter...)
		})
	}
}
