package cachestore

import (
	"github.com/corral-cache/corral/cachestore/guards"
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
// had to read. That is none, unless its EVICT has changed.
func (db *database) setPreference(rule *guards.Rule) (read int) {
	if db.preferences.Get(rule.Prefix) == rule.Evict {
		return 0
	}
	db.preferences.Set(rule, rule.Evict)
	return db.applyPreferences(rule)
}

// applyPreferences brings the keys under a rule into line with the guards, and returns
// how many keys it read.
func (db *database) applyPreferences(under *guards.Rule) (read int) {
	db.tables[valueSpace].Prefer(func(key []byte) (Preference, bool) {
		if _, covered := under.Covers(key); !covered {
			return NoPreference, false
		}
		return db.preferences.MostSpecific(key), true
	})
	return db.tables[valueSpace].Len()
}

// swapPreferences follows an exchange of keys with another database, and returns how
// many keys it had to read.
func (db *database) swapPreferences(other *database) (read int) {
	if db.preferences.Equal(&other.preferences) {
		return 0
	}
	return db.applyPreferences(new(guards.Rule)) + other.applyPreferences(new(guards.Rule))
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
			if plain && it.IsCopy() && db.preferences.MostSpecific(e.Key()) == NoPreference {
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
