package mysql

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"

	"github.com/corral-cache/corral/cmd/corral/feed/mapping"
	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

// cascade finds a foreign key that changes rows, in the reply to SHOW CREATE TABLE. MariaDB's
// information_schema hides those from an account that may only read.
var cascade = regexp.MustCompile(`(?m)^\s*CONSTRAINT (.+) FOREIGN KEY .* (ON (?:DELETE|UPDATE) (?:CASCADE|SET NULL|SET DEFAULT))`)

func (in *inspection) checkTable(ctx context.Context, table *mapping.Table) (found source.Table, err error) {
	name := in.identifier(table)
	const where = " WHERE table_schema = ? AND table_name = ?"
	listed, err := in.rows(ctx, "SELECT table_type, table_rows FROM information_schema.tables"+where, in.schemaOf(table), table.Name)
	if err != nil {
		return found, err
	}
	for _, row := range listed {
		if row[0] == "VIEW" {
			in.problems.Add(fmt.Sprintf("%s is a view, so the log has none of its changes. Map the tables that it reads.", name))
			return found, nil
		}
		found.Rows, _ = strconv.ParseInt(row[1], 10, 64) // it is only an estimate
	}
	created, err := in.rows(ctx, "SHOW CREATE TABLE "+name)
	switch number := errorNumber(err); {
	case number == gomysql.ER_NO_SUCH_TABLE || number == gomysql.ER_BAD_DB_ERROR:
		in.problems.Add(fmt.Sprintf("There is no table %s.", name))
		return found, nil
	case number == gomysql.ER_TABLEACCESS_DENIED_ERROR || number == gomysql.ER_DBACCESS_DENIED_ERROR:
		in.problems.Add(fmt.Sprintf("The account %s may not read %s, or there is no such table.", in.found.account, name), fmt.Sprintf("GRANT SELECT ON %s TO %s;", name, in.found.account))
		return found, nil
	case err != nil:
		return found, err
	}
	for _, key := range cascade.FindAllStringSubmatch(created[0][1], -1) {
		in.problems.Add(fmt.Sprintf("The foreign key %s of %s has %s, and the log leaves out the rows that this changes. Add it again without that, and change those rows in the application.", key[1], name, key[2]),
			fmt.Sprintf("ALTER TABLE %s DROP FOREIGN KEY %s;", name, key[1]))
	}
	columns, err := in.rows(ctx, "SELECT column_name, data_type, column_type, character_set_name, extra, collation_name FROM information_schema.columns"+where+" ORDER BY ordinal_position",
		in.schemaOf(table), table.Name)
	if err != nil {
		return found, err
	}
	found.Kinds = in.checkColumns(table, columns)
	return found, nil
}

var kinds = map[string]mapping.Kind{
	"tinyint": mapping.Integer, "smallint": mapping.Integer, "mediumint": mapping.Integer, "int": mapping.Integer, "bigint": mapping.Integer,
	"char": mapping.Text, "varchar": mapping.Text, "enum": mapping.Text,
	"tinytext": mapping.Text, "text": mapping.Text, "mediumtext": mapping.Text, "longtext": mapping.Text,
	"uuid": mapping.UUID,
}

var characterSets = []string{"", "utf8mb4", "utf8mb3", "utf8", "ascii", "latin1"}

func (in *inspection) checkColumns(table *mapping.Table, columns [][]string) (found []mapping.Kind) {
	var names []string
	for _, column := range columns {
		names = append(names, column[0])
	}
	for _, name := range table.Columns {
		i := slices.IndexFunc(names, func(column string) bool { return strings.EqualFold(column, name) })
		if i < 0 {
			in.problems.AddMissingColumn(table, name, names)
			continue
		}
		baseType, fullType, characterSet, extra, collation := columns[i][1], columns[i][2], columns[i][3], columns[i][4], columns[i][5]
		kind, known := kinds[baseType]
		found = append(found, kind)
		// Some drivers keep the zeros of zerofill, and some take tinyint(1) for true or false.
		switch {
		case !known || strings.HasSuffix(fullType, " zerofill") || strings.HasPrefix(fullType, "tinyint(1)") || strings.Contains(fullType, "COMPRESSED*/"):
			in.problems.AddAmbiguousColumn(table, name, fullType)
		case !slices.Contains(characterSets, characterSet):
			in.problems.Add(fmt.Sprintf("The column %s.%s is in %s. The feed reads utf8mb4, utf8mb3, ascii and latin1.", table, name, characterSet))
		case strings.Contains(extra, "VIRTUAL"):
			in.problems.Add(fmt.Sprintf("The column %s.%s is virtual, so the log may lack it. Map the columns that it is made from.", table, name))
		case kind == mapping.Text && table.InFilter(name) && !strings.HasSuffix(collation, "_bin") && !strings.HasSuffix(collation, "_as_cs"):
			in.problems.AddLooseColumn(table, name, collation)
		}
	}
	return found
}
