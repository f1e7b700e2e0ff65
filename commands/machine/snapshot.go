package machine

import (
	"fmt"
	"io"
	"sync"

	"github.com/corral-cache/corral/bloomstore"
	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands/stampede"
)

// A Snapshot is the machine's state at one moment.
type Snapshot struct {
	state   *cachestore.Snapshot
	release func()
}

// Snapshot returns at once, unless the one before it has yet to be released.
func (m *Machine) Snapshot() *Snapshot {
	m.snapshotting.Lock()
	m.mu.Lock()
	defer m.mu.Unlock()
	state := m.store.Snapshot(&m.mu)
	return &Snapshot{state, sync.OnceFunc(func() {
		state.Release()
		m.snapshotting.Unlock()
	})}
}

// WriteTo writes the snapshot, once. It runs beside the writer.
func (s *Snapshot) WriteTo(w io.Writer) (int64, error) {
	counted := &countingWriter{w: w}
	e := object.NewEncoder(counted)
	s.state.Encode(e)
	err := e.Flush()
	return counted.n, err
}

// Rules are those that the machine was under. A release that lacks them cannot read the snapshot.
func (s *Snapshot) Rules() rules.Version { return s.state.Rules() }

// Release must follow every Snapshot, written or not.
func (s *Snapshot) Release() { s.release() }

type countingWriter struct {
	w io.Writer
	n int64
}

func (c *countingWriter) Write(b []byte) (int, error) {
	n, err := c.w.Write(b)
	c.n += int64(n)
	return n, err
}

// Digest hashes the state. Nodes that have applied the same writes agree on it.
func (m *Machine) Digest() string {
	s := m.Snapshot()
	defer s.Release()
	return s.state.Digest()
}

// Drop gives the state's memory back, ahead of a Restore. Until then no session reads.
func (m *Machine) Drop() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.loading.Store(true)
	m.swap(m.store.Emptied())
}

// Loading reports whether the state has been dropped, and not yet restored.
func (m *Machine) Loading() bool { return m.loading.Load() }

// Restore replaces the state with a snapshot's. On an error it changes nothing.
func (m *Machine) Restore(r io.Reader) error { return m.restore(r, func(*cachestore.Txn) {}) }

// RestoreBackup is Restore for a snapshot that the world has moved on from. Its
// filters lack what was added since, so they must not rule anything out.
func (m *Machine) RestoreBackup(r io.Reader) error {
	return m.restore(r, func(db *cachestore.Txn) {
		db.ForgetWork()
		for _, filter := range db.Filters().All() {
			filter.(*bloomstore.Filter).MarkIncomplete(bloomstore.Restored)
		}
	})
}

func (m *Machine) restore(r io.Reader, amend func(db *cachestore.Txn)) error {
	store, err := cachestore.Decode(object.NewDecoder(r))
	if err != nil {
		return fmt.Errorf("reading the keyspace: %w", err)
	}
	for db := range cachestore.Databases {
		t := &cachestore.Txn{Now: store.Now()}
		t.Open(store, db)
		amend(t)
		stampede.WarnOfFilters(m.Log, t)
	}
	m.replace(store)
	return nil
}

func (m *Machine) replace(store *cachestore.Store) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.SetRules(store.Rules())
	m.clock.saw(store)
	m.swap(store)
	m.loading.Store(false)
	m.loaded.Fire()
}

func (m *Machine) swap(store *cachestore.Store) {
	store.Counts = m.store.Counts
	m.store.Release()
	m.store = store
	if m.observer != nil {
		m.observer.Replaced()
	}
}

// Close gives the machine's memory back, and leaves it empty.
func (m *Machine) Close() { m.replace(cachestore.New()) }
