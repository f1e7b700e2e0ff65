package mysql

import (
	"regexp"
	"slices"
	"strings"

	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

// A statement is one that the log has as text: a schema change, or a write from a session that
// does not log rows. It is not parsed in full. Any name in it may be a table that it changes,
// since to clear a table needlessly costs only loads.
type statement struct {
	effect source.Kind
	tables []tableKey
	// dropped is a database that it drops.
	dropped string
	// anyTable is set for a write, which may reach any table through a trigger, a view or a function.
	anyTable bool
}

// token matches, in this order: the start of a comment whose content is run, the other comments,
// a string, a name in either kind of quotes, a word, and a dot.
var token = regexp.MustCompile(`(?s)/\*M?!\d*|/\*.*?\*/|(?:--\s|#)[^\n]*|'(?:[^'\\]|\\.)*'|` +
	"`(?:[^`]|``)*`" + `|"(?:[^"\\]|\\.|"")*"|[\w$[:^ascii:]]+|\.`)

// words splits a statement, and leaves out its comments and strings. Quotes stay on.
func words(query string) []string {
	return slices.DeleteFunc(token.FindAllString(query, -1), func(word string) bool { return strings.ContainsAny(word[:1], "/-#'") })
}

func unquote(word string) string {
	if mark := word[:1]; mark == "`" || mark == `"` {
		return strings.ReplaceAll(word[1:len(word)-1], mark+mark, mark)
	}
	return word
}

func isOneOf(word string, keywords ...string) bool {
	return slices.ContainsFunc(keywords, func(keyword string) bool { return strings.EqualFold(word, keyword) })
}

// parseStatement reads a statement that was run with a default schema.
func parseStatement(schema, query string) statement {
	all := words(query)
	if len(all) > 1 && isOneOf(all[0], "SET") && isOneOf(all[1], "STATEMENT") { // MariaDB's SET STATEMENT ... FOR
		all = all[slices.IndexFunc(all, func(word string) bool { return isOneOf(word, "FOR") })+1:]
	}
	// What is made or changed comes after the verb, and any options.
	rest := slices.DeleteFunc(slices.Clone(all[min(1, len(all)):min(6, len(all))]), func(word string) bool {
		return isOneOf(word, "OR", "REPLACE", "ONLINE", "IGNORE", "IF", "EXISTS")
	})
	s := statement{effect: source.Replaced}
	switch {
	case len(rest) == 0:
	case isOneOf(all[0], "TRUNCATE"):
		s.effect = source.Emptied
		s.tables = names(schema, all)
	case isOneOf(all[0], "INSERT", "REPLACE", "UPDATE", "DELETE", "WITH", "SELECT"):
		s.tables = names(schema, all)
		s.anyTable = !isHousekeeping(schema, all)
	case isOneOf(all[0], "CREATE") && isOneOf(rest[0], "TABLE", "TEMPORARY") && slices.ContainsFunc(all, func(word string) bool { return isOneOf(word, "SELECT") }):
		s.anyTable = true
	case !isOneOf(all[0], "CREATE", "ALTER", "DROP", "RENAME"):
	case isOneOf(rest[0], "TABLE", "TABLES"):
		s.tables = names(schema, all)
	case isOneOf(rest[0], "DATABASE", "SCHEMA") && len(rest) > 1 && !isOneOf(all[0], "ALTER"):
		s.dropped = unquote(rest[1])
	}
	return s
}

// isHousekeeping reports whether a statement writes to a table of the schema mysql, as the
// heartbeat of a hosted server does every few minutes. Those tables can have no triggers.
func isHousekeeping(schema string, words []string) bool {
	rest := slices.DeleteFunc(slices.Clone(words), func(word string) bool { return isOneOf(word, "IGNORE", "INTO", "FROM") })
	targets := names(schema, rest)
	return isOneOf(words[0], "INSERT", "REPLACE", "UPDATE", "DELETE") && len(targets) > 0 && targets[0].schema == "mysql"
}

// names returns each word as the table that it may be, but for those that are only referred to.
func names(schema string, words []string) (tables []tableKey) {
	for i := 1; i < len(words); i++ {
		before, table := words[i-1], tableKey{schema, unquote(words[i])}
		if i+2 < len(words) && words[i+1] == "." {
			table = tableKey{table.name, unquote(words[i+2])}
			i += 2
		}
		if !isOneOf(before, "REFERENCES", "LIKE") {
			tables = append(tables, table)
		}
	}
	return tables
}

// touches reports whether the statement may have changed a table's rows.
func (s statement) touches(schema, name string) bool {
	return s.anyTable || strings.EqualFold(s.dropped, schema) || slices.ContainsFunc(s.tables, func(t tableKey) bool {
		return strings.EqualFold(t.schema, schema) && strings.EqualFold(t.name, name)
	})
}
