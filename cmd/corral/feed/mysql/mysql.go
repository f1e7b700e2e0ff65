// Package mysql follows a MySQL or MariaDB database by its binary log. It makes nothing there.
package mysql

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	driver "github.com/go-sql-driver/mysql"

	"github.com/corral-cache/corral/cmd/corral/feed/mapping"
	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

// A Database is a source.Database.
type Database struct {
	pool   *sql.DB
	config *driver.Config
	schema string
	tables []*mapping.Table
	// server is what the last inspection found. The other methods need one to have run.
	server atomic.Pointer[server]
}

// Open prepares the connections to a file's source, and makes none yet.
func Open(file *mapping.File) (*Database, error) {
	u, config := file.Source, driver.NewConfig()
	password, _ := u.User.Password()
	config.User = u.User.Username()
	config.Passwd = cmp.Or(password, os.Getenv("MYSQL_PWD"))
	config.Net = "tcp"
	config.Addr = net.JoinHostPort(cmp.Or(u.Hostname(), "127.0.0.1"), cmp.Or(u.Port(), "3306"))
	config.Timeout = 10 * time.Second
	config.InterpolateParams = true     // which saves a round trip
	config.Logger = &driver.NopLogger{} // it would print the errors that it also returns
	config.Params = map[string]string{"autocommit": "1", "sql_mode": "''"}
	var err error
	if config.TLS, err = tlsConfig(u); err != nil {
		return nil, err
	}
	connector, err := driver.NewConnector(config)
	if err != nil {
		return nil, err
	}
	db := &Database{pool: sql.OpenDB(connector), config: config, schema: file.Database(), tables: file.Tables}
	db.pool.SetMaxIdleConns(5) // one each to probe, inspect, scan, watch the scan and wait for commits
	return db, nil
}

func tlsConfig(u *url.URL) (config *tls.Config, err error) {
	options := u.Query()
	for name := range options {
		if name != "tls" && name != "tls-ca" {
			return nil, fmt.Errorf("the source has the unknown option %q; the options are tls and tls-ca", name)
		}
	}
	config = &tls.Config{ServerName: u.Hostname()}
	switch mode := options.Get("tls"); {
	case options.Has("tls-ca"):
		pem, err := os.ReadFile(options.Get("tls-ca"))
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, cmp.Or(err, errors.New("the source's tls-ca holds no PEM certificate"))
		}
	case mode == "" || mode == "false":
		return nil, nil
	case mode == "skip-verify":
		config.InsecureSkipVerify = true
	case mode != "true":
		return nil, errors.New("the source's tls must be true, false or skip-verify")
	}
	return config, nil
}

// Close ends the connections.
func (db *Database) Close() { db.pool.Close() }

// Drop has nothing to remove, since the server keeps its log without regard to readers.
func (*Database) Drop(context.Context) ([]string, error) { return nil, nil }

func (db *Database) schemaOf(table *mapping.Table) string { return cmp.Or(table.Schema, db.schema) }

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// identifier returns a table's name for SQL.
func (db *Database) identifier(table *mapping.Table) string {
	return quote(db.schemaOf(table)) + "." + quote(table.Name)
}

// Scan learns that it blocks a session from the harm itself: another reader of the table has to wait.
func (db *Database) Scan(ctx context.Context, table *mapping.Table, visit func(mapping.Row) error) error {
	probe := "SELECT /*+ SET_VAR(lock_wait_timeout = 1) */ 1 FROM "
	if db.server.Load().mariaDB {
		probe = "SET STATEMENT lock_wait_timeout = 0 FOR SELECT 1 FROM "
	}
	blocks := func(ctx context.Context) (bool, error) {
		_, err := db.rows(ctx, probe+db.identifier(table)+" LIMIT 0")
		return errorNumber(err) == gomysql.ER_LOCK_WAIT_TIMEOUT, err
	}
	return source.GiveWay(ctx, blocks, func(ctx context.Context) error { return db.scan(ctx, table, visit) })
}

// scan reads the mapped columns in one query, whose rows are streamed.
func (db *Database) scan(ctx context.Context, table *mapping.Table, visit func(mapping.Row) error) error {
	var columns []string
	for _, column := range table.Columns {
		columns = append(columns, quote(column))
	}
	row := make(mapping.Row, len(columns))
	return db.each(ctx, "SELECT "+strings.Join(columns, ", ")+" FROM "+db.identifier(table), nil, func(values []sql.NullString) error {
		for i, value := range values {
			row[i] = mapping.Value{Text: value.String, Null: !value.Valid}
		}
		return visit(row)
	})
}

// each visits the rows of a query, as text.
func (db *Database) each(ctx context.Context, query string, args []any, visit func([]sql.NullString) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel() // which closes the rows, without reading those that are left
	rows, err := db.pool.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	names, err := rows.Columns()
	if err != nil {
		return err
	}
	values, targets := make([]sql.NullString, len(names)), make([]any, len(names))
	for i := range values {
		targets[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if err := visit(values); err != nil {
			return err
		}
	}
	return rows.Err()
}

// rows returns all the rows of a query, with "" for NULL.
func (db *Database) rows(ctx context.Context, query string, args ...any) (all [][]string, err error) {
	err = db.each(ctx, query, args, func(values []sql.NullString) error {
		var row []string
		for _, value := range values {
			row = append(row, value.String)
		}
		all = append(all, row)
		return nil
	})
	return all, err
}

// named returns the rows of a SHOW VARIABLES or SHOW STATUS, by their names in lower case.
func (db *Database) named(ctx context.Context, query string) (map[string]string, error) {
	rows, err := db.rows(ctx, query)
	values := map[string]string{}
	for _, row := range rows {
		values[strings.ToLower(row[0])] = row[1]
	}
	return values, err
}

// errorNumber returns the number of the server's error, or 0.
func errorNumber(err error) uint16 {
	if refusal, ok := errors.AsType[*driver.MySQLError](err); ok {
		return refusal.Number
	}
	return 0
}
