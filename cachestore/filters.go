package cachestore

import (
	"bytes"
	"encoding/binary"
	"iter"

	"github.com/corral-cache/corral/cachestore/object"
)

// A Gate is what the keyspace needs of a filter.
type Gate interface {
	// MayContain is false only if item is certainly absent.
	MayContain(item []byte) bool
	// Gates is false while the filter is incomplete, and lets everything through.
	Gates() bool
}

// maxRetired is how many names of former filters each database remembers.
const maxRetired = 10_000

// consult asks what a key of this name holds whether item may exist. Anything but
// a filter rules nothing out.
func (t *Txn) consult(name []byte, held object.Value, item []byte) (s Screening) {
	gate, ok := held.(Gate)
	if !ok {
		return s
	}
	if !gate.MayContain(item) {
		s.Cause = Filtered
	} else if gate.Gates() {
		s.passed = name
	}
	if t.Checked != nil {
		t.Checked(name, s.Cause == Filtered)
	}
	return s
}

// Filters yields the database's filters by name.
func (t *Txn) Filters() iter.Seq2[[]byte, object.Value] {
	return func(yield func([]byte, object.Value) bool) {
		for name := range t.all(filterNames) {
			var it Item
			if t.db.tables[values].Get(name, &it, false); !t.passed(it.Deadline) && !yield(name, it.Object) {
				return
			}
		}
	}
}

// Retired reports whether name once held a filter that was deleted, flushed,
// overwritten, renamed away or left to expire.
func (t *Txn) Retired(name []byte) bool { return t.has(retired, name) }

func (s *Store) retire(db int, name []byte) {
	s.dbs[db].tables[filterNames].Delete(name)
	s.rememberRetired(db, name)
}

// rememberRetired keeps a ring of the last names: retiredOrder maps a place in
// the ring to a name, and its empty key to the next place; retired maps back.
func (s *Store) rememberRetired(db int, name []byte) {
	names, ring := s.dbs[db].tables[retired], s.dbs[db].tables[retiredOrder]
	var head, oldest, owner Item
	n := uint16(0)
	if ring.Get(nil, &head, false) {
		n = binary.BigEndian.Uint16(head.Value)
	}
	place := binary.BigEndian.AppendUint16(nil, n)
	if ring.Get(place, &oldest, false) && names.Get(oldest.Value, &owner, false) && bytes.Equal(owner.Value, place) {
		names.Delete(oldest.Value)
	}
	names.Put(name, &Item{Kind: object.String, Value: place})
	ring.Put(place, &Item{Kind: object.String, Value: name})
	ring.Put(nil, &Item{Kind: object.String, Value: binary.BigEndian.AppendUint16(nil, (n+1)%maxRetired)})
}

// Build returns the rebuild that is running for a filter. A caller that changes
// it must then call PutBuild.
func (t *Txn) Build(filter []byte) (object.Value, bool) {
	if t.Writable {
		t.db.tables[builds].Edit(filter)
	}
	var it Item
	ok := t.find(builds, filter, &it, false)
	return it.Object, ok
}

// PutBuild stores a filter's rebuild, to be dropped at the deadline. A deadline
// of 0 keeps the one that it has.
func (t *Txn) PutBuild(filter []byte, build object.Value, deadline int64) {
	if deadline == 0 {
		var it Item
		t.find(builds, filter, &it, false)
		deadline = it.Deadline
	}
	t.db.tables[builds].Put(filter, &Item{Kind: object.Build, Object: build, Deadline: deadline})
}

// DropBuild cancels a filter's rebuild.
func (t *Txn) DropBuild(filter []byte) { t.db.tables[builds].Delete(filter) }

// ForgetWork drops the locks, rebuilds and watches of a database that came from
// a backup: their owners dealt with another server.
func (t *Txn) ForgetWork() { t.clear(loads, builds, watches) }
