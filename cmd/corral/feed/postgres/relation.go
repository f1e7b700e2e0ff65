package postgres

import (
	"context"
	"slices"

	"github.com/jackc/pglogrepl"

	"github.com/corral-cache/corral/cmd/corral/feed/mapping"
	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

// A relation is a mapped table, or one of its partitions, as it was at some point of the log.
type relation struct {
	table *mapping.Table
	// places says where in a tuple each mapped column is. It is -1 if the log lacks it.
	places []int
	// identified is set if the log has the old value of every mapped column.
	identified bool
}

// relationsOf finds the mapped tables that a relation is, or is a part of.
func (db *Database) relationsOf(ctx context.Context, m *pglogrepl.RelationMessage) (relations []*relation, err error) {
	const query = `WITH RECURSIVE family(oid) AS (SELECT $1::oid UNION SELECT inhparent FROM pg_inherits JOIN family ON inhrelid = oid)
		SELECT ARRAY(SELECT n - 1 FROM unnest($2::text[]) WITH ORDINALITY AS mapped(name, n) WHERE to_regclass(name)::oid IN (TABLE family)),
			NOT EXISTS (SELECT FROM pg_class WHERE oid = $1)
			AND EXISTS (SELECT FROM pg_class, unnest($2::text[]) AS name WHERE oid = to_regclass(name) AND (relkind = 'p' OR relhassubclass))`
	var names []string
	for _, table := range db.tables {
		names = append(names, identifier(table))
	}
	var indexes []int
	var maybePartition bool
	if err := db.pool.QueryRow(ctx, query, m.RelationID, names).Scan(&indexes, &maybePartition); err != nil {
		return nil, err
	}
	if maybePartition {
		return nil, source.Lost("the table %s was dropped before its changes were read, and may have been a mapped table's partition", m.RelationName)
	}
	for _, i := range indexes {
		relations = append(relations, newRelation(db.tables[i], m.Columns))
	}
	return relations, nil
}

func newRelation(table *mapping.Table, columns []*pglogrepl.RelationMessageColumn) *relation {
	const inIdentity = 1
	r := &relation{table: table, identified: true}
	for _, name := range table.Columns {
		place := slices.IndexFunc(columns, func(c *pglogrepl.RelationMessageColumn) bool { return c.Name == name })
		r.places = append(r.places, place)
		r.identified = r.identified && place >= 0 && columns[place].Flags&inIdentity != 0
	}
	return r
}

// change reads the mapped columns from a row's tuples, of which one may be nil.
func (r *relation) change(before, after *pglogrepl.TupleData) (e source.Event, err error) {
	e = source.Event{Kind: source.Changed, Table: r.table}
	if before != nil {
		if !r.identified {
			return e, source.Lost("a row of %s was changed while its replica identity lacked a mapped column", r.table)
		}
		if e.Old, err = r.row(before, nil); err != nil {
			return e, err
		}
	}
	if after != nil {
		e.New, err = r.row(after, e.Old)
	}
	return e, err
}

// row takes a long value that an update has left alone from the old row, since the log omits it from the new.
func (r *relation) row(tuple *pglogrepl.TupleData, old mapping.Row) (mapping.Row, error) {
	row := make(mapping.Row, len(r.places))
	for i, place := range r.places {
		switch {
		case place >= 0 && tuple.Columns[place].DataType != pglogrepl.TupleDataTypeToast:
			column := tuple.Columns[place]
			row[i] = mapping.Value{Text: string(column.Data), Null: column.DataType == pglogrepl.TupleDataTypeNull}
		case place >= 0 && old != nil:
			row[i] = old[i]
		default:
			return nil, source.Lost("a change of %s lacks the column %s", r.table, r.table.Columns[i])
		}
	}
	return row, nil
}
