package cachestore

import (
	"bytes"
	"encoding/binary"
	"iter"

	"github.com/corral-cache/corral/cachestore/object"
)

// Filters keeps the list of a database's filters, their rebuilds, and the names that have lost one.
type Filters struct{ t *Txn }

// Filters returns the filters of the selected database.
func (t *Txn) Filters() Filters { return Filters{t} }

// maxRetired is how many names of former filters each database remembers.
const maxRetired = 10_000

// Edit comes before a change to the filter of this name, and reports whether the key holds
// anything. Unlike Txn.Edit it fences nothing.
func (f Filters) Edit(name []byte) bool {
	f.t.db.tables[valueSpace].Edit(name)
	return f.t.ReadInto(name, new(Item))
}

// All yields the database's filters by name.
func (f Filters) All() iter.Seq2[[]byte, object.Value] {
	return func(yield func([]byte, object.Value) bool) {
		for name := range f.t.all(filterNameSpace) {
			var it Item
			f.t.db.tables[valueSpace].Get(name, &it, false)
			if !f.t.reached(it.Deadline) && !yield(name, it.Object) {
				return
			}
		}
	}
}

// Retired reports whether name once held a filter that was deleted, flushed,
// overwritten, renamed away or left to expire.
func (f Filters) Retired(name []byte) bool { return f.t.has(retiredSpace, name) }

func (db *database) retire(name []byte) {
	db.tables[filterNameSpace].Delete(name)
	db.rememberRetired(name)
}

// rememberRetired keeps a ring of the last names: retiredOrderSpace maps a place in
// the ring to a name, and its empty key to the next place; retiredSpace maps back.
func (db *database) rememberRetired(name []byte) {
	names, ring := db.tables[retiredSpace], db.tables[retiredOrderSpace]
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
func (f Filters) Build(filter []byte) (object.Value, bool) {
	if f.t.Writable {
		f.t.db.tables[buildSpace].Edit(filter)
	}
	var it Item
	ok := f.t.find(buildSpace, filter, &it, false)
	return it.Object, ok
}

// PutBuild stores a filter's rebuild, to be dropped at the deadline. A deadline
// of 0 keeps the one that it has.
func (f Filters) PutBuild(filter []byte, build object.Value, deadline int64) {
	if deadline == 0 {
		var it Item
		f.t.find(buildSpace, filter, &it, false)
		deadline = it.Deadline
	}
	f.t.db.tables[buildSpace].Put(filter, &Item{Kind: object.Build, Object: build, Deadline: deadline})
}

// DropBuild cancels a filter's rebuild.
func (f Filters) DropBuild(filter []byte) { f.t.db.tables[buildSpace].Delete(filter) }
