package mysql

import (
	"cmp"
	"strings"

	"github.com/go-mysql-org/go-mysql/replication"
	"github.com/google/uuid"

	"github.com/corral-cache/corral/cmd/corral/feed/mapping"
	"github.com/corral-cache/corral/cmd/corral/feed/source"
)

// A reader turns the events of the binary log into those of a feed.
type reader struct {
	db     *Database
	server *server
	emit   func(source.Event) error
	// mapped has the tables by their keys. It does not change, so decodeRows may read it.
	mapped map[tableKey][]*mapping.Table

	// at is the end of the last transaction, or of the last event outside one.
	at source.Position
	// applied is how far an earlier stream had come, if this one starts before that.
	applied uint64
	// commit is zero between transactions.
	commit source.Commit
	// grouped is set in a transaction that has an end of its own, unlike a lone statement.
	grouped bool
	xa      xaTransactions
}

type tableKey struct{ schema, name string }

func newReader(db *Database, from source.Position, emit func(source.Event) error) *reader {
	r := &reader{db: db, server: db.server.Load(), emit: emit, applied: from.Applied, mapped: map[tableKey][]*mapping.Table{}}
	r.at = source.Position{Offset: from.Offset, Stamp: from.Stamp}
	for _, table := range db.tables {
		key := r.server.key(db.schemaOf(table), table.Name)
		r.mapped[key] = append(r.mapped[key], table)
	}
	return r
}

func (r *reader) tablesOf(t *replication.TableMapEvent) []*mapping.Table {
	return r.mapped[r.server.key(string(t.Schema), string(t.Table))]
}

// decodeRows leaves the rows of other tables as they are, which saves most of the work.
func (r *reader) decodeRows(e *replication.RowsEvent, data []byte) error {
	start, err := e.DecodeHeader(data)
	if err != nil || len(r.tablesOf(e.Table)) == 0 {
		return err
	}
	return e.DecodeData(start, data)
}

func (r *reader) handle(event *replication.BinlogEvent) error {
	header := event.Header
	switch e := event.Event.(type) {
	case *replication.RotateEvent:
		if next := offsetAt(string(e.NextLogName), e.Position); next > r.at.Offset {
			r.at = source.Position{Offset: next}
		}
		return nil
	case *replication.FormatDescriptionEvent: // it starts each file, and each stream
		if r.at.Stamp != 0 && r.at.Stamp != header.Timestamp {
			return source.Lost("the binary log was reset, or is another server's")
		}
		r.at.Stamp = header.Timestamp
		return r.finish(header)
	case *replication.MariadbGTIDEvent:
		r.beginMariaDB(e)
	case *replication.GTIDEvent:
		return r.beginMySQL(e)
	case *replication.GtidTaggedLogEvent:
		return r.beginMySQL(&e.GTIDEvent)
	case *replication.RowsEvent:
		return r.handleRows(e)
	case *replication.QueryEvent:
		return r.handleQuery(header, string(e.Schema), string(e.Query))
	case *replication.XIDEvent:
		return r.finish(header)
	case *replication.TransactionPayloadEvent:
		return r.handleCompressed(e)
	case *replication.HeartbeatEvent:
	default:
		return r.handleOther(event)
	}
	return nil
}

func (r *reader) beginMariaDB(e *replication.MariadbGTIDEvent) {
	const preparedXA = 64
	r.commit = source.Commit{Number: r.at.Offset + 1}
	r.grouped = !e.IsStandalone()
	if e.Flags&preparedXA != 0 {
		r.xa.begin(r.at)
	}
}

func (r *reader) beginMySQL(e *replication.GTIDEvent) error {
	if e.GNO == 0 {
		return source.Lost("a transaction was logged while gtid_mode was off")
	}
	origin, err := uuid.FromBytes(e.SID)
	r.commit = source.Commit{Origin: origin.String(), Number: uint64(e.GNO)}
	if tag := e.Tag.String(); tag != "" {
		r.commit.Origin += ":" + tag
	}
	return err
}

// finish comes at the last event of a transaction, and at each event outside one.
func (r *reader) finish(last *replication.EventHeader) error {
	r.commit, r.grouped = source.Commit{}, false
	r.at.Offset = max(r.at.Offset, r.at.Offset>>32<<32|uint64(last.LogPos))
	resume := r.xa.oldest(r.at)
	if applied := max(r.applied, r.at.Offset); applied > resume.Offset {
		resume.Applied = applied
	}
	return r.emit(source.Event{Kind: source.Reached, Offset: r.at.Offset, Resume: resume})
}

// pass emits an event of the present transaction.
func (r *reader) pass(e source.Event) error {
	if r.xa.hold(e) {
		return nil
	}
	e.Commit = r.commit
	return r.emit(e)
}

func (r *reader) passAll(events []source.Event) error {
	for _, e := range events {
		if err := r.pass(e); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) handleRows(e *replication.RowsEvent) error {
	for _, table := range r.tablesOf(e.Table) {
		events, err := changes(table, e)
		if err = cmp.Or(err, r.passAll(events)); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) handleCompressed(e *replication.TransactionPayloadEvent) error {
	for _, inner := range e.Events {
		if err := r.handle(inner); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) handleQuery(header *replication.EventHeader, schema, query string) (err error) {
	// The server writes these itself, always in this form.
	verb, id := cutXA(query)
	switch {
	case query == "BEGIN":
		r.grouped = true
	case query == "COMMIT" || query == "ROLLBACK": // a table without transactions keeps its changes
		r.grouped = false
	case verb == "START":
		r.grouped = true
		r.xa.begin(r.at)
	case verb == "END":
		r.xa.name(id)
	case verb == "COMMIT":
		err = r.passAll(r.commitXA(id))
	case verb == "ROLLBACK":
		r.xa.take(id)
	default:
		err = r.passAll(r.effects(parseStatement(schema, query)))
	}
	if err != nil || r.grouped {
		return err
	}
	return r.finish(header)
}

// commitXA returns the events of a prepared transaction. One that was prepared before the
// stream's start may have changed anything, unless an earlier stream has applied its commit.
func (r *reader) commitXA(id string) []source.Event {
	if r.xa.find(id) < 0 && r.at.Offset >= r.applied {
		return r.effects(statement{effect: source.Replaced, anyTable: true})
	}
	return r.xa.take(id)
}

// effects returns the events for a statement that was logged as text, and not by its rows.
func (r *reader) effects(s statement) (events []source.Event) {
	for _, table := range r.db.tables {
		if s.touches(r.db.schemaOf(table), table.Name) {
			events = append(events, source.Event{Kind: s.effect, Table: table})
		}
	}
	return events
}

func (r *reader) handleOther(event *replication.BinlogEvent) error {
	switch event.Header.EventType {
	case replication.INCIDENT_EVENT:
		return source.Lost("the server has noted that its binary log lacks changes")
	case replication.EXECUTE_LOAD_QUERY_EVENT:
		return source.Lost("a LOAD DATA was logged without its rows")
	case replication.XA_PREPARE_LOG_EVENT:
		return cmp.Or(r.passAll(r.xa.prepare(isOnePhase(event))), r.finish(event.Header))
	}
	if r.commit != (source.Commit{}) {
		return nil
	}
	return r.finish(event.Header)
}

func isOnePhase(prepare *replication.BinlogEvent) bool {
	e, ok := prepare.Event.(*replication.GenericEvent)
	return ok && len(e.Data) > 0 && e.Data[0] != 0
}

// cutXA splits "XA COMMIT id". Any other statement has no verb.
func cutXA(query string) (verb, id string) {
	if rest, ok := strings.CutPrefix(query, "XA "); ok {
		verb, id, _ = strings.Cut(rest, " ")
	}
	return verb, id
}
