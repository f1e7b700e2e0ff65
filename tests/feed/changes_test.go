//go:build external

package feed_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/feed/origin"
)

func changesDropKeysAndTags(t *testing.T, server *origin.Server) {
	r := startRig(t, server, products+`
	brands: {keys: ["brand:{id}"], tags: ["brand:{id}"], stale: true}`,
		productsTable, "INSERT INTO products VALUES (1, 10, 'a'), (2, NULL, 'b')", "CREATE TABLE brands (id int PRIMARY KEY)")
	r.cache.Expect("[1 1 0]", "BF.MCHECK", "ids", 1, 2, 3)
	fill := func() {
		r.store("product:1", "product:2", "product:4")
		r.storePages("category:10", "category:11", "category:")
	}

	fill()
	r.markAbsent("product:3")
	r.commit("INSERT INTO products VALUES (3, 11, 'c')")
	r.expect("MISS", "product:3", "page:category:11")
	r.expect("HIT", "product:1", "page:category:10")
	r.cache.Expect("1", "BF.CHECK", "ids", 3)

	fill()
	r.commit("UPDATE products SET id = 4, category = 11 WHERE id = 1")
	r.expect("MISS", "product:1", "product:4", "page:category:10", "page:category:11")
	r.cache.Expect("1", "BF.CHECK", "ids", 4)

	fill()
	r.commit("BEGIN; DELETE FROM products; INSERT INTO products VALUES (5, 10, 'e'); ROLLBACK",
		"BEGIN; DELETE FROM products WHERE id = 2; SAVEPOINT s; UPDATE products SET name = 'x'; ROLLBACK TO SAVEPOINT s; COMMIT")
	r.expect("MISS", "product:2")
	r.expect("HIT", "product:4", "page:category:10", "page:category:11", "page:category:")
	r.cache.Expect("0", "BF.CHECK", "ids", 5)

	r.store("brand:1")
	r.storePages("brand:1")
	r.cache.Expect("1", "HSET", "brand:2", "name", "old")
	r.commit("INSERT INTO brands VALUES (1), (2)")
	r.expect("STALE", "brand:1", "page:brand:1")
	r.expect("MISS", "brand:2")
	assert.NotContains(t, r.feed.Log(), "interrupted")
}

// A spelling is a column's type, a value in SQL, and the value as it is in a key.
type spelling struct{ columnType, literal, text string }

const someUUID = "6ccd780c-baba-1026-9564-5b8c65602400"

func spellings(engine origin.Engine) []spelling {
	all := []spelling{
		{"smallint", "-32768", "-32768"}, {"bigint", "9223372036854775807", "9223372036854775807"},
		{"varchar(20)", "' Żółw: 🐢 '", " Żółw: 🐢 "}, {"text", "'a''b'", "a'b"}, {"varchar(5)", "''", ""},
	}
	if engine != origin.MySQL {
		all = append(all, spelling{"uuid", "'" + strings.ToUpper(someUUID) + "'", someUUID})
	}
	if engine == origin.Postgres {
		return append(all, spelling{"mood", "'glad'", "glad"}, spelling{"serial_number", "7", "7"})
	}
	return append(all,
		spelling{"tinyint unsigned", "255", "255"}, spelling{"mediumint unsigned", "16777215", "16777215"}, spelling{"mediumint", "-1", "-1"},
		spelling{"bigint unsigned", "18446744073709551615", "18446744073709551615"}, spelling{"char(8)", "'ab  '", "ab"},
		spelling{"varchar(9) COLLATE latin1_bin", "CONCAT('café €', CHAR(0xC281 USING utf8mb4))", "café €\u0081"},
		spelling{"enum('sad', 'glüh') COLLATE latin1_bin", "'glüh'", "glüh"}, spelling{"varchar(9) COLLATE utf8mb4_bin", "'é'", "é"})
}

// Each value goes once through the scan that builds a filter, and once through the log.
func valuesAreSpelledAsApplicationsDo(t *testing.T, server *origin.Server) {
	// The first columns are not mapped. They shift the signs and character sets of the rest.
	columns := []string{"id int PRIMARY KEY", "price decimal(5, 2)", "doc json", pick(server, "born date", "born year"), pick(server, "flags bit(3)", "spot point")}
	literals := []string{"1.5", "'{}'", "NULL", "NULL"}
	var templates, filters, keys []string
	all := spellings(server.Engine)
	for i, s := range all {
		columns, literals = append(columns, fmt.Sprintf("c%d %s", i, s.columnType)), append(literals, s.literal)
		templates, keys = append(templates, fmt.Sprintf(`"c%d:{c%[1]d}"`, i)), append(keys, fmt.Sprintf("c%d:%s", i, s.text))
		filters = append(filters, fmt.Sprintf(`f%d: "{id}/{c%[1]d}"`, i))
	}
	insert := func(id int) string {
		return fmt.Sprintf("INSERT INTO things VALUES (%d, %s)", id, strings.Join(literals, ", "))
	}
	r := startRig(t, server, fmt.Sprintf("\n\tthings: {keys: [%s], filters: {%s}}", strings.Join(templates, ", "), strings.Join(filters, ", ")),
		pick(server, "CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE DOMAIN serial_number AS int", "DO 0"),
		"CREATE TABLE things ("+strings.Join(columns, ", ")+")"+pick(server, "", " COLLATE utf8mb4_bin"), insert(1))
	r.store(keys...)
	r.commit(insert(2))
	r.expect("MISS", keys...)
	for i, s := range all {
		r.cache.Expect("[1 1 0]", "BF.MCHECK", fmt.Sprint("f", i), "1/"+s.text, "2/"+s.text, "3/"+s.text)
	}
	r.store(keys...)
	r.commit("TRUNCATE things")
	r.expect("MISS", keys...)
}

func truncateClearsWholeTemplates(t *testing.T, server *origin.Server) {
	r := startRig(t, server, products+`
	users: {keys: ["user:{id}", "login:{name}"]}`, productsTable, "CREATE TABLE users (id int PRIMARY KEY, name varchar(20))")
	r.store("user:42", "user:42:profile", "login:ann", "login:a:b", "product:1")
	r.cache.Expect("OK", "MSET", "user:42:session", "s", "login:ann:session", "s", "login:bob", "v")
	r.storePages("other")
	token := r.cache.Do("GETORLOCK", "user:7").Items[2].Text

	r.commit("TRUNCATE TABLE users")
	r.expect("MISS", "user:42", "login:ann", "login:a:b", "login:bob")
	r.expect("HIT", "user:42:profile", "user:42:session", "login:ann:session", "product:1", "page:other")
	r.cache.Expect("0", "FILL", "user:7", token, "old", "1h")

	r.commit("/* nightly */ truncate products")
	r.expect("MISS", "product:1", "page:other")
}

func schemaChangesAreFollowedOrNamed(t *testing.T, server *origin.Server) {
	r := startRig(t, server, products, productsTable, "INSERT INTO products VALUES (1, 10, 'a')")
	r.store("product:1")
	r.commit("CREATE TABLE orders (product bigint REFERENCES products (id))", "CREATE INDEX by_name ON products (name)", "DROP TABLE orders")
	r.expect("HIT", "product:1")

	// A column that is added changes every row, and the log has none of them.
	r.Run("ALTER TABLE products ADD COLUMN stock int DEFAULT 5" + pick(server, "", " FIRST"))
	r.await("0", "EXISTS", "product:1")
	r.settle()
	r.store("product:2")
	r.commit("INSERT INTO products (id, category) VALUES (2, 10)")
	r.expect("MISS", "product:2")
	r.await("[1 1 0]", "BF.MCHECK", "ids", 1, 2, 3)

	r.Run("ALTER TABLE products RENAME COLUMN category TO section")
	require.Equal(t, 1, r.feed.Wait())
	assert.Contains(t, r.feed.Log(), `The table products has no column "category". It has: `)
}

func partitionsAreFollowed(t *testing.T, server *origin.Server) {
	r := startRig(t, server, `
	events: {keys: ["event:{id}"], filters: {ids: "{id}"}}`,
		"CREATE TABLE events (id int PRIMARY KEY, note text) PARTITION BY RANGE (id)",
		" CREATE TABLE low PARTITION OF events FOR VALUES FROM (0) TO (100)",
		" CREATE TABLE high (note text, id int PRIMARY KEY); ALTER TABLE events ATTACH PARTITION high FOR VALUES FROM (100) TO (200)",
		"INSERT INTO events VALUES (1), (2)")
	r.store("event:1", "event:2", "event:101")
	r.commit("UPDATE events SET id = 101 WHERE id = 1")
	r.expect("MISS", "event:1", "event:101")
	r.expect("HIT", "event:2")

	r.commit("TRUNCATE low")
	r.expect("MISS", "event:2")

	r.markAbsent("event:201")
	r.Run("CREATE TABLE top (LIKE events INCLUDING ALL); INSERT INTO top VALUES (201); ALTER TABLE events ATTACH PARTITION top FOR VALUES FROM (200) TO (300)")
	r.await("[MISS nil nil]", "PEEK", "event:201")
	r.await("[1 1 0]", "BF.MCHECK", "ids", 101, 201, 202)
}

func aRenamedLabelIsFollowed(t *testing.T, server *origin.Server) {
	r := startRig(t, server, `
	people: {filters: {moods: "{mood}"}}`, "CREATE TYPE mood AS ENUM ('glad')", "CREATE TABLE people (mood mood)", "INSERT INTO people VALUES ('glad')")
	r.Run("ALTER TYPE mood RENAME VALUE 'glad' TO 'happy'")
	r.await("[0 1]", "BF.MCHECK", "moods", "glad", "happy")
}

// The log leaves a long value out of the new row, if the update has not changed it.
func longValuesThatStayAreKnown(t *testing.T, server *origin.Server) {
	path := strings.Repeat("/long", 500)
	r := newRig(t, server, `
	pages: {keys: ["{id}@{path}"]}
	links: {keys: ["link:{path}"]}`,
		"CREATE TABLE pages (id int, path text); ALTER TABLE pages ALTER path SET STORAGE EXTERNAL",
		"CREATE TABLE links (path text PRIMARY KEY, hits int); ALTER TABLE links ALTER path SET STORAGE EXTERNAL",
		fmt.Sprintf("INSERT INTO pages VALUES (1, '%s'), (3, repeat('x', 40000)); INSERT INTO links VALUES ('%[1]s', 0)", path))
	r.Run("ALTER TABLE links REPLICA IDENTITY DEFAULT")
	r.start()
	keys := []string{"1@" + path, "2@" + path, "link:" + path}
	r.store(append(keys, "9@x")...)
	r.commit("UPDATE pages SET id = id + 1", "UPDATE links SET hits = 1")
	r.expect("MISS", keys...)
	r.expect("HIT", "9@x")
}

func twoPhaseCommitsCountWhenCommitted(t *testing.T, server *origin.Server) {
	r := startRig(t, server, products, productsTable)
	prepare := func(id int) (finish func(verb string)) {
		conn, err := r.Conn(t.Context())
		require.NoError(t, err)
		run := func(statement string) {
			_, err := conn.ExecContext(t.Context(), statement)
			require.NoError(t, err)
		}
		run(fmt.Sprintf("XA START '%d'; INSERT INTO products (id) VALUES (%[1]d); XA END '%[1]d'; XA PREPARE '%[1]d'", id))
		return func(verb string) {
			run(fmt.Sprintf("XA %s '%d'", verb, id))
			conn.Close()
		}
	}
	r.store("product:1", "product:2", "product:3")
	finishFirst, finishSecond := prepare(1), prepare(2)
	r.commit("XA START 'c'; INSERT INTO products (id) VALUES (3); XA END 'c'; XA COMMIT 'c' ONE PHASE")
	r.expect("HIT", "product:1", "product:2")
	r.expect("MISS", "product:3")

	// The next feed starts at the second, and so reads the commit of the first without its rows.
	finishThird := prepare(4)
	finishFirst("COMMIT")
	r.settle()
	r.expect("MISS", "product:1")
	for range 2 { // the first may be from a beat that was already under way
		before := r.position()
		r.settle()
		r.awaitNewPosition(before)
	}
	r.feed.Terminate()
	r.store("product:4")
	r.start()
	finishSecond("ROLLBACK")
	finishThird("COMMIT")
	r.settle()
	r.expect("MISS", "product:4")
	r.expect("HIT", "product:2")

	// A feed that starts afresh has not seen what was prepared.
	finishLast := prepare(5)
	r.feed.Terminate()
	r.cache.Expect("OK", "FLUSHDB")
	r.start()
	r.markAbsent("product:5")
	finishLast("COMMIT")
	r.settle()
	r.expect("MISS", "product:5")
	r.await("[1 0]", "BF.MCHECK", "ids", 5, 6)
}

func sessionsThatLogLessLoseNothing(t *testing.T, server *origin.Server) {
	r := startRig(t, server, products, productsTable, "INSERT INTO products VALUES (1, 10, 'a')")
	r.markAbsent("product:2")
	r.commit("SET binlog_format = STATEMENT; INSERT INTO `products` VALUES (2, 10, 'b'); SET binlog_format = ROW")
	r.expect("MISS", "product:2")
	r.await("[1 1 0]", "BF.MCHECK", "ids", 1, 2, 3)

	r.Run("CREATE VIEW shown AS SELECT * FROM products")
	r.store("product:2")
	r.commit("SET binlog_format = STATEMENT; UPDATE shown SET name = 'c'; SET binlog_format = ROW")
	r.expect("MISS", "product:2")

	r.storePages("category:10")
	r.commit("SET binlog_row_image = MINIMAL; DELETE FROM products WHERE id = 1; SET binlog_row_image = FULL")
	r.expect("MISS", "page:category:10")
	r.feed.WaitLog("logged without its column category")

	if server.Engine == origin.MySQL {
		r.store("product:2", "product:9")
		r.commit("SET binlog_transaction_compression = ON; UPDATE products SET name = REPEAT('z', 100); SET binlog_transaction_compression = OFF")
		r.expect("MISS", "product:2")
		r.expect("HIT", "product:9")
	}
}

func aLargeTransactionTakesLittleMemory(t *testing.T, server *origin.Server) {
	const rows, width = 100_000, 1000
	r := startRig(t, server, `
	notes: {keys: ["note:{id}:{body}"]}`, "CREATE TABLE notes (id int, body text)")
	last := fmt.Sprintf("note:%d:%s", rows, strings.Repeat("x", width))
	r.store(last)
	before := r.feed.RSS()
	r.Run(fmt.Sprintf("INSERT INTO notes SELECT n, repeat('x', %d) FROM %s", width, r.Series(rows)))
	most := before
	r.feed.Await("the last row", func() error {
		most = max(most, r.feed.RSS())
		if r.cache.Do("EXISTS", last).Int() == 1 {
			return fmt.Errorf("it is still cached")
		}
		return nil
	})
	assert.Less(t, most-before, int64(rows*width/2))
}
