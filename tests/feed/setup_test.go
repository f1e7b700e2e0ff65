//go:build external

package feed_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/feed/origin"
	"github.com/corral-cache/corral/tests/harness"
)

func mistakesInTheTablesAreNamed(t *testing.T, server *origin.Server) {
	ambiguous := pick(server,
		[]string{"character(4)", "boolean", "numeric", "date", "bytea"},
		[]string{"int(5) unsigned zerofill", "tinyint(1)", "decimal(5,2)", "date", "binary(16)"})
	r := newRig(t, server, `
	odd: {keys: ["{a}:{b}:{c}:{d}:{e}", "k:{twice}:{wide}", "k:{nothing}"], filters: {logins: "{login}"}}
	missing: {keys: k}
	shown: {keys: k}`,
		pick(server, "CREATE COLLATION folded (provider = icu, locale = 'und-u-ks-level2', deterministic = false)", "DO 0"),
		"CREATE TABLE odd (id int PRIMARY KEY, login varchar(9)"+pick(server, " COLLATE folded", "")+", a "+ambiguous[0]+", b "+ambiguous[1]+", c "+ambiguous[2]+", d "+ambiguous[3]+", e "+ambiguous[4]+
			pick(server, ", twice int GENERATED ALWAYS AS (2 * id) STORED, wide text)", ", twice int AS (2 * id) VIRTUAL, wide text CHARACTER SET utf16)"),
		"CREATE VIEW shown AS SELECT id FROM odd")
	refusal := r.refusal()
	for _, columnType := range ambiguous {
		assert.Contains(t, refusal, " is "+columnType+", which applications spell in different ways")
	}
	for _, problem := range []string{`odd has no column "nothing"`, `no table \S*missing`, `shown\S* is (a view|not a table)`, "twice is (generated|virtual)", pick(server, "", "wide is in utf16")} {
		assert.Regexp(t, problem, refusal)
	}
	assert.Regexp(t, `odd.login has the collation (folded|\w+_ci),`, refusal)

	r.Run("ALTER TABLE odd ADD name varchar(9)")
	r.remap("\n\todd: {keys: ['{name}']}")
	assert.Contains(t, r.refusal(), "Give it a prefix")

	r.file = harness.WriteFile(t, "tables: {odd: {keys: k}}\nsource: "+strings.Replace(server.URL(r.Name, r.Name), "@", "wrong@", 1))
	assert.Regexp(t, "cannot use the database: (?s:.*)(authentication failed|Access denied)", r.refusal())
}

// The database's password comes from the environment, and Corral's user has the manual's rights.
func loginsWork(t *testing.T, server *origin.Server) {
	r := newRig(t, server, products, productsTable)
	rights := regexp.MustCompile("`(~\\* .*?)`").FindStringSubmatch(harness.Manual(t)["docs/feed.md"])[1]
	users := harness.WriteFile(t, "user default on nopass ~* &* +@all\nuser feed on >pw "+rights)
	r.node = harness.StartNode(t, harness.Options{Memory: true, Flags: []string{"--aclfile", users}})
	r.cache = r.node.Dial()
	url := strings.Replace(server.URL(r.Name, r.Name), ":"+server.Password, "", 1)
	if server.Engine == origin.MySQL { // the only one that makes a certificate for itself
		r.Run("ALTER USER " + r.Name + " REQUIRE SSL")
		url += "?tls=skip-verify"
	}
	file := harness.WriteFile(t, "source: "+url+"\ntables:\n  ticks: {keys: tick}"+strings.ReplaceAll(products, "\t", "  "))
	r.feed = harness.NewProcess(t, harness.Binary(t), "feed", file, "--addr", r.node.Addr, "--user", "feed")
	r.feed.Env = []string{"CORRAL_PASSWORD=pw", pick(server, "PGPASSWORD=", "MYSQL_PWD=") + server.Password}
	r.feed.Launch()
	r.feed.WaitLog("the feed is current")
	r.storePages("category:10")
	r.commit("INSERT INTO products VALUES (1, 10, 'a')")
	r.expect("MISS", "page:category:10")

	r.feed.Terminate()
	r.feed.Args = append(r.feed.Args, "--drop")
	r.feed.Launch()
	require.Zero(t, r.feed.Wait(), r.feed.Log())
	r.cache.Expect("0", "EXISTS", "ids")
}

// PostgreSQL fails updates while a publication leaves out a column of the replica identity.
func theCuresKeepWritesWorking(t *testing.T, server *origin.Server) {
	r := newRig(t, server, products+"\tbrands: {keys: ['brand:{name}']}",
		"CREATE TABLE products (id int PRIMARY KEY, category int, twice int GENERATED ALWAYS AS (2 * id) STORED)",
		"CREATE TABLE brands (id int PRIMARY KEY, name text NOT NULL, note text)")
	r.Run("ALTER PUBLICATION corral_"+r.Name+" SET TABLE ticks, products (id, category), brands", "CREATE PUBLICATION other FOR TABLE brands (id, name)")
	var version int
	require.NoError(t, r.QueryRow("SHOW server_version_num").Scan(&version))
	if version >= 180000 { // which is also where the stored column starts to count
		r.Run("ALTER TABLE ticks ADD twice int GENERATED ALWAYS AS (2 * n) VIRTUAL")
	}
	refusal := r.refusal()
	assert.Contains(t, refusal, "has a column list for public.products")
	assert.Contains(t, refusal, "the publication other has a column list")
	r.applyCures(refusal)
	r.start()
	r.store("product:1", "brand:b")
	r.commit("INSERT INTO products VALUES (1, 10)", "INSERT INTO brands VALUES (1, 'a')", "UPDATE products SET category = 11", "UPDATE brands SET name = 'b'")
	r.expect("MISS", "product:1", "brand:b")
}

func cascadesAreRefused(t *testing.T, server *origin.Server) {
	r := newRig(t, server, products+"\treviews: {keys: ['review:{id}']}", productsTable,
		"CREATE TABLE reviews (id int PRIMARY KEY, product bigint, CONSTRAINT of_product FOREIGN KEY (product) REFERENCES products (id) ON DELETE CASCADE)")
	refusal := r.refusal()
	assert.Regexp(t, "`of_product` of .*reviews` has ON DELETE CASCADE", refusal)
	r.applyCures(refusal)
	r.start()
}

var cure = regexp.MustCompile(`(?m)^    ([A-Z].*;)$`)

// applyCures runs the statements of a refusal as they stand.
func (r *rig) applyCures(refusal string) {
	for _, match := range cure.FindAllStringSubmatch(refusal, -1) {
		r.Run(match[1])
	}
	if strings.Contains(refusal, "and then restart") {
		r.Server.Restart()
	}
}

// The server starts out as it is installed, or worse, and the account has no rights.
func thePrintedCuresWork(t *testing.T, server *origin.Server) {
	r := &rig{Database: server.NewDatabase(t), t: t, node: harness.StartNode(t, harness.Options{Memory: true})}
	r.cache = r.node.Dial()
	r.Run(productsTable, "CREATE TABLE ticks (n int)")
	r.remap(products)
	var problems []string
	switch server.Engine {
	case origin.Postgres:
		r.Run("ALTER SYSTEM SET wal_level = replica", "ALTER SYSTEM SET max_slot_wal_keep_size = -1", "ALTER SYSTEM SET synchronous_commit = local",
			"ALTER SYSTEM SET synchronous_standby_names = 'ANY 1 (a, *)'", "ALTER TABLE products ENABLE ROW LEVEL SECURITY", "ALTER TABLE ticks SET UNLOGGED")
		r.Run("SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots")
		server.Restart()
		problems = []string{
			"wal_level is replica", "max_slot_wal_keep_size is unlimited", "takes the feed", "may not read the log", "may not read public.products",
			"Row-level security", "lacks the column category", "ticks has no replica identity", "ticks is unlogged", "no publication corral_" + r.Name,
		}
	case origin.MySQL:
		r.Run("SET GLOBAL gtid_mode = ON_PERMISSIVE", "SET GLOBAL binlog_transaction_compression = ON")
		problems = []string{"gtid_mode is ON_PERMISSIVE", "binlog_transaction_compression is ON"}
		fallthrough
	case origin.MariaDB:
		r.Run("SET GLOBAL binlog_format = MIXED, GLOBAL binlog_row_image = MINIMAL, GLOBAL binlog_row_metadata = MINIMAL")
		problems = append(problems, "binlog_format is MIXED", "binlog_row_image is MINIMAL", "binlog_row_metadata is MINIMAL", "may not read the log", "`products`, or there is no")
	}
	r.SetMaxIdleConns(0) // a connection does not outlast a restart, and keeps old settings
	refusal := r.refusal()
	for _, problem := range problems {
		assert.Contains(t, refusal, problem)
	}
	r.applyCures(refusal)
	assert.Contains(t, harness.Run(t, harness.Binary(t), "feed", r.file, "--check"), "can run")
	r.Run("INSERT INTO ticks VALUES (0)")
	r.start()
	r.settle()

	// What goes wrong later stops the feed, and is cured in the same way.
	r.Run(pick(server,
		"ALTER PUBLICATION corral_"+r.Name+" SET TABLE products WHERE (id > 5); ALTER PUBLICATION corral_"+r.Name+" SET (publish = 'insert')",
		"SET GLOBAL binlog_row_metadata = MINIMAL"))
	r.store("product:1")
	r.Run("INSERT INTO products VALUES (1, 10, 'a')")
	require.Equal(t, 1, r.feed.Wait())
	r.applyCures(r.feed.Log())
	r.start()
	r.settle()
	r.expect("MISS", "product:1")

	if server.Engine != origin.Postgres {
		r.feed.Terminate()
		source := "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = "
		if server.Engine == origin.MariaDB {
			source = "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = "
		}
		r.Run(source + harness.Port(server.Addr)) // replication is never started
		assert.Contains(t, r.refusal(), "This server is a replica")
		r.Run("RESET REPLICA ALL")
		r.Run("REVOKE REPLICATION SLAVE ON *.* FROM " + r.Name)
		assert.Contains(t, r.refusal(), "GRANT REPLICATION SLAVE")
	}
}
