// Package mapping reads a feed's file, which says what keys, tags and filter items stand
// for the rows of each table.
package mapping

import (
	"fmt"
	"net/url"
	"slices"
	"time"
)

// The limits of a file.
const (
	MaxSize     = 1 << 20
	MaxTables   = 1000
	MaxTemplate = 512
	MaxAgain    = time.Minute
)

// A File is all that a feed is told.
type File struct {
	// Source may hold a password, and so is never printed.
	Source *url.URL
	// Name tells the feed from others of the same Corral or database server.
	Name string
	// Again is the time after which each invalidation is repeated, or 0.
	Again  time.Duration
	Tables []*Table
}

// A Table says what stands for its rows in the cache.
type Table struct {
	// Schema is empty where the database's default applies.
	Schema, Name string
	// Columns are those that the templates name.
	Columns    []string
	Keys, Tags []Template
	Filters    []Filter
	// Stale means that values are made stale, and not deleted.
	Stale bool
}

// A Filter gets an item for each row.
type Filter struct {
	Name string
	Item Template
}

// String returns the table's name as the file has it.
func (t *Table) String() string {
	if t.Schema == "" {
		return t.Name
	}
	return t.Schema + "." + t.Name
}

// Rules returns a text that changes when the table is mapped to other names.
func (t *Table) Rules() string { return fmt.Sprintf("%q %q %q %q", t, t.Keys, t.Tags, t.Filters) }

// InFilter reports whether a filter's items are spelled from one of the Columns.
func (t *Table) InFilter(column string) bool {
	place := slices.Index(t.Columns, column)
	return slices.ContainsFunc(t.Filters, func(f Filter) bool { return slices.Contains(f.Item.fields, place) })
}

// FilterNames lists the filters of some tables, each once.
func FilterNames(tables []*Table) (names []string) {
	for _, table := range tables {
		for _, filter := range table.Filters {
			names = append(names, filter.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
