// Package cachestore is the keyspace. It reads no clock and draws no random number of its
// own, so the same calls leave the same state on every node.
//
// A command sees the Store through a Txn, which reads and writes values. Loads, Guards, Filters, Tags,
// Feeds, Watches and Scripts are views of a Txn that keep the rest. All of that state lives in tables,
// several to a database, so that expiry, accounting and snapshots are each written once.
package cachestore

import (
	"github.com/corral-cache/corral/cachestore/eviction"
	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/table"
	"github.com/corral-cache/corral/cachestore/tags"
)

// Databases is how many numbered databases there are.
const Databases = eviction.Databases

// An Item is what a key holds.
type Item = table.Item

// A Space names one of a database's tables. Logs and snapshots hold these
// numbers, so a new one goes at the end.
type Space uint8

const (
	valueSpace        Space = iota
	markerSpace             // keys that the origin does not have
	loadSpace               // *loads.Load: tokens, the lock and back-off
	buildSpace              // filters that are being rebuilt
	filterNameSpace         // the keys in values that hold a filter
	watchSpace              // keys under WATCH
	guardSpace              // *guards.Guard, by prefix
	retiredSpace            // names that have lost their filter
	retiredOrderSpace       // the same, as a ring
	scriptSpace             // sources by digest, in database 0 alone
	optionSpace             // the cluster's settings, in database 0 alone
	pinnedScriptSpace       // as scripts, but from SCRIPT LOAD
	tagSpace                // the names of the tags that something carries
	tagMarkSpace            // tags whose keys have yet to be reclaimed
	tagFenceSpace           // tags that a running load may name, in database 0 alone
	claimSpace              // a claims.Claim, by the hash of its key
	nestSpace               // the loads around each load that is inside another
	feedSpace               // a feeds.Feed, by name
	fedSpace                // the name of the feed that adds to each filter
	currentSpace            // the feeds that are current, until their deadlines
	spaces
)

type database struct {
	tables [spaces]*table.Table
	// These are derived from the guards in the tables, as is the Preference in each record.
	guards      guards.Index[*guards.Guard]
	preferences guards.Index[Preference]
	tags        *tags.Index
}

// Settings are the replicated choices of the operator.
type Settings struct {
	MaxMemory int64 // 0 until the leader has logged one
	Evict     Policy
}

// A Store holds all the databases. Readers may share it; a writer must have it
// alone.
type Store struct {
	replicated
	local
}

// replicated is what is the same on every node. Only a log entry changes it.
type replicated struct {
	dbs       [Databases]database
	tables    table.Group
	fences    *tags.Fences
	seed      uint64 // of every table's hash; 0 until the first entry
	micros    int64  // the log's time
	offset    int64  // of that from the time of day, in milliseconds
	lastToken uint64
	rules     rules.Version
	Settings  Settings
	Checksum  Checksum
}

// local is this node's own. Readers change only the evictor, which has its own
// lock, and the tallies' atomic counts.
type local struct {
	// Alone means that no other node has this store, which then keeps no checksum.
	Alone       bool
	Counts      Counts
	changes     changeLog
	losses      losses
	evictor     eviction.Evictor
	reservation reservation
	tallies     map[*guards.Guard]*Tally
}

// Counts are totals since this node started.
type Counts struct{ Expired, Evicted uint64 }

// New returns an empty Store.
func New() *Store {
	s := new(Store)
	s.rules, s.tallies = rules.V1, map[*guards.Guard]*Tally{}
	s.reset(0)
	return s
}

func (s *Store) reset(seed uint64) {
	s.seed, s.losses.settings = seed, &s.Settings
	for i := range s.dbs {
		for space := range spaces {
			s.dbs[i].tables[space] = table.New(seed, &s.tables)
		}
		s.dbs[i].linkTags()
	}
	s.linkFences()
}

// Release gives the store's memory back. It must not be used again.
func (s *Store) Release() { s.eachTable(func(_ int, _ Space, t *table.Table) { t.Release() }) }

// tablesOf returns one space's table from each database.
func (s *Store) tablesOf(space Space) (all eviction.Tables) {
	for i := range s.dbs {
		all[i] = s.dbs[i].tables[space]
	}
	return all
}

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
	if s.rules < rules.V2 && version >= rules.V2 {
		for i := range s.dbs {
			s.dbs[i].expireKeptValues()
		}
	}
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
func (s *Store) Used() int64 { return s.tables.Total() + s.fences.IndexSize() }

// A Census counts what a database holds, expired or not.
type Census struct{ Keys, Expiring, Markers, Loads, Guards int }

// Census counts what a database holds.
func (s *Store) Census(db int) Census {
	t := &s.dbs[db].tables
	return Census{
		Keys: t[valueSpace].Len(), Expiring: t[valueSpace].Expiring(), Markers: t[markerSpace].Len(),
		Loads: t[loadSpace].Len(), Guards: t[guardSpace].Len(),
	}
}

// sum adds up one space's count and bytes over all databases.
func (s *Store) sum(space Space) (count int, bytes int64) {
	for i := range s.dbs {
		if t := s.dbs[i].tables[space]; t.Len() > 0 {
			count, bytes = count+t.Len(), bytes+t.Usage().Total()
		}
	}
	return count, bytes
}

// drop removes a key from one table, with all that follows from that.
func (s *Store) drop(db int, space Space, key []byte, event string) {
	was := s.dbs[db].tables[space].Delete(key)
	if space == markerSpace && was != object.None {
		s.changes.add(db, key, object.None, AbsenceEvent)
	}
	if space == currentSpace && was != object.None {
		s.feedFellBehind(db)
	}
	if space != valueSpace || was == object.None {
		return
	}
	if was == object.Filter {
		s.dbs[db].retire(key)
	}
	s.losses.add(s.Now(), db, s.dbs[db].tables[valueSpace].Hash(key), lossBy(event))
	s.changed(db, key, object.None, event)
}
