package mysql

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	gomysql "github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

const (
	heartbeatEvery = time.Second
	// silence ends a stream.
	silence = 30 * time.Second
	// queuedEvents are decoded ahead. Each has about 8 kB of rows, or one larger row.
	queuedEvents = 32
)

// A stream is a source.Stream.
type stream struct {
	db   *Database
	file string
	from source.Position
}

func (s *stream) End(ctx context.Context) (uint64, error) { return s.db.end(ctx) }

// Confirm does nothing, since the server drops its log by age.
func (*stream) Confirm(source.Position) {}

func (s *stream) Read(ctx context.Context, emit func(source.Event) error) error {
	r := newReader(s.db, s.from, emit)
	syncer := replication.NewBinlogSyncer(s.config(r))
	defer syncer.Close()
	events, err := syncer.StartSync(gomysql.Position{Name: s.file, Pos: uint32(s.from.Offset)})
	for err == nil {
		var event *replication.BinlogEvent
		if event, err = events.GetEvent(ctx); err == nil {
			err = r.handle(event)
		}
	}
	if refusal, ok := errors.AsType[*gomysql.MyError](err); ok {
		switch refusal.Code {
		case gomysql.ER_MASTER_FATAL_ERROR_READING_BINLOG:
			return source.Lost("the binary log cannot be read on: %s", refusal.Message)
		case gomysql.ER_ACCESS_DENIED_ERROR, gomysql.ER_SPECIFIC_ACCESS_DENIED_ERROR:
			var problems source.SetupError
			askForReplication(&problems, s.db.server.Load())
			return &problems
		}
	}
	if damaged, ok := errors.AsType[*replication.EventError](err); ok { // its own text has the rows' data
		return source.Lost("an event of the binary log, of type %v, cannot be decoded", damaged.Header.EventType)
	}
	return fmt.Errorf("reading the binary log: %w", err)
}

func (s *stream) config(r *reader) replication.BinlogSyncerConfig {
	login := s.db.config
	config := replication.BinlogSyncerConfig{
		Host: login.Addr, User: login.User, Password: login.Passwd, TLSConfig: login.TLS,
		// The server drops a replica when another has its id. People choose low ones.
		ServerID:            1<<31 | rand.Uint32(),
		Flavor:              gomysql.MySQLFlavor,
		HeartbeatPeriod:     heartbeatEvery,
		ReadTimeout:         silence,
		DisableRetrySync:    true, // it would go on in the middle of a transaction
		VerifyChecksum:      true,
		EventCacheCount:     queuedEvents,
		Logger:              slog.New(slog.DiscardHandler),
		RowsEventDecodeFunc: r.decodeRows,
	}
	if r.server.mariaDB {
		config.Flavor = gomysql.MariaDBFlavor
	}
	return config
}
