// Package logstore keeps Raft's log, term and vote.
//
// Each entry is written once, into segment files that are used again (segments.go). A
// cluster on rules 1 can still go back to release 0.1.0, so its log stays in Pebble, as
// that release has it (pebble.go), until it is migrated (migrate.go).
//
// It bends hashicorp/raft in raft.go and cache.go. library_test.go checks what each bend rests on.
//   - A leader's append can return before its sync, so that other work goes on meanwhile.
//   - GetLog invents the entries that a snapshot swept away, since Raft still asks for them.
//   - A vote's term and candidate are committed together, though Raft writes them apart.
//   - An entry's data can be lent to Raft, which otherwise may keep it for ever.
package logstore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

// A state is all that a store holds besides its entries.
type state struct {
	first, last uint64            // the log's ends, both 0 while it is empty
	edits       uint64            // see position
	records     map[string][]byte // the term and the vote; never changed in place
	growth      int64             // see ExpectGrowth; it is not stored
}

func (s state) holds(index uint64) bool { return s.first > 0 && s.first <= index && index <= s.last }

func (s state) position() position { return position{s.edits, s.last} }

// A layout is one way to keep a log in files. Only read and sync may be called beside its other methods.
type layout interface {
	append(logs []*raft.Log) error
	// sync makes all that was appended durable.
	sync() error
	// save is sync, and also stores a state and drops the entries outside it, all or nothing.
	save(state) error
	// read returns errLost if the entry is not there, or not whole.
	read(index uint64, log *raft.Log) error
	close() error
}

var errLost = errors.New("it is damaged")

// A Store is a raft.LogStore and a raft.StableStore.
type Store struct {
	// OldFormat reports whether the files must still be such that release 0.1.0 can read them.
	// If it is set at all, that is before the first write.
	OldFormat func() bool

	folder folder
	disk   *syncer
	mark   mark
	fail   func(error)

	voteTerm atomic.Uint64 // of the vote that is being recorded

	writing sync.Mutex   // held through every write
	using   sync.RWMutex // held for a read or a sync, and exclusively to replace the layout
	layout  layout       // nil until the first write of a new store

	mu    sync.Mutex
	state state
}

// Open opens or creates the store in dir. It calls fatal, which must not
// return, when the disk fails or turns out to be damaged.
func Open(fs vfs.FS, dir string, fatal func(error)) (*Store, error) {
	about := func(err error) error { return fmt.Errorf("the log in %s: %w", dir, err) }
	s := &Store{OldFormat: func() bool { return false }, folder: folder{fs, dir}, fail: func(err error) { fatal(about(err)) }}
	if err := s.openLayout(); err != nil {
		return nil, about(err)
	}
	var err error
	if s.mark, err = openMark(s.folder, s.state.position()); err != nil {
		return nil, about(errors.Join(err, s.closeLayout()))
	}
	s.disk = startSyncer(s.sync)
	return s, nil
}

// Close closes the store.
func (s *Store) Close() error {
	s.disk.stop()
	return errors.Join(s.closeLayout(), s.mark.file.Close())
}

func (s *Store) closeLayout() error {
	if s.layout == nil {
		return nil
	}
	return s.layout.close()
}

// must stops the node after a failed write. A sync that has failed may have dropped the
// data, so nothing is tried again.
func (s *Store) must(err error) {
	if err != nil {
		s.fail(err)
	}
}

func (s *Store) current() state {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.state
}

func (s *Store) setState(next state) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state = next
}

// FirstIndex returns the index of the oldest entry, or 0 if there is none.
func (s *Store) FirstIndex() (uint64, error) { return s.current().first, nil }

// LastIndex returns the index of the newest entry, or 0 if there is none.
func (s *Store) LastIndex() (uint64, error) { return s.current().last, nil }

// GetLog reads one entry. A hole in the log is fatal, since Raft would panic on it.
func (s *Store) GetLog(index uint64, log *raft.Log) error {
	err := s.read(index, log)
	if !errors.Is(err, errLost) {
		return err
	}
	// An edit may have dropped the entry during the read, so look again while there is none.
	s.writing.Lock()
	defer s.writing.Unlock()
	if err = s.read(index, log); errors.Is(err, errLost) {
		s.fail(fmt.Errorf("%w: entry %d is missing", err, index))
	}
	return err
}

func (s *Store) read(index uint64, log *raft.Log) error {
	s.using.RLock()
	defer s.using.RUnlock()
	if !s.current().holds(index) {
		return raft.ErrLogNotFound
	}
	return s.layout.read(index, log)
}

// StoreLog appends one entry durably.
func (s *Store) StoreLog(log *raft.Log) error { return s.StoreLogs([]*raft.Log{log}) }

// StoreLogs appends entries durably.
func (s *Store) StoreLogs(logs []*raft.Log) error {
	s.disk.timed(func() {
		s.append(logs)
		s.sync()
	})
	return nil
}

// StoreLogsAhead appends entries and starts their sync, which Settle waits for.
func (s *Store) StoreLogsAhead(logs []*raft.Log) error {
	s.append(logs)
	s.disk.request(logs[0].Index)
	return nil
}

// Settle returns once the entries up to index, which have been appended, are durable.
func (s *Store) Settle(index uint64) { s.disk.wait(index) }

func (s *Store) append(logs []*raft.Log) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.must(s.ensureLayout())
	next := s.current()
	if next.first == 0 {
		next.first = logs[0].Index
	} else if logs[0].Index != next.last+1 {
		s.fail(fmt.Errorf("entry %d cannot follow entry %d", logs[0].Index, next.last))
	}
	next.last = logs[len(logs)-1].Index
	s.must(s.layout.append(logs))
	s.setState(next)
}

// sync makes the appends so far durable. Others may go on meanwhile.
func (s *Store) sync() {
	s.using.RLock()
	defer s.using.RUnlock()
	reached := s.current().position()
	s.must(s.layout.sync())
	s.must(s.mark.set(reached))
}

// ExpectGrowth says how many bytes are likely to be appended from one deletion to the next.
// A deletion keeps that much in spare files, which are quicker to write than new ones.
func (s *Store) ExpectGrowth(size int64) {
	s.writing.Lock()
	defer s.writing.Unlock()
	next := s.current()
	next.growth = size
	s.setState(next)
}

// DeleteRange removes the entries from one index to another, both included.
// The range must reach one end of the log.
func (s *Store) DeleteRange(from, to uint64) error {
	s.edit(func(next *state) {
		switch {
		case from <= next.first && to >= next.last:
			next.first, next.last = 0, 0
		case from <= next.first:
			next.first = max(next.first, to+1)
		default:
			next.last = min(next.last, from-1)
		}
	})
	return nil
}

// setRecords stores records durably, and together.
func (s *Store) setRecords(records map[string][]byte) {
	s.edit(func(next *state) {
		all := map[string][]byte{}
		maps.Copy(all, next.records)
		maps.Copy(all, records)
		next.records = all
	})
}

// edit makes a write that is not an append durable.
func (s *Store) edit(change func(*state)) {
	s.writing.Lock()
	defer s.writing.Unlock()
	s.must(s.ensureLayout())
	next := s.current()
	next.edits++
	change(&next)
	s.must(s.layout.save(next))
	s.setState(next)
	s.must(s.mark.set(next.position()))
}

// IsMonotonic makes Raft empty the log when it installs a leader's snapshot.
// Otherwise entries that never committed would stay behind the gap, and could
// be sent to a follower later.
func (s *Store) IsMonotonic() bool { return true }

// Get returns a record, or nil.
func (s *Store) Get(name []byte) ([]byte, error) { return s.current().records[string(name)], nil }

// GetUint64 returns a number, or 0.
func (s *Store) GetUint64(name []byte) (uint64, error) {
	value, err := s.Get(name)
	if value == nil {
		return 0, err
	}
	return binary.BigEndian.Uint64(value), nil
}
