package mysql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/corral-cache/corral/cmd/corral/feed/mapping"
	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

// A server is what a stream must know of the one that it reads from.
type server struct {
	version string
	mariaDB bool
	// foldsCase is set if the names of tables are the same in any letter case.
	foldsCase bool
	account   string // quoted for SQL
}

func (s *server) key(schema, name string) tableKey {
	if s.foldsCase {
		return tableKey{strings.ToLower(schema), strings.ToLower(name)}
	}
	return tableKey{schema, name}
}

// An inspection is one look at the set-up.
type inspection struct {
	*Database
	found     server
	variables map[string]string
	problems  source.SetupError
}

const variablesQuery = `SHOW GLOBAL VARIABLES WHERE Variable_name IN ('version', 'server_id', 'server_uuid', 'lower_case_table_names',
	'log_bin', 'binlog_format', 'binlog_row_image', 'binlog_row_metadata', 'binlog_transaction_compression', 'gtid_mode', 'read_only', 'log_slave_updates',
	'group_replication_group_name')`

// Inspect checks the server's settings, the account's rights and the tables. Every change of a
// table is in the log, so none needs a Shape.
func (db *Database) Inspect(ctx context.Context) (*source.Catalog, error) {
	in := &inspection{Database: db}
	if err := in.identify(ctx); err != nil {
		return nil, err
	}
	in.checkSettings()
	if err := in.checkLog(ctx); err != nil {
		return nil, err
	}
	if err := in.checkPrimary(ctx); err != nil {
		return nil, err
	}
	catalog := &source.Catalog{Log: cmp.Or(in.variables["server_uuid"], in.variables["server_id"]), Tables: map[*mapping.Table]source.Table{}}
	for _, table := range db.tables {
		found, err := in.checkTable(ctx, table)
		if err != nil {
			return nil, fmt.Errorf("looking at %s: %w", table, err)
		}
		catalog.Tables[table] = found
	}
	db.server.Store(&in.found)
	return catalog, in.problems.OrNil()
}

func (in *inspection) identify(ctx context.Context) (err error) {
	if in.variables, err = in.named(ctx, variablesQuery); err != nil {
		return err
	}
	var account string
	if err := in.pool.QueryRowContext(ctx, "SELECT CURRENT_USER()").Scan(&account); err != nil {
		return err
	}
	at := max(strings.LastIndex(account, "@"), 0)
	in.found.version, _, _ = strings.Cut(in.variables["version"], "-")
	in.found.mariaDB = strings.Contains(in.variables["version"], "MariaDB")
	in.found.foldsCase = in.variables["lower_case_table_names"] != "0"
	in.found.account = quote(account[:at]) + "@" + quote(account[at+1:])
	return nil
}

func (in *inspection) checkSettings() {
	if _, known := in.variables["binlog_row_metadata"]; !known {
		in.problems.Add(fmt.Sprintf("The server's version is %s. A feed needs MySQL 8.0 or MariaDB 10.5, or later.", in.variables["version"]))
		return
	}
	if in.variables["log_bin"] != "ON" {
		in.problems.AddUnlogged("The server keeps no binary log. Add this to its configuration, and restart it:", "[mysqld]", "log_bin = binlog")
	}
	in.require("binlog_format", "ROW", "so the log does not name the rows that change")
	in.require("binlog_row_image", "FULL", "so the log lacks the old values of some columns")
	in.require("binlog_row_metadata", "FULL", "so the log does not name the columns")
	if in.found.mariaDB {
		return
	}
	in.require("binlog_transaction_compression", "OFF", "so a transaction of any size would have to fit in the feed's memory")
	if mode := in.variables["gtid_mode"]; mode != "ON" {
		steps := []string{"SET PERSIST enforce_gtid_consistency = ON;"}
		modes := []string{"OFF", "OFF_PERMISSIVE", "ON_PERMISSIVE", "ON"}
		for _, next := range modes[slices.Index(modes, mode)+1:] {
			steps = append(steps, fmt.Sprintf("SET PERSIST gtid_mode = %s;", next))
		}
		in.problems.Add(fmt.Sprintf("gtid_mode is %s, so the feed cannot tell when a commit is visible. If there are replicas, take each step on every server before the next.", mode), steps...)
	}
}

func (in *inspection) require(name, want, consequence string) {
	has, known := in.variables[name]
	if !known || has == want {
		return
	}
	cure := []string{fmt.Sprintf("SET PERSIST %s = %s;", name, want)}
	if in.found.mariaDB {
		cure = []string{fmt.Sprintf("SET GLOBAL %s = %s;", name, want), fmt.Sprintf("-- and in the configuration, under [mysqld]: %s = %s", name, want)}
	}
	if name != "binlog_row_metadata" {
		cure = append(cure, "-- connections that are open keep the old value, so reconnect the applications")
	}
	in.problems.Add(fmt.Sprintf("%s is %s, %s.", name, has, consequence), cure...)
}

func askForReplication(problems *source.SetupError, s *server) {
	rights := "REPLICATION SLAVE, REPLICATION CLIENT"
	if s.mariaDB {
		rights += ", SLAVE MONITOR"
	}
	problems.Add(fmt.Sprintf("The account %s may not read the log, or the state of replication.", s.account), fmt.Sprintf("GRANT %s ON *.* TO %s;", rights, s.account))
}

// checkPrimary refuses a replica. Its log ends wherever replication has got to, so a feed
// would count as current while its filters hide rows that the primary has.
func (in *inspection) checkPrimary(ctx context.Context) error {
	query := "SHOW REPLICA STATUS"
	if in.found.mariaDB {
		query = "SHOW ALL SLAVES STATUS"
	} else if order, _ := gomysql.CompareServerVersions(in.found.version, "8.0.22"); order < 0 {
		query = "SHOW SLAVE STATUS"
	}
	sources, err := in.rows(ctx, query)
	if errorNumber(err) == gomysql.ER_SPECIFIC_ACCESS_DENIED_ERROR {
		askForReplication(&in.problems, &in.found)
		return nil
	}
	// These two kinds of replica need not list a source.
	unlisted := in.variables["group_replication_group_name"] != "" || in.variables["log_slave_updates"] == "OFF"
	switch {
	case len(sources) > 0:
		in.problems.AddUnlogged("This server is a replica. Name the primary as the source. If this one has been promoted, have it forget its old source with RESET REPLICA ALL.")
	case unlisted && in.variables["read_only"] != "OFF":
		in.problems.AddUnlogged("This server is read-only, as a replica is. Name the primary as the source.")
	}
	return err
}

// checkLog makes sure that the account may read the log, and that this has the mapped databases.
func (in *inspection) checkLog(ctx context.Context) error {
	if in.variables["log_bin"] != "ON" {
		return nil
	}
	status, err := in.status(ctx, &in.found)
	if errorNumber(err) == gomysql.ER_SPECIFIC_ACCESS_DENIED_ERROR {
		askForReplication(&in.problems, &in.found)
		return nil
	} else if err != nil {
		return err
	}
	only, ignored := status[2], status[3]
	for _, table := range in.tables {
		schema := in.schemaOf(table)
		listed := func(list string) bool { return slices.Contains(strings.Split(list, ","), schema) }
		if only != "" && !listed(only) || only == "" && listed(ignored) {
			in.problems.AddUnlogged(fmt.Sprintf("binlog_do_db or binlog_ignore_db keeps the database %s out of the log. Correct that in the server's configuration, and restart it.", schema))
		}
	}
	return nil
}
