package cachestore

import (
	"bytes"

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

// setPreference follows a change to the guard of a prefix, and returns how many keys it
// had to read. That is none, unless the EVICT in force has changed.
func (db *database) setPreference(prefix []byte, preference Preference) (read int) {
	before := db.preferences.Longest(prefix)
	db.preferences.Set(string(prefix), preference)
	if db.preferences.Longest(prefix) == before {
		return 0
	}
	return db.applyPreferences(prefix)
}

// applyPreferences brings the keys under a prefix into line with the guards, and returns
// how many keys it read.
func (db *database) applyPreferences(prefix []byte) (read int) {
	db.tables[valueSpace].Prefer(func(key []byte) (Preference, bool) {
		if !bytes.HasPrefix(key, prefix) {
			return NoPreference, false
		}
		return db.preferences.Longest(key), true
	})
	return db.tables[valueSpace].Len()
}

// swapPreferences follows an exchange of keys with another database, and returns how
// many keys it had to read.
func (db *database) swapPreferences(other *database) (read int) {
	if db.preferences.Equal(&other.preferences) {
		return 0
	}
	return db.applyPreferences(nil) + other.applyPreferences(nil)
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
		for _, e := range db.tables[valueSpace].From(0) {
			it := e.Item()
			plain := it.Flags&table.Timed == 0 || it.Flags&table.Auto != 0
			if plain && it.IsCopy() && db.preferences.Longest(e.Key()) == NoPreference {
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
