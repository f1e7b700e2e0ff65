// Package postgres follows a PostgreSQL database by logical replication, with the built-in
// plugin pgoutput. The operator makes the publication, and the feed makes its slot.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/corral-cache/corral/cmd/corral/feed/mapping"
	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

// A Database is a source.Database.
type Database struct {
	pool   *pgxpool.Pool
	tables []*mapping.Table
	// name is that of the slot and of the publication.
	name string
}

// Open prepares the connections to a file's source, and makes none yet.
func Open(file *mapping.File) (*Database, error) {
	config, err := pgxpool.ParseConfig(file.Source.String())
	if wrong, ok := errors.AsType[*pgconn.ParseConfigError](err); ok {
		// Its own text quotes the URL.
		return nil, fmt.Errorf("the source's host or options are wrong: %w", cmp.Or(wrong.Unwrap(), errors.New("see sslmode and its kin in libpq's manual")))
	} else if err != nil {
		return nil, err
	}
	db := &Database{tables: file.Tables, name: "corral_" + file.Name}
	config.MaxConns = 4 // one each to probe, inspect, watch a scan and wait for commits
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 10*time.Second)
	params := config.ConnConfig.RuntimeParams
	params["application_name"] = cmp.Or(params["application_name"], db.name)
	params["client_encoding"] = "UTF8"
	params["statement_timeout"] = "0" // a role's own might cut a scan short
	params["jit"] = "off"             // it would take far longer than the queries of the catalog
	params["row_security"] = "off"    // a scan then fails, where a policy would hide rows from it
	db.pool, err = pgxpool.NewWithConfig(context.Background(), config)
	return db, err
}

// Close ends the connections.
func (db *Database) Close() { db.pool.Close() }

// identifier returns a table's name for SQL.
func identifier(table *mapping.Table) string {
	if table.Schema == "" {
		return pgx.Identifier{table.Name}.Sanitize()
	}
	return pgx.Identifier{table.Schema, table.Name}.Sanitize()
}

// Visible asks for a new snapshot, and looks for the commits in it.
func (db *Database) Visible(ctx context.Context, commits []source.Commit) (bool, error) {
	// The log has only the low 32 bits of a transaction's id.
	const query = `SELECT pg_snapshot_xmax(s)::text::bigint % 4294967296,
		ARRAY(SELECT x::text::bigint % 4294967296 FROM pg_snapshot_xip(s) AS x) FROM pg_current_snapshot() AS s`
	var next uint64
	var running []uint64
	if err := db.pool.QueryRow(ctx, query).Scan(&next, &running); err != nil {
		return false, err
	}
	return !slices.ContainsFunc(commits, func(c source.Commit) bool {
		return int32(c.Number-next) >= 0 || slices.Contains(running, c.Number)
	}), nil
}

// Scan has a connection of its own, which it cuts to give up its lock even while visit is busy.
func (db *Database) Scan(ctx context.Context, table *mapping.Table, visit func(mapping.Row) error) error {
	conn, err := pgx.ConnectConfig(ctx, db.pool.Config().ConnConfig)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	process, socket := conn.PgConn().PID(), conn.PgConn().Conn()
	blocks := func(ctx context.Context) (blocking bool, err error) {
		const query = "SELECT EXISTS (SELECT FROM pg_locks WHERE locktype = 'relation' AND NOT granted AND $1 = ANY (pg_blocking_pids(pid)))"
		err = db.pool.QueryRow(ctx, query, process).Scan(&blocking)
		return blocking, err
	}
	return source.GiveWay(ctx, blocks, func(ctx context.Context) error {
		stop := context.AfterFunc(ctx, func() { socket.Close() })
		defer stop()
		return scan(ctx, conn, table, visit)
	})
}

// scan reads the mapped columns in one query, whose rows are streamed.
func scan(ctx context.Context, conn *pgx.Conn, table *mapping.Table, visit func(mapping.Row) error) error {
	var columns []string
	for _, column := range table.Columns {
		columns = append(columns, pgx.Identifier{column}.Sanitize())
	}
	ctx, cancel := context.WithCancel(ctx)
	// The simple protocol gives each value as text, as the log does.
	rows, _ := conn.Query(ctx, "SELECT "+strings.Join(columns, ", ")+" FROM "+identifier(table), pgx.QueryExecModeSimpleProtocol)
	defer rows.Close()
	defer cancel() // or Close would read all the rows that are left
	row := make(mapping.Row, len(columns))
	for rows.Next() {
		for i, value := range rows.RawValues() {
			row[i] = mapping.Value{Text: string(value), Null: value == nil}
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return rows.Err()
}

func hasState(err error, states ...string) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(states, refusal.Code)
}

// SQLSTATE codes.
const (
	undefinedObject = "42704"
	objectInUse     = "55006"
)
