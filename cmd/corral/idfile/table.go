package idfile

import (
	"encoding/csv"
	"errors"
	"regexp"
	"slices"
	"strings"
)

const (
	// separators lists what may stand between columns. A tie goes to the first.
	separators = "\t,;|│"
	headLines  = 100 // how far into the input a column's name is looked for
	titleLines = 10  // how far the header of a list is
)

// heading finds the header of a list, above which a title may have any shape.
var heading = regexp.MustCompile(`^(?i:(.*[ _.])?(ids?|sku|uuid|guid))$|[a-z]I[dD]$`)

// A table knows where in a row the id is. A list has at most one column.
type table struct {
	header    int // the number of its line, or 0
	name      string
	separator rune
	column    int
	// A row has at least the fields up to the header's last name, and no more than the header.
	least, most int
	verbatim    bool
}

func findTable(head []line, options Options) (table, error) {
	isID := func(name string) bool { return strings.EqualFold(name, trim(options.Column)) }
	for _, l := range head {
		separator, names := widestSplit(l.text)
		if options.Column == "" {
			if values := filled(names); l.number <= titleLines && len(values) == 1 && heading.MatchString(values[0]) {
				return table{header: l.number}, nil
			}
		} else if i := slices.IndexFunc(names, isID); i >= 0 {
			t := table{l.number, names[i], separator, i, len(names), len(names), options.Verbatim}
			for t.least > i+1 && names[t.least-1] == "" {
				t.least--
			}
			if slices.ContainsFunc(names[i+1:], isID) {
				return t, l.errorf("two columns are named %q", t.name)
			}
			return t, nil
		} else if err := checkLine(l); err != nil {
			return table{}, err
		}
	}
	if options.Column == "" || len(head) == 0 {
		return table{}, nil
	}
	widest := slices.MaxFunc(head, func(a, b line) int { return len(values(a)) - len(values(b)) })
	return table{}, widest.errorf("no column is named %q in %s, or in any of the first %d lines", options.Column, quote(widest.text), headLines)
}

// row returns the id of the row that starts at l, and whatever else may be meant for an
// id there. While a quote is open it takes further lines from rest.
func (t table) row(l line, rest *lines) (id string, readings []string, err error) {
	if t.most <= 1 {
		return t.listed(l)
	}
	// psql and mysql do not quote, so what looks like one quoted field may be several rows.
	readings = t.unquoted(l)
	fields, open := split(l.text, t.separator)
	if open && l.number > t.header {
		for text := []byte(l.text); open; {
			more, ok := rest.next()
			if !ok || len(text) > maxRow {
				return "", readings, l.errorf("a quote is not closed")
			}
			if t.mayBeShifted(l) || t.mayBeShifted(more) {
				return "", readings, more.errorf("this may be a row, or part of the quoted field of line %d; export CSV with commas", l.number)
			}
			text, readings = append(append(text, '\n'), more.text...), append(readings, t.unquoted(more)...)
			if hasOddQuotes(more.text) {
				fields, open = split(string(text), t.separator)
			}
		}
	}
	if t.column < len(fields) {
		id = trim(fields[t.column])
		readings = append(readings, fields[t.column], id, unwrap(id))
	}
	if len(fields) < t.least || len(fields) > t.most { // a stray separator may have split the id, or shifted it
		err = l.errorf("%s has %d columns, but the header has %d", quote(l.text), len(fields), t.most)
	}
	return id, readings, err
}

// mayBeShifted reports whether l may be an unquoted row in which the id's column cannot be found.
func (t table) mayBeShifted(l line) bool {
	return !strings.ContainsRune(",;", t.separator) && strings.Count(l.text, string(t.separator)) >= t.most
}

// unquoted reads the id's column with quotes taken for text, with and without its padding.
func (t table) unquoted(l line) []string {
	if fields := strings.Split(l.text, string(t.separator)); t.column < len(fields) {
		return []string{fields[t.column], trim(fields[t.column])}
	}
	return nil
}

// listed reads a line of a list, which may have quotes or empty columns around its id.
func (t table) listed(l line) (id string, readings []string, err error) {
	found := values(l)
	readings = append([]string{l.text, trim(l.text)}, found...)
	switch {
	case len(found) <= 1:
		id = strings.Join(found, "")
		padded, _ := split(l.text, '\t')
		return id, append(readings, unwrap(id), padded[0]), nil
	case t.verbatim:
		return trim(l.text), readings[:1], nil
	}
	return "", readings, l.errorf("%s has several columns; name the header of the ids with --column, "+
		"or, if the whole line is an id, use --verbatim", quote(l.text))
}

// split returns the fields of a row, and whether it ends inside quotes.
// Quotes that break the rules of CSV, as in `27" screen`, are taken for text.
func split(row string, separator rune) (fields []string, open bool) {
	// Padding is kept unless it stands outside quotes, where CSV allows none.
	for _, padding := range []string{"", " \ufeff"} {
		if !strings.Contains(row, `"`) {
			break
		}
		reader := csv.NewReader(strings.NewReader(strings.Trim(row, padding)))
		reader.Comma, reader.TrimLeadingSpace = separator, padding != "" && separator != '\t'
		fields, err := reader.Read()
		if err == nil {
			return fields, false
		}
		open = errors.Is(err, csv.ErrQuote) && hasOddQuotes(row)
	}
	return strings.Split(row, string(separator)), open
}

func hasOddQuotes(text string) bool { return strings.Count(text, `"`)%2 == 1 }

// widestSplit cuts a row at the separator that gives the most fields, and trims them.
func widestSplit(row string) (best rune, widest []string) {
	for _, separator := range separators {
		if widest == nil || strings.ContainsRune(row, separator) {
			if fields, _ := split(row, separator); len(fields) > len(widest) {
				best, widest = separator, fields
			}
		}
	}
	for i := range widest {
		widest[i] = trim(widest[i])
	}
	return best, widest
}

func filled(fields []string) []string {
	return slices.DeleteFunc(fields, func(field string) bool { return field == "" })
}

// values returns the fields of l that hold something.
func values(l line) []string {
	_, fields := widestSplit(l.text)
	return filled(fields)
}
