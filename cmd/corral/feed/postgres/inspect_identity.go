package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// An identity is a table's replica identity, and what limits the choice of one. PostgreSQL fails
// every UPDATE and DELETE of a table while any publication of it leaves out a column of the identity.
type identity struct {
	Identity    []string // the columns whose old values are logged
	HasIdentity bool
	Full        bool
	PrimaryKey  []string
	// Stored has the stored generated columns, but only since PostgreSQL 18, where they must be published too.
	Stored []string
	// HasVirtual is set if there is a virtual generated column, which cannot be published.
	HasVirtual bool
	// Listers are the publications that have a column list for the table. FULL allows none.
	Listers []string
}

// lacking returns the first of these columns whose old value is not logged, or "".
func (id identity) lacking(columns []string) string {
	for _, name := range columns {
		if !slices.Contains(id.Identity, name) {
			return name
		}
	}
	return ""
}

// needsFull reports whether the identity is FULL, or is too narrow for these columns.
func (id identity) needsFull(columns []string) bool {
	return id.Full || !id.HasIdentity || id.lacking(columns) != ""
}

// needsGenerated reports whether the identity has generated columns, or will once it covers these columns.
func (id identity) needsGenerated(columns []string) bool {
	return slices.ContainsFunc(id.Stored, func(name string) bool { return id.needsFull(columns) || slices.Contains(id.Identity, name) })
}

// checkIdentity makes sure that the log has the old values of these columns, and never
// advises an identity under which the application's writes would fail.
func (in *inspection) checkIdentity(ctx context.Context, m member, columns []string) error {
	if !m.needsFull(columns) {
		return nil
	}
	obstacle, err := in.obstacleToFull(ctx, m)
	if err != nil {
		return err
	}
	var problem string
	switch {
	case !m.HasIdentity:
		problem = fmt.Sprintf("The table %s has no replica identity, so its updates and deletes fail once it is published.", m.Name)
	case !m.Full:
		problem = fmt.Sprintf("The replica identity of %s lacks the column %s, so the log does not have its old value.", m.Name, m.lacking(columns))
	case obstacle != "":
		problem = fmt.Sprintf("The replica identity of %s is FULL.", m.Name)
	default:
		return nil
	}
	if obstacle == "" {
		in.problems.Add(problem, fmt.Sprintf("ALTER TABLE %s REPLICA IDENTITY FULL;", m.Name))
		return nil
	}
	problem += fmt.Sprintf(" Updates and deletes fail under FULL, since %s. Use an index of columns that are NOT NULL, and unique together.", obstacle)
	in.problems.Add(problem, indexCure(m, columns)...)
	return nil
}

const omittersQuery = `SELECT DISTINCT pubname::text FROM pg_publication JOIN pg_publication_tables USING (pubname)
	JOIN pg_namespace AS n ON nspname = schemaname JOIN pg_class AS c ON relnamespace = n.oid AND relname = tablename
	WHERE (pubupdate OR pubdelete) AND pubgencols <> 's' AND pubname <> $2
		AND (c.oid = $1 OR c.oid IN (SELECT relid FROM pg_partition_ancestors($1::oid)))`

// obstacleToFull says why a table cannot have the identity FULL, or returns "". The feed's own
// publication is no obstacle, since that can be changed to suit.
func (in *inspection) obstacleToFull(ctx context.Context, m member) (string, error) {
	if m.HasVirtual {
		return "it has a virtual generated column", nil
	}
	for _, publication := range m.Listers {
		if publication != in.name {
			return fmt.Sprintf("the publication %s has a column list for it", publication), nil
		}
	}
	if len(m.Stored) == 0 {
		return "", nil
	}
	rows, _ := in.pool.Query(ctx, omittersQuery, m.OID, in.name)
	omitters, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if len(omitters) == 0 {
		return "", err
	}
	return fmt.Sprintf("the publication %s leaves out its generated columns", omitters[0]), nil
}

// indexCure returns the statements for an identity of the primary key and these columns.
func indexCure(m member, columns []string) []string {
	var quoted []string
	for _, column := range slices.Concat(m.PrimaryKey, columns) {
		if name := (pgx.Identifier{column}).Sanitize(); !slices.Contains(quoted, name) {
			quoted = append(quoted, name)
		}
	}
	index := fmt.Sprint("corral_identity_", m.OID)
	return []string{
		"-- each column list that a publication has for the table must hold these columns",
		fmt.Sprintf("CREATE UNIQUE INDEX CONCURRENTLY %s ON %s (%s);", index, m.Name, strings.Join(quoted, ", ")),
		fmt.Sprintf("ALTER TABLE %s REPLICA IDENTITY USING INDEX %s;", m.Name, index),
	}
}
