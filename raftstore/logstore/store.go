// Package logstore keeps Raft's log, term and vote in Pebble, which costs one
// sync an append where Bolt costs two.
//
// It bends hashicorp/raft in raft.go. library_test.go checks what each bend rests on.
//   - A leader's append returns before its sync, so that all nodes sync at the same time.
//   - GetLog invents the entries that a snapshot swept away, since Raft still asks for them.
//   - A vote's term and candidate are committed together, though Raft writes them apart.
package logstore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

// The first byte of a key says what it holds.
const (
	stablePrefix = 'a' // then the name of a term or vote record
	editsKey     = 'e' // alone: the position's count of edits
	logPrefix    = 'l' // then the index, big-endian
)

// logHeader is the size of the term and type that precede an entry's data.
const logHeader = 9

// openTables is how many of the log's tables stay open. Left to itself, Pebble
// keeps up to a thousand, for which a node full of clients has no descriptors.
const openTables = 16

// A Store is a raft.LogStore and a raft.StableStore.
type Store struct {
	db   *pebble.DB
	disk *syncer
	mark mark
	fail failures

	editing  sync.Mutex    // held through an edit
	voteTerm atomic.Uint64 // of the vote that is being recorded

	mu          sync.Mutex
	edits       uint64
	first, last uint64 // both 0 while the log is empty
}

// Open opens or creates the store in dir. It calls fatal, which must not
// return, when the disk fails or turns out to be damaged.
func Open(fs vfs.FS, dir string, fatal func(error)) (*Store, error) {
	report := failures(func(err error) { fatal(fmt.Errorf("the log in %s: %w", dir, err)) })
	tables := pebble.NewFileCache(1, openTables)
	defer tables.Unref() // the database takes a reference of its own
	options := &pebble.Options{
		// Pinned, so that a newer Pebble does not change the files.
		FormatMajorVersion: pebble.FormatWALSyncChunks,
		FS:                 fs, // without the default's goroutine to time each write
		Logger:             report,
		EventListener:      report.listener(),
		MemTableSize:       4 << 20,
		// Room to keep appending while a snapshot slows the flushes down.
		MemTableStopWritesThreshold: 4,
		CacheSize:                   1 << 20,
		FileCache:                   tables,
	}
	// Entries are soon deleted, and seldom read.
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	db, err := pebble.Open(dir, options)
	if err != nil {
		return nil, fmt.Errorf("the log in %s: %w", dir, err)
	}
	s := &Store{db: db, fail: report}
	err = s.findEnds()
	if err == nil {
		s.mark, err = openMark(fs, dir, s.position())
	}
	if err != nil {
		_ = db.Close()
		return nil, fmt.Errorf("the log in %s: %w", dir, err)
	}
	s.disk = startSyncer(func() {
		reached := s.position()
		if err := db.LogData(nil, pebble.Sync); err != nil {
			report(err)
		}
		s.reach(reached)
	})
	return s, nil
}

func (s *Store) findEnds() error {
	it, err := s.db.NewIter(&pebble.IterOptions{LowerBound: []byte{logPrefix}, UpperBound: []byte{logPrefix + 1}})
	if err != nil {
		return err
	}
	if it.First() {
		s.first = binary.BigEndian.Uint64(it.Key()[1:])
	}
	if it.Last() {
		s.last = binary.BigEndian.Uint64(it.Key()[1:])
	}
	if err := it.Close(); err != nil {
		return err
	}
	s.edits, err = s.number([]byte{editsKey})
	return err
}

func (s *Store) position() position {
	s.mu.Lock()
	defer s.mu.Unlock()
	return position{s.edits, s.last}
}

// Close closes the store.
func (s *Store) Close() error {
	s.disk.stop()
	return errors.Join(s.db.Close(), s.mark.file.Close())
}

func logKey(index uint64) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 9), logPrefix), index)
}

// FirstIndex returns the index of the oldest entry, or 0 if there is none.
func (s *Store) FirstIndex() (uint64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.first, nil
}

// LastIndex returns the index of the newest entry, or 0 if there is none.
func (s *Store) LastIndex() (uint64, error) { return s.position().last, nil }

// GetLog reads one entry.
func (s *Store) GetLog(index uint64, log *raft.Log) error {
	value, err := s.get(logKey(index))
	if err != nil {
		return err
	}
	if value == nil {
		return s.missing(index)
	}
	*log = raft.Log{Index: index, Term: binary.BigEndian.Uint64(value), Type: raft.LogType(value[8]), Data: value[logHeader:]}
	return nil
}

// missing tells an entry that is outside the log from a hole in it, which a
// damaged manifest can leave, and on which Raft would panic.
func (s *Store) missing(index uint64) error {
	s.editing.Lock()
	defer s.editing.Unlock()
	if first, _ := s.FirstIndex(); first > 0 && first <= index && index <= s.position().last {
		if value, err := s.get(logKey(index)); err == nil && value == nil {
			s.fail(fmt.Errorf("it is damaged: entry %d is missing", index))
		}
	}
	return raft.ErrLogNotFound
}

// StoreLog appends one entry durably.
func (s *Store) StoreLog(log *raft.Log) error { return s.StoreLogs([]*raft.Log{log}) }

// StoreLogs appends entries durably.
func (s *Store) StoreLogs(logs []*raft.Log) error {
	reached := position{s.position().edits, logs[len(logs)-1].Index}
	if err := s.disk.timed(func() error { return s.append(logs, pebble.Sync) }); err != nil {
		return err
	}
	s.reach(reached)
	return nil
}

// reach records a position that is durable.
func (s *Store) reach(p position) {
	if err := s.mark.set(p); err != nil {
		s.fail(err)
	}
}

// StoreLogsAhead appends entries and starts their sync, which Settle waits for.
func (s *Store) StoreLogsAhead(logs []*raft.Log) error {
	if err := s.append(logs, pebble.NoSync); err != nil {
		return err
	}
	s.disk.request()
	return nil
}

// Settle returns once every entry appended before the call is durable.
func (s *Store) Settle() { s.disk.wait() }

func (s *Store) append(logs []*raft.Log, mode *pebble.WriteOptions) error {
	batch := s.db.NewBatch()
	defer batch.Close()
	for _, log := range logs {
		key := logKey(log.Index)
		op := batch.SetDeferred(len(key), logHeader+len(log.Data))
		copy(op.Key, key)
		binary.BigEndian.PutUint64(op.Value, log.Term)
		op.Value[8] = byte(log.Type)
		copy(op.Value[logHeader:], log.Data)
		if err := op.Finish(); err != nil {
			return err
		}
	}
	if err := batch.Commit(mode); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.first == 0 {
		s.first = logs[0].Index
	}
	s.last = logs[len(logs)-1].Index
	return nil
}

// DeleteRange removes the entries from one index to another, both included.
// The range must reach one end of the log.
func (s *Store) DeleteRange(from, to uint64) error {
	return s.edit(func(b *pebble.Batch) error { return b.DeleteRange(logKey(from), logKey(to+1), nil) }, func() {
		switch {
		case from <= s.first && to >= s.last:
			s.first, s.last = 0, 0
		case from <= s.first:
			s.first = max(s.first, to+1)
		default:
			s.last = min(s.last, from-1)
		}
	})
}

// edit makes a write that is not an append durable, and then calls moveEnds.
func (s *Store) edit(write func(*pebble.Batch) error, moveEnds func()) error {
	s.editing.Lock()
	defer s.editing.Unlock()
	reached := s.position() // an append from now on may not be synced with the edit
	reached.edits++
	batch := s.db.NewBatch()
	defer batch.Close()
	if err := errors.Join(write(batch), batch.Set([]byte{editsKey}, binary.BigEndian.AppendUint64(nil, reached.edits), nil)); err != nil {
		return err
	}
	if err := batch.Commit(pebble.Sync); err != nil {
		return err
	}
	s.mu.Lock()
	moveEnds()
	s.edits, reached.last = reached.edits, min(reached.last, s.last)
	s.mu.Unlock()
	s.reach(reached)
	return nil
}

// IsMonotonic makes Raft empty the log when it installs a leader's snapshot.
// Otherwise entries that never committed would stay behind the gap, and could
// be sent to a follower later.
func (s *Store) IsMonotonic() bool { return true }

// Get returns a record, or nil.
func (s *Store) Get(name []byte) ([]byte, error) { return s.get(stableKey(name)) }

// GetUint64 returns a number, or 0.
func (s *Store) GetUint64(name []byte) (uint64, error) { return s.number(stableKey(name)) }

func (s *Store) number(key []byte) (uint64, error) {
	value, err := s.get(key)
	if value == nil {
		return 0, err
	}
	return binary.BigEndian.Uint64(value), nil
}

func stableKey(name []byte) []byte { return append([]byte{stablePrefix}, name...) }

func (s *Store) get(key []byte) ([]byte, error) {
	value, closer, err := s.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer closer.Close()
	return slices.Clone(value), nil
}

// failures is a pebble.Logger that passes on what Pebble cannot recover from.
type failures func(error)

func (failures) Infof(string, ...any)                {}
func (failures) Errorf(string, ...any)               {}
func (f failures) Fatalf(format string, args ...any) { f(fmt.Errorf(format, args...)) }

// listener treats a failed flush as fatal too: Pebble would retry it for ever,
// and stall every append meanwhile.
func (f failures) listener() *pebble.EventListener {
	return &pebble.EventListener{
		BackgroundError: f,
		DataCorruption:  func(info pebble.DataCorruptionInfo) { f(fmt.Errorf("%s is damaged: %w", info.Path, info.Details)) },
	}
}
