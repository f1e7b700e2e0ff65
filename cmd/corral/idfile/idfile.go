// Package idfile reads ids from a list or a table, as databases, shells and
// spreadsheets export them.
//
// An extra item in a filter is harmless, and a missing one hides a row. So nothing
// is dropped or changed on a guess: text that can be read in two ways is loaded in
// both, and text that seems to have lost its id is refused, with the line and the cure.
package idfile

import (
	"cmp"
	"errors"
	"io"
	"slices"
)

// ErrEmpty means that the input holds no id.
var ErrEmpty = errors.New("the input holds no ids")

// Options say how to find the ids.
type Options struct {
	// Column is the header of the ids in a table, in any letter case.
	Column string
	// Verbatim accepts ids of any shape. Without a Column, every line that is
	// not empty is an id, exactly as it stands.
	Verbatim bool
}

// A Summary tells how the input was understood.
type Summary struct {
	IDs int
	// First has the first five ids.
	First []string
	// Extras counts what was loaded as well, in case it is an id: titles, rules, and
	// ids with their padding or quotes.
	Extras int
	// Header is the Column as it was found, on line HeaderLine.
	Header     string
	HeaderLine int
	// Skipped counts the rows whose Column was empty.
	Skipped int
}

// Read calls add with everything in r that may be an id, and stops at the first
// error of either. It takes UTF-8, and UTF-16 with a byte-order mark.
func Read(r io.Reader, options Options, add func(id string) error) (Summary, error) {
	in := reader{Options: options, lines: newLines(r), add: add}
	err := in.read()
	if err == nil && in.IDs == 0 {
		err = ErrEmpty
	}
	// Input that broke off explains whatever was wrong with its last row.
	return in.Summary, cmp.Or(in.lines.err(), err)
}

type reader struct {
	Options
	Summary
	lines *lines
	add   func(id string) error
}

func (r *reader) read() error {
	t, err := findTable(r.lines.peek(headLines), r.Options)
	r.Header, r.HeaderLine = t.name, t.header
	for err == nil {
		l, ok := r.lines.next()
		if !ok {
			break
		}
		if r.Column == "" && (r.Verbatim || isPlain(l.text) && l.number != t.header) {
			err = r.load(l, l.text, nil)
		} else {
			err = r.readRow(t, l)
		}
	}
	return err
}

func (r *reader) readRow(t table, l line) error {
	id, readings, err := t.row(l, r.lines)
	if err == nil && l.number > t.header && isPlain(id) {
		return r.load(l, id, readings)
	}
	if err := checkLine(l); err != nil && !r.Verbatim {
		return err
	}
	switch {
	case l.number <= t.header || isDecoration(l): // these need not look like rows
		return r.load(l, "", readings)
	case err != nil:
		return err
	case id == "":
		r.Skipped++
	}
	return r.load(l, id, readings)
}

// load checks and adds a row's id, if it has one, and adds its other readings.
func (r *reader) load(l line, id string, readings []string) (err error) {
	if id != "" {
		if err := checkID(id, r.Verbatim); err != nil {
			return l.errorf("%w", err)
		}
		r.IDs++
		if len(r.First) < 5 {
			r.First = append(r.First, id)
		}
		err = r.add(id)
	}
	slices.Sort(readings)
	for _, reading := range slices.Compact(readings) {
		if err == nil && reading != "" && reading != id {
			r.Extras++
			err = r.add(reading)
		}
	}
	return err
}
