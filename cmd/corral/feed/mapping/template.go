package mapping

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Value is one column of a row, as an application would print it.
type Value struct {
	Text string
	Null bool
}

// A Row holds the values of a table's Columns, in their order.
type Row []Value

// A Template spells a key, a tag or a filter's item from a row: "product:{id}".
type Template struct {
	source string
	texts  []string // before, between and after the fields
	fields []int    // places in a Row
}

// parseTemplate reads a template, and adds the columns that it names to columns.
func parseTemplate(source string, columns *[]string) (Template, error) {
	t := Template{source: source}
	if source == "" {
		return t, errors.New("it is empty")
	}
	var text strings.Builder
	for rest := source; rest != ""; {
		switch {
		case strings.HasPrefix(rest, "{{"), strings.HasPrefix(rest, "}}"):
			text.WriteByte(rest[0])
			rest = rest[2:]
		case rest[0] == '}':
			return t, errors.New("a } closes nothing; write }} for a brace")
		case rest[0] == '{':
			column, after, err := cutField(rest)
			if err != nil {
				return t, err
			}
			if !slices.Contains(*columns, column) {
				*columns = append(*columns, column)
			}
			t.fields = append(t.fields, slices.Index(*columns, column))
			t.texts = append(t.texts, text.String())
			text.Reset()
			rest = after
		default:
			text.WriteByte(rest[0])
			rest = rest[1:]
		}
	}
	t.texts = append(t.texts, text.String())
	return t, nil
}

// cutField splits "{column}" off the start of text.
func cutField(text string) (column, rest string, err error) {
	column, rest, closed := strings.Cut(text[1:], "}")
	switch {
	case !closed || strings.Contains(column, "{"):
		return "", "", errors.New("a { is not closed; write {{ for a brace")
	case column == "":
		return "", "", errors.New("{} needs a column's name inside")
	case column != strings.TrimSpace(column):
		return "", "", fmt.Errorf("write {%s} without spaces", strings.TrimSpace(column))
	}
	return column, rest, nil
}

// String returns the template as it was written.
func (t Template) String() string { return t.source }

// Spell fills the template in. A row that has NULL in one of its columns has no such name.
func (t Template) Spell(row Row) (name string, ok bool) {
	var buffer [128]byte
	spelled := append(buffer[:0], t.texts[0]...)
	for i, field := range t.fields {
		if row[field].Null {
			return "", false
		}
		spelled = append(spelled, row[field].Text...)
		spelled = append(spelled, t.texts[i+1]...)
	}
	return string(spelled), true
}
