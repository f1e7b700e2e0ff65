// Package idfile reads ids from a list or a table, as databases, shells and
// spreadsheets export them.
//
// An id that is misread hides a row from everyone who asks the filter, so input
// that can be read in two ways is refused, with the line and the cure.
package idfile

import (
	"cmp"
	"errors"
	"io"
	"regexp"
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
	// Header is the name that stood above the ids, on line HeaderLine, if any.
	Header     string
	HeaderLine int
	// Skipped counts the rows below it that had no id.
	Skipped int
}

// Read calls add with each id in r, and stops at the first error of either. It
// takes UTF-8, and UTF-16 with a byte-order mark.
func Read(r io.Reader, options Options, add func(id string) error) (Summary, error) {
	in := reader{lines: newLines(r), options: options, add: add}
	read := in.readRows
	if options.Verbatim && options.Column == "" {
		read = in.readLines
	}
	err := read()
	if err == nil && in.IDs == 0 {
		err = ErrEmpty
	}
	// Input that broke off explains whatever was wrong with its last row.
	return in.Summary, cmp.Or(in.lines.err(), err)
}

type reader struct {
	Summary
	lines   *lines
	options Options
	add     func(id string) error
	words   bool // some id was not a number
}

func (r *reader) readLines() error {
	for l, ok := r.lines.next(); ok; l, ok = r.lines.next() {
		if l.text == "" {
			continue
		}
		if err := r.take(l, l.text); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) readRows() error {
	t, err := r.readHeader()
	for err == nil {
		l, ok := r.lines.next()
		if !ok {
			break
		}
		err = r.readRow(t, l)
	}
	return err
}

func (r *reader) readHeader() (table, error) {
	head := r.lines.head(headLines)
	if len(head) == 0 {
		return table{}, ErrEmpty
	}
	i, err := findHeader(head, r.options.Column)
	if err != nil || i < 0 {
		return newList(), err
	}
	t, err := newTable(head[i], r.options)
	r.lines.skip(i + 1)
	r.Header, r.HeaderLine = t.names[t.column], head[i].number
	return t, err
}

// total labels the last row of a spreadsheet.
var total = regexp.MustCompile(`^(?i:(grand |sub)?totals?:?)$`)

func (r *reader) readRow(t table, l line) error {
	if !isPlain(l.text) && (isBlank(l.text) || isDecoration(l)) {
		return nil
	}
	id, err := t.id(l, r.lines)
	if err != nil {
		return err
	}
	isWord := !r.words && !isNumber(id)
	if id == "" || isWord && r.IDs > 0 && r.Header != "" && total.MatchString(id) {
		r.Skipped++
		return nil
	}
	r.words = r.words || isWord
	return r.take(l, id)
}

func (r *reader) take(l line, id string) error {
	if !isPlain(id) {
		err := checkText(id)
		if err == nil && !r.options.Verbatim {
			err = checkShape(id)
		}
		if err != nil {
			return l.errorf("%w", err)
		}
	}
	r.IDs++
	return r.add(id)
}
