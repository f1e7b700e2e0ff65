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

// checkPublication returns a text that changes with the publication's options, since changes
// may have been left out while those were wrong.
func (in *inspection) checkPublication(ctx context.Context, families []*family) (version string, err error) {
	const query = "SELECT xmin::text, pubinsert AND pubupdate AND pubdelete AND pubtruncate, pubviaroot FROM pg_publication WHERE pubname = $1"
	var complete, viaRoot bool
	err = in.pool.QueryRow(ctx, query, in.name).Scan(&version, &complete, &viaRoot)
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

func (in *inspection) askForPublication(families []*family) {
	var names []string
	for _, f := range families {
		names = append(names, f.members[0].Name)
	}
	if len(names) > 0 {
		in.problems.Add(fmt.Sprintf("There is no publication %s.", in.name), fmt.Sprintf("CREATE PUBLICATION %s FOR TABLE %s;", in.name, strings.Join(names, ", ")))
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
		switch {
		case m.Kind == partitionedTable:
		case !ok:
			in.problems.Add(fmt.Sprintf("The publication %s lacks %s.", in.name, name), add)
		case table.Filtered || table.Columns != nil && slices.ContainsFunc(f.present, lacks):
			in.problems.Add(fmt.Sprintf("The publication %s has only some rows or columns of %s.", in.name, m.Name),
				fmt.Sprintf("ALTER PUBLICATION %s DROP TABLE %s;", in.name, m.Name), add)
		}
	}
}
