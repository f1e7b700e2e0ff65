// Package origin starts real database servers, which are set up for "corral feed". The tests,
// the benchmarks and the shop share it.
package origin

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	driver "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// An Engine is a kind of database server.
type Engine string

// The engines.
const (
	Postgres Engine = "PostgreSQL"
	MariaDB  Engine = "MariaDB"
	MySQL    Engine = "MySQL"
)

// A Server is a database server that ends with the test. It does not sync its files.
type Server struct {
	*harness.Process
	Engine Engine
	Addr   string
	// Password is that of every account.
	Password string
	// Admin may do anything.
	Admin *sql.DB

	t         harness.T
	databases atomic.Int64
}

// Start starts a server, and waits until it is ready.
func Start(t harness.T, engine Engine) *Server {
	// Not under t.TempDir, which the server's own user may not be able to enter.
	dir, err := os.MkdirTemp("", "corral-origin-")
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	s := &Server{Engine: engine, Addr: harness.FreeAddr(t), Password: rand.Text(), t: t}
	if engine == Postgres {
		s.preparePostgres(dir)
	} else {
		s.prepareMySQL(dir)
	}
	s.Restart()
	return s
}

func (s *Server) preparePostgres(dir string) {
	s.Process = harness.NewProcess(s.t, filepath.Join(harness.Root(s.t), "docs/examples/shop/run.sh"), "database", dir, harness.Port(s.Addr))
	s.Env = []string{"PGPASSWORD=" + s.Password, "CORRAL_TOOLS=" + harness.ToolsDir(s.t)}
	s.t.Cleanup(func() {
		if s.Running() { // killing it would leave its shared memory behind
			s.Signal(syscall.SIGQUIT)
			s.Wait()
		}
	})
	s.Admin = s.open(s.t, "postgres")
}

func (s *Server) prepareMySQL(dir string) {
	folder := strings.ToLower(string(s.Engine))
	common := []string{
		"--no-defaults", "--datadir=" + filepath.Join(dir, "data"), "--tmpdir=" + dir, "--innodb-flush-method=fsync", "--innodb-use-native-aio=0",
		"--innodb-flush-log-at-trx-commit=2", "--performance-schema=OFF",
	}
	if os.Geteuid() == 0 {
		common = append(common, "--user=root")
	}
	var program string
	if s.Engine == MariaDB {
		base := filepath.Join(harness.ToolsDir(s.t), folder, "usr")
		program, common = filepath.Join(base, "sbin/mariadbd"), append(common, "--basedir="+base, "--innodb-log-file-size=32M")
		harness.Run(s.t, append([]string{harness.Tool(s.t, folder, "mariadb-install-db")}, append(common, "--skip-test-db", "--force")...)...)
	} else {
		program, common = harness.Tool(s.t, folder, "mysqld"), append(common, "--innodb-doublewrite=OFF")
		harness.Run(s.t, append([]string{program}, append(common, "--initialize-insecure")...)...)
		common = append(common, "--mysqlx=OFF", "--gtid-mode=ON", "--enforce-gtid-consistency")
	}
	accounts := filepath.Join(dir, "accounts.sql")
	require.NoError(s.t, os.WriteFile(accounts, fmt.Appendf(nil, `SET sql_log_bin = 0;
		ALTER USER root@localhost IDENTIFIED BY '%s';
		CREATE USER IF NOT EXISTS shop IDENTIFIED BY '%[1]s';
		GRANT ALL ON *.* TO shop WITH GRANT OPTION;
	`, s.Password), 0o600))
	s.Process = harness.NewProcess(s.t, append([]string{program}, append(common,
		"--bind-address=127.0.0.1", "--port="+harness.Port(s.Addr), "--socket="+filepath.Join(dir, "socket"), "--init-file="+accounts,
		"--character-set-server=utf8mb4", "--server-id=1", "--log-bin=binlog", "--sync-binlog=0", "--binlog-format=ROW", "--binlog-row-metadata=FULL",
	)...)...)
	s.Admin = s.open(s.t, "mysql")
}

// Restart kills the server if it runs, starts it, and waits until it is ready.
func (s *Server) Restart() {
	s.Kill()
	harness.Eventually(s.t, string(s.Engine), func() error {
		if !s.Running() { // PostgreSQL refuses to start until the children of the one before it have left
			s.Launch()
		}
		err := s.Admin.Ping()
		if err != nil {
			time.Sleep(50 * time.Millisecond)
		}
		return err
	})
}

// URL names a database for an account.
func (s *Server) URL(user, database string) string {
	if s.Engine == Postgres {
		return fmt.Sprintf("postgres://%s:%s@%s/%s?sslmode=disable", user, s.Password, s.Addr, database)
	}
	return fmt.Sprintf("mysql://%s:%s@%s/%s", user, s.Password, s.Addr, database)
}

func (s *Server) open(t harness.T, database string) (db *sql.DB) {
	if s.Engine == Postgres {
		var err error
		db, err = sql.Open("pgx", s.URL("shop", database))
		require.NoError(t, err)
	} else {
		config := driver.NewConfig()
		config.User, config.Passwd, config.Net, config.Addr, config.DBName = "shop", s.Password, "tcp", s.Addr, database
		config.MultiStatements, config.Logger = true, &driver.NopLogger{}
		connector, err := driver.NewConnector(config)
		require.NoError(t, err)
		db = sql.OpenDB(connector)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

// A Database is one of a server's, with an account of the same name for its feed.
type Database struct {
	*sql.DB
	Server *Server
	Name   string

	t harness.T
}

// NewDatabase makes a database, and an account that has no rights yet.
func (s *Server) NewDatabase(t harness.T) *Database {
	name := fmt.Sprint("shop", s.databases.Add(1))
	account := fmt.Sprintf("CREATE USER %s IDENTIFIED BY '%s'", name, s.Password)
	if s.Engine == Postgres {
		account = fmt.Sprintf("CREATE USER %s PASSWORD '%s'", name, s.Password)
	}
	for _, statement := range []string{account, "CREATE DATABASE " + name} {
		_, err := s.Admin.Exec(statement)
		require.NoError(t, err)
	}
	return &Database{DB: s.open(t, name), Server: s, Name: name, t: t}
}

// Run runs statements, which must succeed.
func (db *Database) Run(statements ...string) {
	db.t.Helper()
	for _, statement := range statements {
		_, err := db.Exec(statement)
		require.NoError(db.t, err, statement)
	}
}

// Publish gives the feed all that it needs to follow these tables.
func (db *Database) Publish(tables ...string) {
	if db.Server.Engine == MariaDB {
		db.Run("GRANT SLAVE MONITOR ON *.* TO " + db.Name)
	}
	if db.Server.Engine != Postgres {
		db.Run("GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO "+db.Name, fmt.Sprintf("GRANT SELECT ON %s.* TO %[1]s", db.Name))
		return
	}
	for _, table := range tables {
		db.Run("ALTER TABLE " + table + " REPLICA IDENTITY FULL")
	}
	list := strings.Join(tables, ", ")
	db.Run("ALTER ROLE "+db.Name+" REPLICATION", "GRANT SELECT ON "+list+" TO "+db.Name, "CREATE PUBLICATION corral_"+db.Name+" FOR TABLE "+list)
}

// File writes a feed's file: the source, and then the rest.
func (db *Database) File(rest string) string {
	return harness.WriteFile(db.t, "source: "+db.Server.URL(db.Name, db.Name)+"\n"+strings.ReplaceAll(rest, "\t", "  "))
}

// Series returns a subquery whose column n counts from 1 to last.
func (db *Database) Series(last int) string {
	if db.Server.Engine == Postgres {
		return fmt.Sprintf("generate_series(1, %d) AS n", last)
	}
	const digits = "(SELECT 0 AS d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9)"
	sum, tables := "1", []string(nil)
	for unit := 1; unit < last; unit *= 10 {
		sum += fmt.Sprintf(" + %d * t%[1]d.d", unit)
		tables = append(tables, fmt.Sprintf("%s AS t%d", digits, unit))
	}
	return fmt.Sprintf("(SELECT %s AS n FROM %s WHERE %[1]s <= %[3]d) AS series", sum, strings.Join(tables, ", "), last)
}

// StartFeed runs "corral feed" on a file, and waits until it is current.
func StartFeed(t harness.T, file string, addrs ...string) *harness.Process {
	feed := SpawnFeed(t, file, addrs...)
	feed.WaitLog("the feed is current")
	return feed
}

// SpawnFeed runs "corral feed" on a file, and waits for nothing.
func SpawnFeed(t harness.T, file string, addrs ...string) *harness.Process {
	return harness.Spawn(t, harness.Binary(t), "feed", file, "--addr", strings.Join(addrs, ","))
}
