package cachestore

import (
	"slices"

	"github.com/corral-cache/corral/cachestore/loads"
	"github.com/corral-cache/corral/cachestore/object"
)

// Loads keeps a loads.Load for each key of a database that is being loaded. A load starts in
// acquire.go, is screened in screen.go and granted in grant.go, and ends in fill.go or fence.go.
type Loads struct{ t *Txn }

// Loads returns the loads of the selected database.
func (t *Txn) Loads() Loads { return Loads{t} }

// of returns key's load, or nil. A caller that changes it must call put.
func (l Loads) of(key []byte) *loads.Load {
	tab := l.t.db.tables[loadSpace]
	if tab.Len() == 0 {
		return nil
	}
	if l.t.Writable {
		tab.Edit(key)
	}
	var it Item
	tab.Get(key, &it, false)
	load, _ := it.Object.(*loads.Load)
	return load
}

func (l Loads) put(key []byte, load *loads.Load) {
	t := l.t
	deadline := load.Prune(t.Now)
	if deadline == 0 {
		t.db.tables[loadSpace].Delete(key)
	} else {
		t.db.tables[loadSpace].Put(key, &Item{Kind: object.Load, Object: load, Deadline: deadline})
	}
	t.store.Checksum.noteObject(load)
	t.notify(key, LoadEvent)
}

// holder returns the grant that holds key's lock, or nil.
func (l Loads) holder(key []byte, load *loads.Load) *loads.Grant {
	return load.Holder(l.t.has(valueSpace, key), l.t.reached)
}

// CanFill reports whether token is unspent, and has not been fenced or overtaken.
func (l Loads) CanFill(key []byte, token uint64) bool { return l.of(key).CanFill(token, l.t.Now) }

// A RunningLoad is a lock that is held.
type RunningLoad struct {
	Key            []byte
	Granted, Until int64
}

// Running returns the locks that are held, among the first limit load records.
func (l Loads) Running(limit int) (running []RunningLoad) {
	for key, it := range l.t.all(loadSpace) {
		if limit == 0 {
			break
		}
		limit--
		if g := l.holder(key, it.Object.(*loads.Load)); g != nil {
			running = append(running, RunningLoad{slices.Clone(key), g.Granted, g.Until})
		}
	}
	return running
}
