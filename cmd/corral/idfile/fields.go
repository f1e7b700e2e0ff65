package idfile

import (
	"bufio"
	"encoding/csv"
	"errors"
	"strings"
)

// separators lists what may stand between columns. A tie goes to the first.
const separators = "\t,;|│"

// noSeparator is that of a table with one column: no id may hold it.
const noSeparator = '\x1f'

// A splitter cuts rows into fields.
type splitter struct {
	separator rune
	buffer    *bufio.Reader // saves the CSV reader from making one for each row
}

func newSplitter(separator rune) splitter { return splitter{separator, bufio.NewReader(nil)} }

// split returns the fields of a row without their padding. Only a row with a
// quoted field is held to the rules of CSV, since psql and mysql write a value
// such as `27" screen` as it is.
func (s splitter) split(row string) (fields []string, err error) {
	fields = strings.Split(row, string(s.separator))
	if s.isQuoted(row) {
		s.buffer.Reset(strings.NewReader(strings.Trim(row, " \ufeff")))
		reader := csv.NewReader(s.buffer)
		reader.Comma, reader.TrimLeadingSpace = s.separator, s.separator != '\t'
		fields, err = reader.Read()
	}
	for i := range fields {
		fields[i] = trim(fields[i])
	}
	return fields, errors.Unwrap(err) // without the position, which counts from this row
}

func (s splitter) isQuoted(row string) bool {
	if !strings.Contains(row, `"`) {
		return false
	}
	for field := range strings.SplitSeq(row, string(s.separator)) {
		if strings.HasPrefix(trim(field), `"`) {
			return true
		}
	}
	return false
}

// row returns the fields of the row that starts at first. While a quote is
// open it takes further lines from rest.
func (s splitter) row(first line, rest *lines) ([]string, error) {
	text := first.text
	if quotes := strings.Count(text, `"`); quotes%2 == 1 && s.isQuoted(text) {
		row := []byte(text)
		for quotes%2 == 1 {
			more, ok := rest.next()
			if !ok || len(row) > maxRow {
				return nil, first.errorf("a quote is not closed")
			}
			row = append(append(row, '\n'), more.text...)
			quotes += strings.Count(more.text, `"`)
		}
		text = string(row)
	}
	fields, err := s.split(text)
	if err != nil {
		return nil, first.errorf("%w", err)
	}
	return fields, nil
}

// widestSplit cuts a row at the separator that gives the most fields.
func widestSplit(row string) (splitter, []string) {
	best := newSplitter(noSeparator)
	widest, _ := best.split(row)
	for _, separator := range separators {
		s := splitter{separator, best.buffer}
		if fields, err := s.split(row); err == nil && len(fields) > len(widest) {
			best, widest = s, fields
		}
	}
	return best, widest
}

// filled returns the fields that are not empty.
func filled(fields []string) (values []string) {
	for _, field := range fields {
		if field != "" {
			values = append(values, field)
		}
	}
	return values
}
