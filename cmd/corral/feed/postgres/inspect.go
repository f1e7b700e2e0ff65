package postgres

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/corral-cache/corral/cmd/corral/feed/mapping"
	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

// leastVersion is the first that has max_slot_wal_keep_size.
const leastVersion = 13

// An inspection is one look at the set-up.
type inspection struct {
	*Database
	problems source.SetupError
	role     string // quoted for SQL
}

// Inspect checks the server, the tables and the publication, in the order in which they must be put right.
func (db *Database) Inspect(ctx context.Context) (*source.Catalog, error) {
	in := &inspection{Database: db}
	if usable, err := in.checkServer(ctx); err != nil {
		return nil, err
	} else if !usable {
		return nil, in.problems.OrNil()
	}
	catalog := &source.Catalog{Tables: map[*mapping.Table]source.Table{}}
	// A file's name starts with the timeline, which changes when a standby or a backup takes over.
	const history = "SELECT system_identifier || '-' || left(pg_walfile_name(pg_current_wal_lsn()), 8) FROM pg_control_system()"
	if err := db.pool.QueryRow(ctx, history).Scan(&catalog.Log); err != nil {
		return nil, err
	}
	var families []*family
	for _, table := range db.tables {
		f, err := in.checkTable(ctx, table)
		if err != nil {
			return nil, fmt.Errorf("looking at %s: %w", table, err)
		}
		if f != nil {
			families = append(families, f)
		}
	}
	published, err := in.checkPublication(ctx, families)
	for _, f := range families {
		f.Shape += published
		catalog.Tables[f.mapped] = f.Table
	}
	if err != nil {
		return nil, err
	}
	return catalog, in.problems.OrNil()
}

// checkServer reports whether it is of use to look further.
func (in *inspection) checkServer(ctx context.Context) (bool, error) {
	const query = `SELECT current_setting('server_version_num')::int / 10000, pg_is_in_recovery(), current_setting('wal_level'),
		coalesce(current_setting('max_slot_wal_keep_size', true), ''), current_setting('synchronous_standby_names'),
		current_setting('application_name'), current_setting('max_wal_senders')::int, current_setting('max_replication_slots')::int,
		(SELECT count(*) FROM pg_replication_slots WHERE slot_name <> $1),
		(SELECT coalesce(max(coalesce(database, 'another kind')), '') FROM pg_replication_slots WHERE slot_name = $1 AND database IS DISTINCT FROM current_database()),
		quote_ident(rolname), rolsuper OR rolreplication OR EXISTS (SELECT FROM pg_roles AS r WHERE r.rolname = 'rds_replication' AND pg_has_role(r.oid, 'MEMBER'))
		FROM pg_roles WHERE rolname = current_user`
	var version, senders, slots, otherSlots int
	var standby, mayReplicate bool
	var level, keep, standbys, application, slotOwner string
	err := in.pool.QueryRow(ctx, query, in.name).Scan(
		&version, &standby, &level, &keep, &standbys, &application, &senders, &slots, &otherSlots, &slotOwner, &in.role, &mayReplicate)
	switch {
	case err != nil:
		return false, err
	case version < leastVersion:
		in.problems.Add(fmt.Sprintf("This is PostgreSQL %d. A feed needs %d or later.", version, leastVersion))
		return false, nil
	case standby:
		in.problems.Add("This server is a standby. Name the primary as the source.")
		return false, nil
	}
	const restart = "-- and then restart PostgreSQL"
	if level != "logical" {
		in.problems.Add(fmt.Sprintf("wal_level is %s, so the log does not name the rows that change.", level), "ALTER SYSTEM SET wal_level = logical;", restart)
	}
	if senders == 0 {
		in.problems.Add("max_wal_senders is 0, so the log cannot be read.", "ALTER SYSTEM SET max_wal_senders = 10;", restart)
	}
	if otherSlots >= slots {
		in.problems.Add("No replication slot is free.", fmt.Sprintf("ALTER SYSTEM SET max_replication_slots = %d;", slots+10), restart)
	}
	if slotOwner != "" {
		in.problems.Add(fmt.Sprintf("The slot %s exists, and belongs to %s. Give the feed another name in its file.", in.name, slotOwner))
	}
	if keep == "-1" {
		in.problems.Add("max_slot_wal_keep_size is unlimited, so a feed that is stopped would fill the database's disk. Choose a size that the disk can spare.",
			"ALTER SYSTEM SET max_slot_wal_keep_size = '10GB';", "SELECT pg_reload_conf();")
	}
	if takesForStandby(standbys, application) {
		in.problems.Add(fmt.Sprintf("synchronous_standby_names is '%s', which takes the feed (%s) for a standby. Commits would wait for it, and might reach no real one. Name the standbys.", standbys, application),
			"ALTER SYSTEM SET synchronous_standby_names = 'ANY 1 (standby1, standby2)';", "SELECT pg_reload_conf();")
	}
	if !mayReplicate {
		in.problems.Add(fmt.Sprintf("The role %s may not read the log.", in.role), fmt.Sprintf("ALTER ROLE %s REPLICATION;", in.role))
	}
	return true, nil
}

var standbyName = regexp.MustCompile(`"(?:[^"]|"")*"|[^\s,()"]+`)

// takesForStandby reports whether a value of synchronous_standby_names covers an application's name.
func takesForStandby(setting, application string) bool {
	return slices.ContainsFunc(standbyName.FindAllString(setting, -1), func(name string) bool {
		name = strings.Trim(name, `"`)
		return name == "*" || strings.EqualFold(name, application)
	})
}
