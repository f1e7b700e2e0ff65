package idfile

import (
	"slices"
	"strings"
)

// A table knows where in a row the id is. A plain list is a table of one
// column, with or without a header.
type table struct {
	splitter
	names  []string // the header's fields, or nil
	column int
	// least is how many fields a row must have: those up to the last name.
	least int
	// verbatim turns off the guess that a separator in a list means columns.
	verbatim bool
}

func newList() table { return table{splitter: newSplitter(noSeparator)} }

func newTable(header line, options Options) (table, error) {
	s, names := widestSplit(header.text)
	t := table{splitter: s, names: names, verbatim: options.Verbatim}
	isID := isNamed(options.Column)
	if options.Column == "" {
		if len(filled(names)) > 1 {
			return t, severalColumns(header)
		}
		isID = func(name string) bool { return name != "" }
	}
	t.column = slices.IndexFunc(names, isID)
	if slices.ContainsFunc(names[t.column+1:], isID) {
		return t, header.errorf("two columns are named %q", names[t.column])
	}
	for i, name := range names {
		if name != "" {
			t.least = i + 1
		}
	}
	return t, nil
}

// id returns the id of the row that starts at l, which is empty if the row has
// none or repeats the header.
func (t table) id(l line, rest *lines) (string, error) {
	if len(t.names) <= 1 && isPlain(l.text) && !slices.Contains(t.names, l.text) {
		return l.text, nil // nearly every line of a list, with nothing to split or trim
	}
	if t.separator == noSeparator && !t.verbatim && strings.ContainsAny(trim(l.text), separators) {
		return loneValue(l)
	}
	fields, err := t.row(l, rest)
	switch {
	case err != nil || slices.Equal(fields, t.names):
		return "", err
	// A stray separator shifts every column but the first.
	case len(fields) < t.least || t.column > 0 && len(fields) > len(t.names):
		return "", l.errorf("%s has %d columns, but the header has %d", quote(l.text), len(fields), len(t.names))
	}
	return fields[t.column], nil
}

// loneValue reads a line of a list whose separators must be quoted, or belong
// to empty columns.
func loneValue(l line) (string, error) {
	if values := values(l); len(values) == 1 && values[0] != trim(l.text) {
		return values[0], nil
	}
	return "", severalColumns(l)
}

func severalColumns(l line) error {
	return l.errorf("%s has several columns; name the header of the ids with --column, "+
		"or, if the whole line is an id, use --verbatim", quote(l.text))
}
