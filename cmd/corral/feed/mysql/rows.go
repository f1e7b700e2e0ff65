package mysql

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/uuid"
	"golang.org/x/text/encoding/charmap"

	"github.com/corral-cache/corral/cmd/corral/feed/mapping"
	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

// A field is a mapped column, as one event of the log describes it.
type field struct {
	place int
	spell func(value any) string
}

// changes returns an event for each row.
func changes(table *mapping.Table, e *replication.RowsEvent) ([]source.Event, error) {
	fields, err := fieldsOf(table, e)
	if err != nil {
		return nil, err
	}
	events := make([]source.Event, 0, len(e.Rows))
	for rows := e.Rows; len(rows) > 0; {
		event := source.Event{Kind: source.Changed, Table: table}
		if e.Type() != replication.EnumRowsEventTypeInsert {
			event.Old, rows = spellRow(fields, rows[0]), rows[1:]
		}
		if e.Type() != replication.EnumRowsEventTypeDelete {
			event.New, rows = spellRow(fields, rows[0]), rows[1:]
		}
		events = append(events, event)
	}
	return events, nil
}

func spellRow(fields []field, values []any) mapping.Row {
	row := make(mapping.Row, len(fields))
	for i, f := range fields {
		if value := values[f.place]; value == nil {
			row[i].Null = true
		} else {
			row[i].Text = f.spell(value)
		}
	}
	return row
}

// fieldsOf goes by the event's own description, which is that of the table as it was then.
func fieldsOf(table *mapping.Table, e *replication.RowsEvent) (fields []field, err error) {
	for _, name := range table.Columns {
		place := slices.IndexFunc(e.Table.ColumnNameString(), func(column string) bool { return strings.EqualFold(column, name) })
		if place < 0 || slices.ContainsFunc(e.SkippedColumns, func(skipped []int) bool { return slices.Contains(skipped, place) }) {
			return nil, source.Lost("a change of %s was logged without its column %s; binlog_row_image and binlog_row_metadata must be FULL in every session", table, name)
		}
		fields = append(fields, field{place, speller(e.Table, place)})
	}
	return fields, nil
}

// The ids of collations. Inspect refuses every other character set that is not part of UTF-8.
var (
	latin1Collations = []uint64{5, 8, 15, 31, 47, 48, 49, 94, 1032, 1071}
	binaryCollation  = uint64(63)
)

func speller(t *replication.TableMapEvent, place int) func(any) string {
	if t.IsEnumColumn(place) {
		labels, decode := t.EnumStrValueMap()[place], decoder(t.EnumSetCollationMap()[place])
		return func(value any) string {
			if n, _ := value.(int64); n >= 1 && n <= int64(len(labels)) {
				return decode(labels[n-1])
			}
			return ""
		}
	}
	if !t.IsCharacterColumn(place) {
		return func(value any) string { return fmt.Sprint(value) }
	}
	collation := t.CollationMap()[place]
	decode := decoder(collation)
	if collation == binaryCollation && t.ColumnType[place] == gomysql.MYSQL_TYPE_STRING {
		decode = spellUUID
	}
	return func(value any) string { return decode(fmt.Sprintf("%s", value)) } // a string, or bytes
}

func decoder(collation uint64) func(string) string {
	if slices.Contains(latin1Collations, collation) {
		return fromLatin1
	}
	return func(text string) string { return text }
}

// fromLatin1 reads MySQL's latin1, which is Windows-1252 with control characters in its five gaps.
func fromLatin1(text string) string {
	var b strings.Builder
	for i := range len(text) {
		r := charmap.Windows1252.DecodeByte(text[i])
		if r == utf8.RuneError {
			r = rune(text[i])
		}
		b.WriteRune(r)
	}
	return b.String()
}

// spellUUID reads MariaDB's type UUID, which the log has as a BINARY(16) without its last zeros.
func spellUUID(stored string) string {
	var id uuid.UUID
	copy(id[:], stored)
	return id.String()
}
