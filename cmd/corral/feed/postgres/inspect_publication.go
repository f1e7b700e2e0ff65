package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// A publishedTable is a row of pg_publication_tables.
type publishedTable struct {
	Name     string
	Columns  []string // nil for all
	Filtered bool
}

// The view has had attnames and rowfilter only since PostgreSQL 15, so they are read through JSON.
const publishedQuery = `SELECT format('%I.%I', schemaname, tablename), to_jsonb(t) -> 'attnames', to_jsonb(t) ->> 'rowfilter' IS NOT NULL
	FROM pg_publication_tables AS t WHERE pubname = $1`

// checkPublication returns a text that changes with the publication's options and schemas, since
// changes may have been left out while those were wrong.
func (in *inspection) checkPublication(ctx context.Context, families []*family) (version string, err error) {
	const query = `SELECT concat(xmin, ARRAY(SELECT objid FROM pg_depend
			WHERE refclassid = p.tableoid AND refobjid = p.oid AND classid = to_regclass('pg_publication_namespace') ORDER BY objid)),
		pubinsert AND pubupdate AND pubdelete AND pubtruncate, pubviaroot, to_jsonb(p) @> '{"pubgencols": "s"}'
		FROM pg_publication AS p WHERE pubname = $1`
	var complete, viaRoot, hasGenerated bool
	err = in.pool.QueryRow(ctx, query, in.name).Scan(&version, &complete, &viaRoot, &hasGenerated)
	if errors.Is(err, pgx.ErrNoRows) {
		in.askForPublication(families)
		return "", nil
	} else if err != nil {
		return "", err
	}
	if !complete {
		in.problems.Add(fmt.Sprintf("The publication %s leaves some kinds of change out.", in.name),
			fmt.Sprintf("ALTER PUBLICATION %s SET (publish = 'insert, update, delete, truncate');", in.name))
	}
	if !hasGenerated && needGenerated(families) {
		in.problems.Add(fmt.Sprintf("The publication %s leaves out generated columns of a replica identity, so updates and deletes fail.", in.name),
			fmt.Sprintf("ALTER PUBLICATION %s SET (%s);", in.name, publishGenerated))
	}
	if viaRoot {
		in.problems.Add(fmt.Sprintf("The publication %s would leave out the TRUNCATE of a partition.", in.name),
			fmt.Sprintf("ALTER PUBLICATION %s SET (publish_via_partition_root = false);", in.name))
		return version, nil
	}
	rows, _ := in.pool.Query(ctx, publishedQuery, in.name)
	all, err := pgx.CollectRows(rows, pgx.RowToStructByPos[publishedTable])
	if err != nil {
		return "", err
	}
	published := map[string]publishedTable{}
	for _, table := range all {
		published[table.Name] = table
	}
	for _, f := range families {
		in.checkPublished(f, published)
	}
	return version, nil
}

const publishGenerated = "publish_generated_columns = stored"

func needGenerated(families []*family) bool {
	return slices.ContainsFunc(families, func(f *family) bool {
		return slices.ContainsFunc(f.members, func(m member) bool { return m.Kind == plainTable && m.needsGenerated(f.present) })
	})
}

func (in *inspection) askForPublication(families []*family) {
	var names []string
	for _, f := range families {
		names = append(names, f.members[0].Name)
	}
	var options string
	if needGenerated(families) {
		options = " WITH (" + publishGenerated + ")"
	}
	if len(names) > 0 {
		in.problems.Add(fmt.Sprintf("There is no publication %s.", in.name), fmt.Sprintf("CREATE PUBLICATION %s FOR TABLE %s%s;", in.name, strings.Join(names, ", "), options))
	}
}

func (in *inspection) checkPublished(f *family, published map[string]publishedTable) {
	root := f.members[0]
	_, hasRoot := published[root.Name]
	for _, m := range f.members {
		table, ok := published[m.Name]
		name := root.Name // which brings in all of its parts
		if hasRoot {
			name = m.Name
		}
		add := fmt.Sprintf("ALTER PUBLICATION %s ADD TABLE %s;", in.name, name)
		lacks := func(column string) bool { return !slices.Contains(table.Columns, column) }
		listed := slices.Contains(m.Listers, in.name)
		redo := []string{fmt.Sprintf("ALTER PUBLICATION %s DROP TABLE %s;", in.name, m.Name), add}
		switch {
		case m.Kind == partitionedTable:
		case !ok:
			in.problems.AddUnlogged(fmt.Sprintf("The publication %s lacks %s.", in.name, name), add)
		case table.Filtered || table.Columns != nil && slices.ContainsFunc(f.present, lacks):
			in.problems.Add(fmt.Sprintf("The publication %s has only some rows or columns of %s.", in.name, m.Name), redo...)
		case listed && (m.needsFull(f.present) || slices.ContainsFunc(m.Identity, lacks)):
			in.problems.Add(fmt.Sprintf("The publication %s has a column list for %s. With the replica identity that the feed needs, updates and deletes then fail.", in.name, m.Name), redo...)
		}
	}
}
