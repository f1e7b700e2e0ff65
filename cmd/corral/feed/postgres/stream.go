package postgres

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"golang.org/x/sync/errgroup"

	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

const (
	reportEvery = 250 * time.Millisecond
	// silence ends a stream. The server answers each report, but is slow to while it decodes a large transaction.
	silence = 2 * time.Minute
)

// A stream is a source.Stream.
type stream struct {
	db   *Database
	conn *pgconn.PgConn

	reached, confirmed atomic.Uint64

	// These belong to the goroutine that receives.
	emit      func(source.Event) error
	relations map[uint32][]*relation
	commit    source.Commit // zero between transactions
}

func (db *Database) connectForReplication(ctx context.Context) (*pgconn.PgConn, error) {
	config := db.pool.Config().ConnConfig.Config
	config.RuntimeParams["replication"] = "database"
	return pgconn.ConnectConfig(ctx, &config)
}

// Read receives on one goroutine, and reports on another. The server drops a reader that is
// silent, and this one may have to wait a long time for emit.
func (s *stream) Read(ctx context.Context, emit func(source.Event) error) error {
	s.emit = emit
	group, ctx := errgroup.WithContext(ctx)
	context.AfterFunc(ctx, func() { s.conn.Conn().Close() })
	group.Go(func() error { return s.report(ctx) })
	group.Go(func() error {
		for {
			if err := s.receive(ctx); err != nil {
				return err
			}
		}
	})
	return fmt.Errorf("reading the slot %s: %w", s.db.name, group.Wait())
}

func (s *stream) Confirm(p source.Position) { s.confirmed.Store(p.Offset) }

func (s *stream) report(ctx context.Context) error {
	for {
		update := pglogrepl.StandbyStatusUpdate{WALWritePosition: pglogrepl.LSN(s.confirmed.Load()), ReplyRequested: true}
		// A failure is left for receive to find, since the server's last message may name its cause.
		_ = pglogrepl.SendStandbyStatusUpdate(ctx, s.conn, update)
		select {
		case <-time.After(reportEvery):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// End is as far as the log is flushed, which is as far as the server sends it.
//
// The log can also be flushed by whole pages, up to the middle of a record that no commit
// follows. No stream reaches that place for many seconds. So if the server is then waiting for
// more of the log, the stream has all that there is.
func (s *stream) End(ctx context.Context) (end uint64, err error) {
	const query = `SELECT flushed, flushed % current_setting('wal_block_size')::int = 0
			AND EXISTS (SELECT FROM pg_stat_get_activity($1) WHERE wait_event ILIKE 'Wal%WaitForWal')
		FROM (SELECT pg_current_wal_flush_lsn() - '0/0' AS flushed) AS log`
	var waiting bool
	err = s.db.pool.QueryRow(ctx, query, s.conn.PID()).Scan(&end, &waiting)
	if waiting {
		return s.reached.Load(), err
	}
	return end, err
}

func (s *stream) receive(ctx context.Context) error {
	if err := s.conn.Conn().SetReadDeadline(time.Now().Add(silence)); err != nil {
		return err
	}
	message, err := s.conn.Frontend().Receive()
	if err != nil {
		return err
	}
	switch m := message.(type) {
	case *pgproto3.CopyData:
		return s.handleData(ctx, m.Data)
	case *pgproto3.ErrorResponse:
		err := pgconn.ErrorResponseToPgError(m)
		if hasState(err, undefinedObject) {
			return source.Lost("the log has a stretch without the publication: %v", err)
		}
		return err
	case *pgproto3.CopyDone, *pgproto3.CommandComplete:
		return errors.New("the server has ended the stream")
	}
	return nil
}

func (s *stream) handleData(ctx context.Context, data []byte) error {
	if len(data) > 0 && data[0] == pglogrepl.PrimaryKeepaliveMessageByteID {
		// It says how far the server has read, so that changes of other tables move the slot too.
		keepalive, err := pglogrepl.ParsePrimaryKeepaliveMessage(data[1:])
		if err != nil || s.commit != (source.Commit{}) {
			return err
		}
		return s.reach(keepalive.ServerWALEnd)
	}
	if len(data) == 0 || data[0] != pglogrepl.XLogDataByteID {
		return nil
	}
	record, err := pglogrepl.ParseXLogData(data[1:])
	if err != nil {
		return err
	}
	message, err := pglogrepl.Parse(record.WALData)
	if err != nil {
		return err
	}
	return s.handle(ctx, message)
}

func (s *stream) handle(ctx context.Context, message pglogrepl.Message) (err error) {
	switch m := message.(type) {
	case *pglogrepl.BeginMessage:
		s.commit = source.Commit{Number: uint64(m.Xid)}
	case *pglogrepl.CommitMessage:
		s.commit = source.Commit{}
		return s.reach(m.TransactionEndLSN)
	case *pglogrepl.RelationMessage:
		s.relations[m.RelationID], err = s.db.relationsOf(ctx, m)
	case *pglogrepl.InsertMessage:
		return s.change(m.RelationID, nil, m.Tuple)
	case *pglogrepl.UpdateMessage:
		if m.OldTuple == nil { // no column of the replica identity has changed
			return s.change(m.RelationID, m.NewTuple, m.NewTuple)
		}
		return s.change(m.RelationID, m.OldTuple, m.NewTuple)
	case *pglogrepl.DeleteMessage:
		return s.change(m.RelationID, m.OldTuple, nil)
	case *pglogrepl.TruncateMessage:
		return s.truncate(m.RelationIDs)
	}
	return err
}

func (s *stream) reach(lsn pglogrepl.LSN) error {
	if uint64(lsn) <= s.reached.Load() {
		return nil
	}
	s.reached.Store(uint64(lsn))
	return s.emit(source.ReachedAt(source.Position{Offset: uint64(lsn)}))
}

func (s *stream) change(id uint32, before, after *pglogrepl.TupleData) error {
	for _, r := range s.relations[id] {
		e, err := r.change(before, after)
		if err != nil {
			return err
		}
		e.Commit = s.commit
		if err := s.emit(e); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) truncate(ids []uint32) error {
	for _, id := range ids {
		for _, r := range s.relations[id] {
			if err := s.emit(source.Event{Kind: source.Emptied, Table: r.table, Commit: s.commit}); err != nil {
				return err
			}
		}
	}
	return nil
}
