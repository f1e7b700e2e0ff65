package logstore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"github.com/hashicorp/raft"
)

// The first byte of a key says what it holds.
const (
	recordPrefix = 'a' // then the name of a term or vote record
	editsKey     = 'e' // alone: the position's count of edits
	logPrefix    = 'l' // then the index, big-endian
)

// valueHeader is the size of the term and type that precede an entry's data.
const valueHeader = 9

// openTables is how many of the log's tables stay open. Left to itself, Pebble
// keeps up to a thousand, for which a node full of clients has no descriptors.
const openTables = 16

var pebbleFile = regexp.MustCompile(`^(\d+\.(log|sst)|(MANIFEST|OPTIONS)-\d+|(marker|temporary)\..*|LOCK)$`)

// A pebbleLog is the layout of format 1.
type pebbleLog struct{ db *pebble.DB }

func openPebble(f folder, fail failures) (layout, state, error) {
	tables := pebble.NewFileCache(1, openTables)
	defer tables.Unref() // the database takes a reference of its own
	options := &pebble.Options{
		// Pinned, so that a newer Pebble does not change the files.
		FormatMajorVersion: pebble.FormatWALSyncChunks,
		FS:                 f.fs, // without the default's goroutine to time each write
		Logger:             fail,
		EventListener:      fail.listener(),
		MemTableSize:       4 << 20,
		// Room to keep appending while a snapshot slows the flushes down.
		MemTableStopWritesThreshold: 4,
		CacheSize:                   1 << 20,
		FileCache:                   tables,
	}
	// Entries are soon deleted, and seldom read.
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	db, err := pebble.Open(f.dir, options)
	if err != nil {
		return nil, state{}, err
	}
	l := &pebbleLog{db}
	held, err := l.load()
	if err != nil {
		return nil, state{}, errors.Join(err, db.Close())
	}
	return l, held, nil
}

func (l *pebbleLog) load() (state, error) {
	it, err := l.db.NewIter(nil)
	if err != nil {
		return state{}, err
	}
	held := state{records: map[string][]byte{}}
	for it.First(); it.Valid() && it.Key()[0] != logPrefix; it.Next() {
		if it.Key()[0] == editsKey {
			held.edits = binary.BigEndian.Uint64(it.Value())
		} else {
			held.records[string(it.Key()[1:])] = slices.Clone(it.Value())
		}
	}
	if it.Valid() {
		held.first = binary.BigEndian.Uint64(it.Key()[1:])
	}
	if it.Valid() && it.Last() {
		held.last = binary.BigEndian.Uint64(it.Key()[1:])
	}
	return held, it.Close()
}

func logKey(index uint64) []byte {
	return binary.BigEndian.AppendUint64(append(make([]byte, 0, 9), logPrefix), index)
}

func (l *pebbleLog) append(logs []*raft.Log) error {
	batch := l.db.NewBatch()
	defer batch.Close()
	for _, log := range logs {
		key := logKey(log.Index)
		op := batch.SetDeferred(len(key), valueHeader+len(log.Data))
		copy(op.Key, key)
		binary.BigEndian.PutUint64(op.Value, log.Term)
		op.Value[8] = byte(log.Type)
		copy(op.Value[valueHeader:], log.Data)
		if err := op.Finish(); err != nil {
			return err
		}
	}
	return batch.Commit(pebble.NoSync)
}

func (l *pebbleLog) sync() error { return l.db.LogData(nil, pebble.Sync) }

func (l *pebbleLog) save(next state) error {
	batch := l.db.NewBatch()
	defer batch.Close()
	err := errors.Join(
		batch.DeleteRange([]byte{logPrefix}, logKey(next.first), nil),
		batch.DeleteRange(logKey(next.last+1), logKey(math.MaxUint64), nil),
		batch.Set([]byte{editsKey}, binary.BigEndian.AppendUint64(nil, next.edits), nil),
	)
	for name, value := range next.records {
		err = errors.Join(err, batch.Set(append([]byte{recordPrefix}, name...), value, nil))
	}
	if err != nil {
		return err
	}
	return batch.Commit(pebble.Sync)
}

func (l *pebbleLog) read(index uint64, log *raft.Log) error {
	value, closer, err := l.db.Get(logKey(index))
	if errors.Is(err, pebble.ErrNotFound) {
		return errLost
	} else if err != nil {
		return err
	}
	*log = raft.Log{Index: index, Term: binary.BigEndian.Uint64(value), Type: raft.LogType(value[8]), Data: slices.Clone(value[valueHeader:])}
	return closer.Close()
}

func (l *pebbleLog) close() error { return l.db.Close() }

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
