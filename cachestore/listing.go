package cachestore

import (
	"slices"

	"github.com/corral-cache/corral/cachestore/loads"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
)

// List is Scan for KEYS and SCAN. It also visits, as a string, each key that holds
// nothing yet but that a token can still fill, so that a client that deletes by pattern
// fences the token.
//
// Values and loads are in tables with one hash. Each call covers the same stretch of
// hashes in both, so a key is visited once even if it is filled between two calls.
func (t *Txn) List(cursor uint64, count int, visit func(key []byte, kind object.Kind)) uint64 {
	var end uint64
	if t.Rules() >= rules.V2 {
		end = t.Loads().skip(cursor, count)
	}
	next := t.Scan(cursor, count, func(key []byte, it *Item) {
		if end == 0 || t.Hash(key) < end {
			visit(key, it.Kind)
		}
	})
	if t.Rules() < rules.V2 {
		return next
	}
	if end != 0 && (next == 0 || end < next) {
		next = end
	}
	for hash, e := range t.db.tables[loadSpace].From(cursor) {
		if next != 0 && hash >= next {
			break
		}
		if t.Loads().awaitsFill(e.Key(), e.Item().Object.(*loads.Load)) {
			visit(e.Key(), object.String)
		}
	}
	return next
}

// skip returns the cursor that follows the next count loads, or 0 if there are no more.
func (l Loads) skip(cursor uint64, count int) uint64 {
	var last uint64
	for hash := range l.t.db.tables[loadSpace].From(cursor) {
		count--
		if count < 0 && hash != last {
			return hash
		}
		l.t.Work(rules.EntrySteps)
		last = hash
	}
	return 0
}

// awaitsFill reports whether key has no value, and a GETORLOCK token that could give it one.
// It does not drop an expired value, since that could move the keys that List has visited.
func (l Loads) awaitsFill(key []byte, load *loads.Load) bool {
	var it Item
	if l.t.db.tables[valueSpace].Get(key, &it, false) && l.t.visible(valueSpace, &it) {
		return false
	}
	return slices.ContainsFunc(load.Grants, func(g loads.Grant) bool { return !g.Plain && !l.t.reached(g.Expires()) })
}
