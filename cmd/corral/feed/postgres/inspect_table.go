package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/corral-cache/corral/cmd/corral/feed/mapping"
	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

// A family is a mapped table with its partitions, or the tables that inherit from it.
type family struct {
	source.Table
	mapped  *mapping.Table
	members []member // the mapped table comes first
	present []string // those of the mapped columns that exist
}

// A member is a row of pg_class. Names are quoted for SQL.
type member struct {
	OID          uint32
	Name, Schema string
	Kind         string
	Logged       bool
	Rows         int64
	identity
	MayEnter      bool
	PolicyApplies bool
	// Version changes with any column's definition, with the table's entry in the publication, and
	// with its file, which is a new one after the table has been unlogged.
	Version string
}

const (
	plainTable       = "r"
	partitionedTable = "p"
)

const membersQuery = `
	WITH RECURSIVE family(oid, depth) AS (
		SELECT c.oid, 0 FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace
		WHERE relname = $2 AND (nspname = $1 OR $1 = '' AND pg_table_is_visible(c.oid))
		UNION SELECT inhrelid, depth + 1 FROM pg_inherits JOIN family ON inhparent = oid)
	SELECT c.oid, format('%I.%I', nspname, relname), quote_ident(nspname), relkind::text, relpersistence = 'p', greatest(reltuples, 0)::bigint,
		ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND (relreplident = 'f' OR attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1]))),
		relreplident = 'f' OR indkey IS NOT NULL, relreplident = 'f',
		ARRAY(SELECT attname::text FROM pg_attribute JOIN pg_constraint ON conrelid = attrelid AND contype = 'p' AND attnum = ANY (conkey) WHERE attrelid = c.oid ORDER BY attnum),
		ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid AND attgenerated = 's' AND NOT attisdropped AND current_setting('server_version_num')::int >= 180000),
		EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attgenerated = 'v' AND NOT attisdropped),
		ARRAY(SELECT pubname::text FROM pg_publication_rel AS r JOIN pg_publication AS p ON p.oid = prpubid
			WHERE (pubupdate OR pubdelete) AND (prrelid = c.oid OR prrelid IN (SELECT relid FROM pg_partition_ancestors(c.oid))) AND to_jsonb(r) ->> 'prattrs' IS NOT NULL),
		has_schema_privilege(n.oid, 'USAGE'), row_security_active(c.oid),
		concat(c.oid, '/', relfilenode, ARRAY(SELECT a.xmin::text FROM pg_attribute AS a WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum),
			(SELECT r.oid FROM pg_publication_rel AS r JOIN pg_publication AS p ON p.oid = prpubid WHERE prrelid = c.oid AND pubname = $3))
	FROM family JOIN pg_class AS c USING (oid) JOIN pg_namespace AS n ON n.oid = relnamespace
	LEFT JOIN pg_index ON indrelid = c.oid AND indisvalid AND indimmediate AND (relreplident = 'd' AND indisprimary OR relreplident = 'i' AND indisreplident)
	ORDER BY depth, c.oid`

// checkTable returns nil for a table that cannot be followed at all.
func (in *inspection) checkTable(ctx context.Context, table *mapping.Table) (*family, error) {
	rows, _ := in.pool.Query(ctx, membersQuery, table.Schema, table.Name, in.name)
	members, err := pgx.CollectRows(rows, pgx.RowToStructByPos[member])
	if err != nil {
		return nil, err
	}
	if len(members) == 0 {
		in.problems.Add(fmt.Sprintf("There is no table %s. Letter case counts, and a table outside the search path is written as schema.table.", table))
		return nil, nil
	}
	for _, m := range members {
		if m.Kind != plainTable && m.Kind != partitionedTable {
			in.problems.Add(fmt.Sprintf("%s is not a table of this database, so the log has none of its changes. Map the tables that it reads.", m.Name))
			return nil, nil
		}
	}
	f := &family{mapped: table, members: members}
	if err := in.checkColumns(ctx, f); err != nil {
		return nil, err
	}
	for _, m := range members {
		f.Shape += m.Version
		if m.Kind != plainTable {
			continue
		}
		f.Rows += m.Rows
		if !m.Logged {
			in.problems.AddUnlogged(fmt.Sprintf("The table %s is unlogged.", m.Name), fmt.Sprintf("ALTER TABLE %s SET LOGGED;", m.Name))
		}
		if err := in.checkIdentity(ctx, m, f.present); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// A column is a row of pg_attribute.
type column struct {
	Name, Type string
	// Base is the type under any domains, or "enum".
	Base      string
	Labels    string // of an enum
	Generated bool
	Readable  bool
	// Loose names its collation, if that takes different texts for equal.
	Loose string
}

const columnsQuery = `
	SELECT attname::text, format_type(atttypid, atttypmod), CASE typtype WHEN 'e' THEN 'enum' ELSE typname::text END,
		ARRAY(SELECT enumlabel FROM pg_enum WHERE enumtypid = base.oid ORDER BY enumsortorder)::text,
		attgenerated <> '', has_column_privilege(attrelid, attnum, 'SELECT'),
		coalesce((SELECT collname::text FROM pg_collation AS c WHERE c.oid = attcollation AND NOT collisdeterministic), '')
	FROM pg_attribute, LATERAL (
		WITH RECURSIVE types AS (SELECT * FROM pg_type WHERE oid = atttypid UNION ALL SELECT t.* FROM pg_type AS t JOIN types ON t.oid = types.typbasetype)
		SELECT * FROM types WHERE typtype <> 'd') AS base
	WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum`

// kinds leaves out char(n), since some drivers keep its padding and some strip it.
var kinds = map[string]mapping.Kind{
	"int2": mapping.Integer, "int4": mapping.Integer, "int8": mapping.Integer,
	"text": mapping.Text, "varchar": mapping.Text, "enum": mapping.Text,
	"uuid": mapping.UUID,
}

// checkColumns finds the kinds of the mapped columns.
func (in *inspection) checkColumns(ctx context.Context, f *family) error {
	root := f.members[0]
	rows, _ := in.pool.Query(ctx, columnsQuery, root.OID)
	columns, err := pgx.CollectRows(rows, pgx.RowToStructByPos[column])
	if err != nil {
		return err
	}
	var names []string
	for _, c := range columns {
		names = append(names, c.Name)
	}
	readable := true
	for _, name := range f.mapped.Columns {
		i := slices.Index(names, name)
		if i < 0 {
			in.problems.AddMissingColumn(f.mapped, name, names)
			continue
		}
		kind, known := kinds[columns[i].Base]
		if !known {
			in.problems.AddAmbiguousColumn(f.mapped, name, columns[i].Type)
		}
		if columns[i].Generated {
			in.problems.Add(fmt.Sprintf("The column %s.%s is generated, so the log does not have it. Map the columns that it is made from.", f.mapped, name))
		}
		if columns[i].Loose != "" && f.mapped.InFilter(name) {
			in.problems.AddLooseColumn(f.mapped, name, columns[i].Loose)
		}
		f.Kinds = append(f.Kinds, kind)
		f.Shape += columns[i].Labels // one that is renamed changes rows
		f.present = append(f.present, name)
		readable = readable && columns[i].Readable
	}
	in.checkRights(root, readable, len(f.mapped.Filters) > 0)
	return nil
}

// checkRights asks to read a table only if there is a filter to build from it.
func (in *inspection) checkRights(m member, readable, scanned bool) {
	if !m.MayEnter {
		in.problems.Add(fmt.Sprintf("The role %s may not use the schema %s.", in.role, m.Schema), fmt.Sprintf("GRANT USAGE ON SCHEMA %s TO %s;", m.Schema, in.role))
	}
	if scanned && !readable {
		in.problems.Add(fmt.Sprintf("The role %s may not read %s, to build its filters.", in.role, m.Name), fmt.Sprintf("GRANT SELECT ON %s TO %s;", m.Name, in.role))
	}
	if scanned && m.PolicyApplies {
		in.problems.Add(fmt.Sprintf("Row-level security would keep rows of %s out of its filters.", m.Name), fmt.Sprintf("ALTER ROLE %s BYPASSRLS;", in.role))
	}
}
