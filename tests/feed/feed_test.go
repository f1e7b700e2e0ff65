//go:build external

// Package feed_test runs "corral feed" between real databases and real nodes.
package feed_test

import (
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/feed/origin"
	"github.com/corral-cache/corral/tests/harness"
)

// A check is a test on a server that others use too.
type check func(*testing.T, *origin.Server)

var everywhere = []check{
	changesDropKeysAndTags, valuesAreSpelledAsApplicationsDo, truncateClearsWholeTemplates, aStoppedFeedMissesNothing,
	aStandbyTakesOverFromAFrozenFeed, againRepeatsAndHoldsThePosition, schemaChangesAreFollowedOrNamed, mistakesInTheTablesAreNamed,
	loginsWork, aScanGivesWayToAMigration,
}

func TestFeed(t *testing.T) {
	var engines sync.WaitGroup
	defer engines.Wait()
	run := func(engine origin.Engine, sideBySide []check, inTurn ...check) {
		engines.Go(func() { t.Run(string(engine), func(t *testing.T) { runChecks(t, engine, sideBySide, inTurn) }) })
	}
	run(origin.Postgres,
		append([]check{
			partitionsAreFollowed, aRenamedLabelIsFollowed, longValuesThatStayAreKnown, aDroppedSlotIsNoticed, aRestoredCorralIsNoticed, filtersAreKeptWhole,
			theCuresKeepWritesWorking, anUnloggedSpellIsNoticed,
		}, everywhere...),
		anIdleFeedHoldsNoLog, invalidationWaitsForTheStandby, aLargeTransactionTakesLittleMemory, theCacheEndsUpRight, withoutAFeedItDoesNot, thePrintedCuresWork)
	both := slices.Concat([]check{cascadesAreRefused}, everywhere)
	run(origin.MariaDB, both, twoPhaseCommitsCountWhenCommitted, sessionsThatLogLessLoseNothing,
		aPurgedLogIsNoticed, anIgnoredDatabaseVoidsThePosition, invalidationWaitsForTheStandby, itAlsoWaitsAtTheEndOfAFile, theCacheEndsUpRight, thePrintedCuresWork)
	run(origin.MySQL, both, twoPhaseCommitsCountWhenCommitted, sessionsThatLogLessLoseNothing,
		aPurgedLogIsNoticed, invalidationWaitsForTheStandby, theCacheEndsUpRight, thePrintedCuresWork)
}

// runChecks runs those that change the server itself, or that every feed of it would notice, last and one at a time.
func runChecks(t *testing.T, engine origin.Engine, sideBySide, inTurn []check) {
	server := origin.Start(t, engine)
	run := func(c check) {
		name := runtime.FuncForPC(reflect.ValueOf(c).Pointer()).Name()
		t.Run(name[strings.LastIndex(name, ".")+1:], func(t *testing.T) { c(t, server) })
	}
	var checks sync.WaitGroup
	for _, c := range sideBySide {
		checks.Go(func() { run(c) })
	}
	checks.Wait()
	for _, c := range inTurn {
		run(c)
	}
}

const (
	productsTable = "CREATE TABLE products (id bigint PRIMARY KEY, category int, name varchar(100))"
	products      = `
	products:
		keys: ["product:{id}"]
		tags: ["category:{category}"]
		filters: {ids: "{id}"}
`
)

// A rig is a database, a node, and a feed between them.
type rig struct {
	*origin.Database
	t     *testing.T
	node  *harness.Node
	cache *harness.Conn
	file  string
	feed  *harness.Process
}

// newRig makes the tables and a file that maps them, and starts no feed yet.
func newRig(t *testing.T, server *origin.Server, mapped string, schema ...string) *rig {
	r := &rig{Database: server.NewDatabase(t), t: t, node: harness.StartNode(t, harness.Options{Memory: true})}
	r.cache = r.node.Dial()
	r.Run(schema...)
	r.Run("CREATE TABLE ticks (n int PRIMARY KEY)", "INSERT INTO ticks VALUES (0)")
	r.remap(mapped)
	tables := []string{"ticks"}
	for _, statement := range schema {
		if rest, ok := strings.CutPrefix(statement, "CREATE TABLE "); ok {
			tables = append(tables, strings.Fields(rest)[0])
		}
	}
	r.Publish(tables...)
	if server.Engine == origin.Postgres {
		t.Cleanup(r.dropSlot)
	}
	return r
}

// startRig is newRig with a feed that is current.
func startRig(t *testing.T, server *origin.Server, mapped string, schema ...string) *rig {
	r := newRig(t, server, mapped, schema...)
	r.start()
	return r
}

func (r *rig) remap(mapped string) { r.file = r.File("tables:\n\tticks: {keys: tick}" + mapped) }

func (r *rig) start() { r.feed = origin.StartFeed(r.t, r.file, r.node.Addr) }

func (r *rig) dropSlot() {
	harness.Eventually(r.t, "dropping the slot", func() error {
		_, err := r.Exec("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE database = current_database()")
		return err
	})
}

// settle waits until the feed has applied all that was committed. The first tick may be in
// the same batch as those changes, and the second is in a later one.
func (r *rig) settle() {
	r.t.Helper()
	for range 2 {
		r.store("tick")
		r.Run("UPDATE ticks SET n = n + 1")
		r.await("0", "EXISTS", "tick")
	}
}

// commit runs statements, and waits for the feed.
func (r *rig) commit(statements ...string) {
	r.t.Helper()
	r.Run(statements...)
	r.settle()
}

// await repeats a command until it has this reply.
func (r *rig) await(want string, args ...any) {
	r.t.Helper()
	harness.Eventually(r.t, fmt.Sprintf("%v", args), func() error {
		if got := r.cache.Do(args...).String(); got != want {
			return fmt.Errorf("the reply is %s, and not %s", got, want)
		}
		return nil
	})
}

// store caches a value under each key.
func (r *rig) store(keys ...string) {
	for _, key := range keys {
		r.cache.Expect("OK", "SETLOGICAL", key, "v", "1h")
	}
}

// storePages caches a page for each tag.
func (r *rig) storePages(tags ...string) {
	for _, tag := range tags {
		r.cache.Expect("OK", "SETLOGICAL", "page:"+tag, "v", "1h", "TAG", tag)
	}
}

func (r *rig) markAbsent(key string) {
	r.cache.Expect("1", "FILLABSENT", key, r.cache.Do("GETORLOCK", key).Items[2].Text, "1h")
}

// expect requires the status that PEEK gives for each key.
func (r *rig) expect(status string, keys ...string) {
	r.t.Helper()
	for _, key := range keys {
		require.Equal(r.t, status, r.cache.Do("PEEK", key).Items[0].Text, "%.80s", key)
	}
}

// position returns the one that Corral has.
func (r *rig) position() string { return r.cache.Do("FEED.LIST").Items[0].Items[5].Text }

// awaitNewPosition waits until Corral has another position than this.
func (r *rig) awaitNewPosition(old string) {
	harness.Eventually(r.t, "the position", func() error {
		if r.position() == old {
			return fmt.Errorf("it is still %s", old)
		}
		return nil
	})
}

// refusal returns why the feed does not run.
func (r *rig) refusal() string {
	r.t.Helper()
	feed := origin.SpawnFeed(r.t, r.file, r.node.Addr)
	require.Equal(r.t, 1, feed.Wait())
	require.NotContains(r.t, feed.Log(), r.Server.Password)
	return feed.Log()
}

// pick returns the first text for PostgreSQL, and the second for the others.
func pick[V any](server *origin.Server, forPostgres, forMySQL V) V {
	if server.Engine == origin.Postgres {
		return forPostgres
	}
	return forMySQL
}
