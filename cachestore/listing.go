package cachestore

import (
	"slices"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
)

// List is Scan for KEYS and SCAN. It also visits, as a string, each key that holds
// nothing yet but that a token can still fill, so that a client that deletes by pattern
// voids the token.
//
// Values and loads are in tables with one hash. Each call covers the same stretch of
// hashes in both, so a key is visited once even if it is filled between two calls.
func (t *Txn) List(cursor uint64, count int, visit func(key []byte, kind object.Kind)) uint64 {
	var end uint64
	if t.Rules() >= rules.V2 {
		end = t.skipLoads(cursor, count)
	}
	next := t.Scan(cursor, count, func(key []byte, it *Item) {
		if end == 0 || t.keyHash(key) < end {
			visit(key, it.Kind)
		}
	})
	if t.Rules() < rules.V2 {
		return next
	}
	if end != 0 && (next == 0 || end < next) {
		next = end
	}
	for hash, e := range t.db.tables[loads].From(cursor) {
		if next != 0 && hash >= next {
			break
		}
		if t.awaitsFill(e.Key(), e.Item().Object.(*load)) {
			visit(e.Key(), object.String)
		}
	}
	return next
}

// skipLoads returns the cursor that follows the next count loads, or 0 if there are no more.
func (t *Txn) skipLoads(cursor uint64, count int) uint64 {
	var last uint64
	for hash := range t.db.tables[loads].From(cursor) {
		count--
		if count < 0 && hash != last {
			return hash
		}
		t.Work(rules.EntrySteps)
		last = hash
	}
	return 0
}

// awaitsFill reports whether key has no value, and a GETORLOCK token that could give it one.
// It does not drop an expired value, since that could move the keys that List has visited.
func (t *Txn) awaitsFill(key []byte, l *load) bool {
	var it Item
	if t.db.tables[values].Get(key, &it, false) && !t.passed(it.Deadline) {
		return false
	}
	return slices.ContainsFunc(l.grants, func(g grant) bool { return !g.plain && !t.passed(g.until+tokenGrace) })
}
