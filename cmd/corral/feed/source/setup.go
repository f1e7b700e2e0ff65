package source

import (
	"fmt"
	"slices"
	"strings"

	"github.com/corral-cache/corral/cmd/corral/feed/mapping"
)

// A SetupError lists what the operator must change. To try again does not help.
type SetupError struct {
	// Unlogged is set if changes are being left out of the log, so that no position in it will be of use.
	Unlogged bool

	problems []string
}

// Add notes a problem, with the statements or settings that cure it.
func (e *SetupError) Add(problem string, cures ...string) {
	text := strings.Join(append([]string{problem}, cures...), "\n    ")
	if !slices.Contains(e.problems, text) {
		e.problems = append(e.problems, text)
	}
}

// AddUnlogged is Add for a problem that keeps changes out of the log.
func (e *SetupError) AddUnlogged(problem string, cures ...string) {
	e.Unlogged = true
	e.Add(problem, cures...)
}

// AddLooseColumn notes a filter's column in which a query finds a row by other spellings than the stored one.
func (e *SetupError) AddLooseColumn(table *mapping.Table, column, collation string) {
	e.Add(fmt.Sprintf("The column %s.%s has the collation %s, under which different spellings are equal. A filter knows only the stored one, and would hide the row from the others. Give the column a binary collation, or take it out of the filter.",
		table, column, collation))
}

// AddMissingColumn notes a column that a template names, and the table lacks.
func (e *SetupError) AddMissingColumn(table *mapping.Table, column string, present []string) {
	e.Add(fmt.Sprintf("The table %s has no column %q. It has: %s.", table, column, strings.Join(present, ", ")))
}

// AddAmbiguousColumn notes a column whose values have several spellings.
func (e *SetupError) AddAmbiguousColumn(table *mapping.Table, column, columnType string) {
	e.Add(fmt.Sprintf("The column %s.%s is %s, which applications spell in different ways. Map an integer, text or UUID column, or use a tag that names no column.",
		table, column, columnType))
}

// OrNil returns nil if there is no problem.
func (e *SetupError) OrNil() error {
	if len(e.problems) == 0 {
		return nil
	}
	return e
}

func (e *SetupError) Error() string {
	return "the feed cannot run on this set-up.\n\n" + strings.Join(e.problems, "\n\n")
}
