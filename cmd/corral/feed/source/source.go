// Package source says what a feed needs of a database. The packages postgres and mysql provide it.
package source

import (
	"context"
	"fmt"
	"time"

	"github.com/corral-cache/corral/cmd/corral/feed/mapping"
)

// A Database is the origin of the cached values. Its methods may be called side by side.
type Database interface {
	// Inspect checks the set-up, and describes the mapped tables. What is wrong is a *SetupError.
	Inspect(ctx context.Context) (*Catalog, error)
	// Start opens the log at its end. All that the stream leaves out is visible by then.
	Start(ctx context.Context) (Stream, Position, error)
	// Resume opens the log at a position, or returns a *LostError.
	Resume(ctx context.Context, from Position) (Stream, error)
	// Visible reports whether a query that starts now sees all of these commits.
	Visible(ctx context.Context, commits []Commit) (bool, error)
	// Scan visits each row of a table, as of now or later. A row is good until visit returns.
	// It ends with ErrGaveWay if another session needs the table's lock.
	Scan(ctx context.Context, table *mapping.Table, visit func(mapping.Row) error) error
	// Drop removes what Start has made, and names it.
	Drop(ctx context.Context) (removed []string, err error)
	Close()
}

// A Stream is the database's log, from some position on.
type Stream interface {
	// Read passes events to emit until something fails, and closes the stream.
	Read(ctx context.Context, emit func(Event) error) error
	// End returns the Offset that the stream must reach to hold all that has been committed.
	End(ctx context.Context) (uint64, error)
	// Confirm lets the database drop the log before a position.
	Confirm(Position)
}

// A Catalog is what Inspect has found.
type Catalog struct {
	// Log names the history in which positions count, without spaces.
	Log    string
	Tables map[*mapping.Table]Table
}

// A Table describes a mapped table.
type Table struct {
	// Kinds are those of the mapped columns.
	Kinds []mapping.Kind
	// Shape changes whenever rows may have changed without a trace in the log.
	Shape string
	// Rows is an estimate.
	Rows int64
}

// A Position is a place between two transactions of the log.
type Position struct {
	// Offset grows along the log.
	Offset uint64
	// Stamp tells the log from another that has the same offsets, where that can happen.
	Stamp uint32
	// Applied is the Offset that an earlier stream had reached, if the next must start before that.
	Applied uint64
}

// A Commit names a transaction, in terms that only its Database knows.
type Commit struct {
	Origin string
	Number uint64
}

// An Event is one step of a stream.
type Event struct {
	Kind  Kind
	Table *mapping.Table
	// Old is nil for an insert, and New for a delete.
	Old, New mapping.Row
	// Commit must be visible before the event is acted on. It is zero if there is nothing to wait for.
	Commit Commit
	// Offset is how far the stream has come. Resume is where a later one must start to miss nothing.
	Offset uint64
	Resume Position
}

// A Kind says what an Event stands for.
type Kind int

const (
	// Changed means that a row of the Table went from Old to New.
	Changed Kind = iota
	// Emptied means that the Table has lost rows which the log does not name.
	Emptied
	// Replaced means that any row of the Table may have come, gone or changed.
	Replaced
	// Reached means that every change before the Offset has been emitted.
	Reached
)

// ReachedAt returns the event for a position from which the stream can be resumed.
func ReachedAt(p Position) Event { return Event{Kind: Reached, Offset: p.Offset, Resume: p} }

// A LostError says that some changes can no longer be read from the log.
type LostError struct{ Cause string }

func (e *LostError) Error() string { return e.Cause }

// Lost returns a *LostError.
func Lost(format string, args ...any) error { return &LostError{fmt.Sprintf(format, args...)} }

// AwaitVisible waits until queries see the commits. A log has a commit a moment before they
// do, and under synchronous replication for as long as the standby takes to answer.
// An invalidation in that time would have the old row loaded again, and kept.
func AwaitVisible(ctx context.Context, db Database, commits []Commit) error {
	const shortest, longest = 200 * time.Microsecond, 20 * time.Millisecond
	for pause := shortest; len(commits) > 0; pause = min(2*pause, longest) {
		visible, err := db.Visible(ctx, commits)
		if visible || err != nil {
			return err
		}
		time.Sleep(pause)
	}
	return nil
}
