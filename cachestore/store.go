// Package cachestore is the keyspace: values and their expiry, load locks,
// guards, and eviction. It reads no clock and draws no random number of its own,
// so the same calls leave the same state on every node.
//
// All of that state lives in tables, several to a database, so that expiry,
// accounting and snapshots are each written once.
package cachestore

import (
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/table"
)

// Databases is how many numbered databases there are.
const Databases = 16

// An Item is what a key holds.
type Item = table.Item

// A Space names one of a database's tables. Logs and snapshots hold these
// numbers, so a new one goes at the end.
type Space uint8

const (
	values        Space = iota
	markers             // keys that the origin does not have
	loads               // *load: tokens, the lock and back-off
	builds              // filters that are being rebuilt
	filterNames         // the keys in values that hold a filter
	watches             // keys under WATCH
	guards              // *Guard, by prefix
	retired             // names that have lost their filter
	retiredOrder        // the same, as a ring
	scripts             // sources by digest, in database 0 alone
	options             // the cluster's settings, in database 0 alone
	pinnedScripts       // as scripts, but from SCRIPT LOAD
	spaces
)

type database struct {
	tables [spaces]*table.Table
	// prefixLengths has the length of every guard's prefix once, longest first.
	prefixLengths []int
	preferences   preferences
}

// Settings are the replicated choices of the operator.
type Settings struct {
	MaxMemory int64 // 0 until the leader has logged one
	Evict     Policy
}

// A Store holds all the databases. Readers may share it; a writer must have it
// alone.
type Store struct {
	dbs       [Databases]database
	tables    table.Group
	seed      uint64 // of every table's hash; 0 until the first entry
	micros    int64  // the log's time
	offset    int64  // of that from the time of day, in milliseconds
	lastToken uint64
	rules     rules.Version
	Settings  Settings
	Checksum  Checksum

	// The rest is this node's own.

	// Alone means that no other node has this store, which then keeps no checksum.
	Alone   bool
	changes changeLog
	evictor evictor
	losses  losses
	Counts  Counts
}

// Counts are totals since this node started.
type Counts struct{ Expired, Evicted uint64 }

// New returns an empty Store.
func New() *Store {
	s := &Store{rules: rules.V1}
	s.reset(0)
	return s
}

func (s *Store) reset(seed uint64) {
	s.seed = seed
	for i := range s.dbs {
		for space := range spaces {
			s.dbs[i].tables[space] = table.New(seed, &s.tables)
		}
	}
}

// Release gives the store's memory back. It must not be used again.
func (s *Store) Release() { s.eachTable(func(_ int, _ Space, t *table.Table) { t.Release() }) }

func (s *Store) eachTable(do func(db int, space Space, t *table.Table)) {
	for i := range s.dbs {
		for space, t := range &s.dbs[i].tables {
			do(i, Space(space), t)
		}
	}
}

// Advance begins a log entry. Neither the time nor the rules go back. The first entry's
// seed keys the hash, so that all nodes scan in one order and no client can predict it.
func (s *Store) Advance(micros int64, seed uint64, version rules.Version) {
	s.micros = max(s.micros, micros)
	s.rules = max(s.rules, version)
	s.Checksum.on = s.rules >= rules.V2 && !s.Alone
	if s.seed == 0 {
		s.reset(seed | 1)
	}
}

// Compact ends a log entry.
func (s *Store) Compact() {
	s.tables.Compact()
	s.Checksum.endEntry()
	s.Checksum.addNumber(uint64(s.Used()))
	s.Checksum.addNumber(s.lastToken)
}

// Rules are those by which the store is changed.
func (s *Store) Rules() rules.Version { return s.rules }

// Micros is the log's time.
func (s *Store) Micros() int64 { return s.micros }

// Now is the log's time in milliseconds, the unit of every deadline.
func (s *Store) Now() int64 { return s.micros / 1000 }

// Offset is how many milliseconds the log's time is ahead of the time of day.
// It is 0 under rules 1.
func (s *Store) Offset() int64 { return s.offset }

// SetOffset changes what time of day each deadline stands for.
func (s *Store) SetOffset(millis int64) { s.offset = millis }

// Used is the bytes that count against the memory limit.
func (s *Store) Used() int64 { return s.tables.Total() }

// A Census counts what a database holds, expired or not.
type Census struct{ Keys, Expiring, Markers, Loads, Guards, Watches int }

// Census counts what a database holds.
func (s *Store) Census(db int) Census {
	t := &s.dbs[db].tables
	return Census{
		Keys: t[values].Len(), Expiring: t[values].Expiring(), Markers: t[markers].Len(),
		Loads: t[loads].Len(), Guards: t[guards].Len(), Watches: t[watches].Len(),
	}
}

// sum adds up one space's count and bytes over all databases.
func (s *Store) sum(space Space) (count int, bytes int64) {
	for i := range s.dbs {
		t := s.dbs[i].tables[space]
		count, bytes = count+t.Len(), bytes+t.Usage().Total()
	}
	return count, bytes
}

// drop removes a key from one table, with all that follows from that.
func (s *Store) drop(db int, space Space, key []byte, event string) {
	was := s.dbs[db].tables[space].Delete(key)
	if space == markers && was != object.None {
		s.changes.add(db, key, object.None, AbsenceEvent)
	}
	if space != values || was == object.None {
		return
	}
	if was == object.Filter {
		s.retire(db, key)
	}
	s.lose(db, key, event)
	s.changed(db, key, object.None, event)
}
