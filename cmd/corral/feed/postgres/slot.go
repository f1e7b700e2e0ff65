package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"

	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

// A slot is where the server keeps the log for a feed.
type slot struct {
	confirmed uint64
	lost      bool
	reader    int // the process that is sending it, or 0
}

// slot returns the feed's slot, or nil.
func (db *Database) slot(ctx context.Context) (*slot, error) {
	const query = `SELECT coalesce(confirmed_flush_lsn - '0/0', 0), coalesce(wal_status = 'lost' OR restart_lsn IS NULL, true), coalesce(active_pid, 0)
		FROM pg_replication_slots WHERE slot_name = $1 AND database = current_database()`
	var s slot
	err := db.pool.QueryRow(ctx, query, db.name).Scan(&s.confirmed, &s.lost, &s.reader)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return &s, err
}

// Resume goes on in the slot.
func (db *Database) Resume(ctx context.Context, from source.Position) (source.Stream, error) {
	s, err := db.slot(ctx)
	switch {
	case err != nil:
		return nil, err
	case s == nil:
		return nil, source.Lost("the slot %s was dropped", db.name)
	case s.lost:
		return nil, source.Lost("the slot %s fell further behind than max_slot_wal_keep_size", db.name)
	case s.confirmed > from.Offset:
		return nil, source.Lost("the slot %s has moved past Corral's position", db.name)
	}
	var end uint64
	if err := db.pool.QueryRow(ctx, "SELECT pg_current_wal_lsn() - '0/0'").Scan(&end); err != nil {
		return nil, err
	}
	if end < from.Offset {
		return nil, source.Lost("the database's log ends before Corral's position, so it was restored")
	}
	if s.reader != 0 {
		// This process has the lease, so that is a feed which hangs, or whose machine is gone.
		if _, err := db.pool.Exec(ctx, "SELECT pg_terminate_backend($1)", s.reader); err != nil {
			return nil, fmt.Errorf("the slot %s is still being read, and its process %d cannot be ended: %w", db.name, s.reader, err)
		}
	}
	return db.openStream(ctx, from)
}

// Start makes the slot anew.
func (db *Database) Start(ctx context.Context) (source.Stream, source.Position, error) {
	var from source.Position
	if _, err := db.Drop(ctx); err != nil {
		return nil, from, err
	}
	// This waits for the transactions that are running.
	const create = "SELECT lsn - '0/0' FROM pg_create_logical_replication_slot($1, 'pgoutput')"
	if err := db.pool.QueryRow(ctx, create, db.name).Scan(&from.Offset); err != nil {
		return nil, from, fmt.Errorf("making the slot %s: %w", db.name, err)
	}
	if err := db.awaitRunning(ctx); err != nil {
		return nil, from, err
	}
	stream, err := db.openStream(ctx, from)
	return stream, from, err
}

// awaitRunning waits for the transactions that are running now. One of them may have been
// logged just before the slot's start, and still be waiting for a synchronous standby.
func (db *Database) awaitRunning(ctx context.Context) error {
	rows, _ := db.pool.Query(ctx, "SELECT '', transactionid::text::bigint FROM pg_locks WHERE locktype = 'transactionid' AND mode = 'ExclusiveLock'")
	running, err := pgx.CollectRows(rows, pgx.RowToStructByPos[source.Commit])
	if err != nil {
		return err
	}
	return source.AwaitVisible(ctx, db, running)
}

// Drop removes the slot. The publication is the operator's.
func (db *Database) Drop(ctx context.Context) ([]string, error) {
	s, err := db.slot(ctx)
	if s == nil || err != nil {
		return nil, err
	}
	err = whileInUse(func() error {
		_, err := db.pool.Exec(ctx, "SELECT pg_drop_replication_slot($1)", db.name)
		return err
	})
	if hasState(err, objectInUse) {
		return nil, fmt.Errorf("the slot %s is in use; if a feed into another Corral has it, give this one another name: %w", db.name, err)
	} else if err != nil {
		return nil, err
	}
	return []string{"the replication slot " + db.name}, nil
}

// whileInUse tries for a moment, since the server frees a slot only once it sees that its reader has left.
func whileInUse(use func() error) error {
	for deadline := time.Now().Add(2 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		if err := use(); !hasState(err, objectInUse) || time.Now().After(deadline) {
			return err
		}
	}
}

func (db *Database) openStream(ctx context.Context, from source.Position) (source.Stream, error) {
	s := &stream{db: db, relations: map[uint32][]*relation{}}
	s.reached.Store(from.Offset)
	s.Confirm(from)
	options := pglogrepl.StartReplicationOptions{PluginArgs: []string{"proto_version '1'", "publication_names '" + db.name + "'"}}
	err := whileInUse(func() (err error) {
		if s.conn, err = db.connectForReplication(ctx); err != nil {
			return err
		}
		if err = pglogrepl.StartReplication(ctx, s.conn, db.name, pglogrepl.LSN(from.Offset), options); err != nil {
			s.conn.Close(ctx)
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reading the slot %s: %w", db.name, err)
	}
	return s, nil
}
