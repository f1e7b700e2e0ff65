package cachestore

import (
	"bytes"
	"maps"
	"slices"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/table"
)

// This file decides what eviction may take a key for. A string is a copy if FILL or
// SETLOGICAL stored it, and stays one until a plain write changes its content. Nothing
// else turns a key into a copy, but for a guard with EVICT FIRST.

// A string looks like a lock if it was written with NX, and is as short as a token and as
// short-lived as a lease.
const (
	maxLockValue = 128
	maxLockTime  = 60_000
)

// A Preference is what a guard's EVICT says of the keys under it.
type Preference = table.Preference

// The preferences.
const (
	NoPreference = table.NoPreference
	EvictFirst   = table.EvictFirst
	EvictNever   = table.EvictNever
)

// flagsFor returns the flags with which to store it. Under rules 1 nothing is marked,
// and so every string that has a ttl and was written without NX is a copy.
func (t *Txn) flagsFor(it *Item, isCopy bool) table.Flags {
	if isCopy || it.Kind != object.String || t.Rules() < rules.V2 {
		return it.Flags
	}
	flags := it.Flags&^table.Brief | table.Plain
	if flags&table.Exclusive != 0 && it.Deadline != 0 && it.Deadline-t.Now <= maxLockTime && len(it.Value) <= maxLockValue {
		flags |= table.Brief
	}
	return flags
}

// preferences holds the EVICT of each of a database's guards that has one. It is derived
// from the guards, and so is the Preference in each record.
type preferences struct {
	byPrefix map[string]Preference
	lengths  []int // of those prefixes, each once, shortest first
}

// of returns the EVICT of the longest prefix of key that has one.
func (p *preferences) of(key []byte) Preference {
	for _, n := range slices.Backward(p.lengths) {
		if n <= len(key) {
			if preference, ok := p.byPrefix[string(key[:n])]; ok {
				return preference
			}
		}
	}
	return NoPreference
}

func (p *preferences) set(prefix string, preference Preference) {
	if p.byPrefix[prefix] == preference {
		return
	}
	if preference == NoPreference {
		delete(p.byPrefix, prefix)
		if len(p.byPrefix) == 0 {
			p.lengths = nil // otherwise a length may stay, and costs only a lookup
		}
		return
	}
	if p.byPrefix == nil {
		p.byPrefix = map[string]Preference{}
	}
	p.byPrefix[prefix] = preference
	if i, found := slices.BinarySearch(p.lengths, len(prefix)); !found {
		p.lengths = slices.Insert(p.lengths, i, len(prefix))
	}
}

// PreferenceOf returns the EVICT that is in force for key.
func (t *Txn) PreferenceOf(key []byte) Preference { return t.db.preferences.of(key) }

// setPreference follows a change to the guard of a prefix, and returns how many keys it
// had to read. That is none, unless the EVICT in force has changed.
func (db *database) setPreference(prefix []byte, preference Preference) (read int) {
	before := db.preferences.of(prefix)
	db.preferences.set(string(prefix), preference)
	if db.preferences.of(prefix) == before {
		return 0
	}
	return db.applyPreferences(prefix)
}

// applyPreferences brings the keys under a prefix into line with the guards, and returns
// how many keys it read.
func (db *database) applyPreferences(prefix []byte) (read int) {
	db.tables[values].Prefer(func(key []byte) (Preference, bool) {
		if !bytes.HasPrefix(key, prefix) {
			return NoPreference, false
		}
		return db.preferences.of(key), true
	})
	return db.tables[values].Len()
}

// swapPreferences follows an exchange of keys with another database, and returns how
// many keys it had to read.
func (db *database) swapPreferences(other *database) (read int) {
	if maps.Equal(db.preferences.byPrefix, other.preferences.byPrefix) {
		return 0
	}
	return db.applyPreferences(nil) + other.applyPreferences(nil)
}

// restorePreferences follows the reading of a snapshot, whose records hold none.
func (db *database) restorePreferences() {
	for _, e := range db.tables[guards].From(0) {
		g := e.Item().Object.(*Guard)
		db.preferences.set(g.Prefix, g.Evict)
	}
	if len(db.preferences.byPrefix) > 0 {
		db.applyPreferences(nil)
	}
}

// HasOldCopies reports whether a sample of the keys holds a copy that only rules 1 take
// for one: the same plain write under rules 2 stores a key that the policy must keep.
func (s *Store) HasOldCopies() bool {
	const sample = 1000
	if s.Settings.Evict != EvictCache {
		return false
	}
	for i := range s.dbs {
		db, left := &s.dbs[i], sample
		for _, e := range db.tables[values].From(0) {
			it := e.Item()
			plain := it.Flags&table.Timed == 0 || it.Flags&table.Auto != 0
			if plain && it.IsCopy() && db.preferences.of(e.Key()) == NoPreference {
				return true
			}
			left--
			if left == 0 {
				break
			}
		}
	}
	return false
}
