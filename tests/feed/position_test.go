//go:build external

package feed_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/feed/origin"
	"github.com/corral-cache/corral/tests/harness"
)

const clears = "clears what is mapped"

func aStoppedFeedMissesNothing(t *testing.T, server *origin.Server) {
	r := startRig(t, server, products, productsTable, "CREATE TABLE brands (id int PRIMARY KEY)")
	r.feed.Terminate()
	r.store("product:1", "product:2", "brand:1")
	r.Run("INSERT INTO products VALUES (1, 10, 'a')")
	r.await("1", "BF.CHECK", "ids", 2) // it fails open
	assert.Regexp(t, `(?s)feed shop\d+: stopped, lag .*warning: a feed is stopped`, r.cache.Do("DIAGNOSE").Text)

	// A table that is new in the file is cleared, and the others are not.
	r.remap(products + "\tbrands: {keys: ['brand:{id}']}")
	r.start()
	r.expect("MISS", "product:1", "brand:1")
	r.expect("HIT", "product:2")
	r.cache.Expect("[1 0]", "BF.MCHECK", "ids", 1, 2)
	assert.NotContains(t, r.feed.Log(), clears)
	assert.Regexp(t, `state=current,lag_ms=\d+,filters=1`, r.cache.Info("feed0"))

	drop := []string{harness.Binary(t), "feed", r.file, "--addr", r.node.Addr, "--drop"}
	_, _, err := harness.Shell{}.Try(drop...)
	require.ErrorContains(t, err, "the feed is running")
	r.feed.Terminate()
	out := harness.Run(t, drop...)
	assert.Contains(t, out, pick(server, "Removed the replication slot corral_"+r.Name, `Removed the filter "ids"`))
	r.cache.Expect("[]", "FEED.LIST")
	r.cache.Expect("0", "EXISTS", "ids")
	assert.Contains(t, harness.Run(t, drop...), "nothing to remove")

	if server.Engine == origin.Postgres { // a slot does not outlive its Corral
		r.Run("SELECT pg_create_logical_replication_slot('corral_" + r.Name + "', 'pgoutput')")
		r.node.Kill()
		out, _, err = harness.Shell{}.Try(drop...)
		require.ErrorContains(t, err, "nothing was removed from Corral")
		assert.Contains(t, out, "Removed the replication slot")
	}
}

func aStandbyTakesOverFromAFrozenFeed(t *testing.T, server *origin.Server) {
	r := startRig(t, server, products, productsTable)
	standby := origin.SpawnFeed(t, r.file, r.node.Addr)
	standby.WaitLog("stands by")
	r.store("product:1", "product:2")
	r.feed.Signal(syscall.SIGSTOP)
	r.commit("INSERT INTO products VALUES (1, 10, 'a')")
	r.expect("MISS", "product:1")

	r.feed.Signal(syscall.SIGCONT)
	r.feed.WaitLog("stands by")
	standby.Terminate()
	r.settle()
	r.expect("HIT", "product:2")
}

func againRepeatsAndHoldsThePosition(t *testing.T, server *origin.Server) {
	r := startRig(t, server, products+"again: 6s", productsTable)
	r.awaitNewPosition("")
	r.commit("INSERT INTO products VALUES (1, 10, 'a')")
	r.store("product:1") // as a reader would, from a replica that is behind
	r.await("0", "EXISTS", "product:1")

	// A feed that ends before the repeat leaves it to the next.
	r.store("product:2")
	r.Run("INSERT INTO products VALUES (2, 10, 'b')")
	r.await("0", "EXISTS", "product:2")
	r.store("product:2")
	r.awaitNewPosition(r.position())
	r.feed.Terminate()
	r.start()
	r.await("0", "EXISTS", "product:2")
	assert.NotContains(t, r.feed.Log(), clears)
}

// loseThePosition changes rows while no feed runs, and expects the next to put the cache right
// without the log, and to name the cause.
func (r *rig) loseThePosition(cause string, lose func()) {
	r.awaitNewPosition("")
	r.feed.Terminate()
	r.store("product:1", "other")
	r.markAbsent("product:2")
	r.storePages("category:10")
	r.Run("DELETE FROM products", "INSERT INTO products VALUES (2, 10, 'b')")
	lose()
	r.start()
	assert.Regexp(r.t, clears+".*"+cause, r.feed.Log())
	r.expect("MISS", "product:1", "product:2", "page:category:10")
	r.expect("HIT", "other")
	r.cache.Expect("[0 1]", "BF.MCHECK", "ids", 1, 2)
}

func aDroppedSlotIsNoticed(t *testing.T, server *origin.Server) {
	r := startRig(t, server, products, productsTable, "INSERT INTO products VALUES (1, 10, 'a')")
	r.loseThePosition("was dropped", r.dropSlot)
	r.loseThePosition("has moved past", func() {
		r.dropSlot()
		r.Run("SELECT pg_create_logical_replication_slot('corral_" + r.Name + "', 'pgoutput')")
	})
}

func aPurgedLogIsNoticed(t *testing.T, server *origin.Server) {
	r := startRig(t, server, products, productsTable, "INSERT INTO products VALUES (1, 10, 'a')")
	reset := "RESET MASTER"
	if server.Engine == origin.MySQL {
		reset = "RESET BINARY LOGS AND GTIDS"
	}
	r.loseThePosition("(was reset|cannot be read on)", func() {
		// The new file has the old one's name, and grows past the position.
		r.Run("DO SLEEP(1)", reset, "CREATE TABLE filler AS SELECT 1 AS n WHERE false", "INSERT INTO filler SELECT n FROM "+r.Series(100_000))
	})
	r.commit("FLUSH BINARY LOGS")
	r.loseThePosition("was purged", func() {
		r.Run("FLUSH BINARY LOGS")
		harness.Eventually(t, "the purge", func() error {
			r.Run("PURGE BINARY LOGS TO 'binlog.000003'")
			var first string
			require.NoError(t, r.QueryRow("SHOW BINLOG EVENTS LIMIT 1").Scan(&first, new(any), new(any), new(any), new(any), new(any)))
			if first != "binlog.000003" {
				return fmt.Errorf("%s is still there", first)
			}
			return nil
		})
	})
}

// No feed runs meanwhile, so only the catalog can tell of it.
func anUnloggedSpellIsNoticed(t *testing.T, server *origin.Server) {
	r := newRig(t, server, products, productsTable)
	r.Run("DROP PUBLICATION corral_"+r.Name, "CREATE PUBLICATION corral_"+r.Name+" FOR ALL TABLES")
	r.start()
	r.awaitNewPosition("")
	r.feed.Terminate()
	r.markAbsent("product:1")
	r.Run("ALTER TABLE products SET UNLOGGED", "INSERT INTO products VALUES (1, 10, 'a')", "ALTER TABLE products SET LOGGED")
	r.start()
	r.expect("MISS", "product:1")
	r.await("[1 0]", "BF.MCHECK", "ids", 1, 2)
}

func anIgnoredDatabaseVoidsThePosition(t *testing.T, server *origin.Server) {
	r := startRig(t, server, products, productsTable)
	r.SetMaxIdleConns(0) // a connection does not outlast a restart
	r.loseThePosition("out of the log", func() {
		usual := server.Args
		server.Args = slices.Concat(usual, []string{"--binlog-ignore-db=" + r.Name})
		server.Restart()
		assert.Contains(t, r.refusal(), "binlog_ignore_db keeps")
		server.Args = usual
		server.Restart()
	})
}

func aRestoredCorralIsNoticed(t *testing.T, server *origin.Server) {
	r := newRig(t, server, products, productsTable, "INSERT INTO products VALUES (1, 10, 'a')")
	r.node = harness.StartNode(t, harness.Options{})
	r.cache = r.node.Dial()
	r.start()
	r.loseThePosition("flushed or restored", func() {
		backup := filepath.Join(t.TempDir(), "backup")
		harness.Run(t, harness.Binary(t), "backup", backup, "--addr", r.node.Addr)
		r.node = harness.NewNode(t, harness.Options{})
		harness.Run(t, harness.Binary(t), "restore", backup, "--dir", r.node.Dir)
		r.node.Restart()
		r.cache = r.node.Dial()
	})
}

func filtersAreKeptWhole(t *testing.T, server *origin.Server) {
	const rows = 30_000
	r := newRig(t, server, products, productsTable)
	r.Run("INSERT INTO products (id) SELECT n FROM " + r.Series(rows))
	feed := origin.SpawnFeed(t, r.file, r.node.Addr)
	last := rows
	// Rows are added all through the first build, and through those after a flush and a DEL.
	for _, loss := range [][]any{{"PING"}, {"FLUSHDB"}, {"DEL", "ids"}} {
		require.NoError(t, r.cache.Do(loss...).Err())
		feed.Await("the filter", func() error {
			last++
			r.Run(fmt.Sprintf("INSERT INTO products (id) VALUES (%d)", last))
			if r.cache.Do("BF.CHECK", "ids", "none").Int() == 1 {
				return fmt.Errorf("it lets everything through")
			}
			return nil
		})
		r.settle()
		r.cache.Each(last, func(i int) []any { return []any{"BF.EXISTS", "ids", i + 1} }, func(i int, reply harness.Reply) {
			require.EqualValues(t, 1, reply.Int(), "row %d is hidden", i+1)
		})
	}
}

func anIdleFeedHoldsNoLog(t *testing.T, server *origin.Server) {
	r := startRig(t, server, products, productsTable)
	other := server.NewDatabase(t)
	other.Run("CREATE TABLE noise AS SELECT n FROM " + other.Series(10_000))
	var written string
	require.NoError(t, r.QueryRow("SELECT pg_current_wal_lsn()::text").Scan(&written))
	r.feed.Await("the slot", func() error {
		r.Run("CHECKPOINT") // which lets the slot's start move
		return r.QueryRow("SELECT 1 FROM pg_replication_slots WHERE database = current_database() AND restart_lsn >= $1::text::pg_lsn", written).Scan(new(int))
	})
}

func invalidationWaitsForTheStandby(t *testing.T, server *origin.Server) {
	startRig(t, server, products, productsTable).commitWithoutStandby()
}

// MariaDB reports the next file's position as committed, while the commit that filled the last one waits.
func itAlsoWaitsAtTheEndOfAFile(t *testing.T, server *origin.Server) {
	r := startRig(t, server, products, productsTable)
	r.commit("CREATE TABLE filler AS SELECT REPEAT('x', 5000) AS x")
	r.Run("SET GLOBAL max_binlog_size = 4096")
	defer r.Run("SET GLOBAL max_binlog_size = DEFAULT")
	r.commitWithoutStandby()
}

// The standby never answers, so the commit is in the log and stays invisible until the server gives up on it.
func (r *rig) commitWithoutStandby() {
	t, server := r.t, r.Server
	var demand, giveUp, afterwards []string
	switch server.Engine {
	case origin.Postgres:
		demand = []string{"ALTER SYSTEM SET synchronous_standby_names = 'absent'", "SELECT pg_reload_conf()", "CHECKPOINT"}
		giveUp = []string{"ALTER SYSTEM RESET synchronous_standby_names", "SELECT pg_reload_conf()"}
	case origin.MariaDB:
		demand = []string{"SET GLOBAL rpl_semi_sync_master_wait_point = AFTER_SYNC, GLOBAL rpl_semi_sync_master_timeout = 3000, GLOBAL rpl_semi_sync_master_enabled = ON"}
		afterwards = []string{"SET GLOBAL rpl_semi_sync_master_enabled = OFF"}
	case origin.MySQL:
		demand = []string{"INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'", "SET GLOBAL rpl_semi_sync_source_timeout = 3000, GLOBAL rpl_semi_sync_source_enabled = ON"}
	}
	r.Run(demand...)
	r.store("product:1")
	committed := make(chan error)
	go func() {
		_, err := r.Exec("INSERT INTO products VALUES (1, 10, 'a')")
		committed <- err
	}()
	visible := func() bool { return r.QueryRow("SELECT id FROM products").Scan(new(int)) == nil }
	r.feed.Await("the feed to fall behind", func() error {
		dropped := r.cache.Do("EXISTS", "product:1").Int() == 0
		if visible() { // the machine was so slow that the server has given up
			return nil
		}
		require.False(t, dropped, "the key was dropped while readers would load the old row")
		if r.cache.Do("FEED.LIST").Items[0].Items[7].Int() < 1500 {
			return fmt.Errorf("it is current")
		}
		return nil
	})
	r.Run(giveUp...)
	require.NoError(t, <-committed)
	r.Run(afterwards...)
	r.await("0", "EXISTS", "product:1")
}
