package cachestore

import (
	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/cachestore/object"
)

// This file is the one place where Redis's commands meet loads. A write of a key fences it:
// the key's tokens end, so that no load that began before the write is stored after it.
//
// A write must fence even if it finds nothing to change. An HDEL of a missing key still says
// that the row has changed, and a load in flight may have read the old one. So a handler looks
// a key up with Edit, GetForWrite or WillWrite if it means to change it, and these do the rest.

// Edit is Read for a caller that may change the Object, and will then call Edited.
// It fences a missing key.
func (t *Txn) Edit(key []byte) (it Item, ok bool) {
	t.db.tables[valueSpace].Edit(key)
	ok = t.ReadInto(key, &it)
	if !ok {
		t.fenceAndNotify(key)
	}
	return it, ok
}

// GetForWrite is Get for a command that writes key only if it exists. It fences a missing key.
func (t *Txn) GetForWrite(key []byte) (it Item, ok bool) {
	ok = t.find(valueSpace, key, &it, false)
	if !ok {
		t.fenceAndNotify(key)
	}
	return it, ok
}

// WillWrite comes before the lookup of a string that the command is to change in place. If the
// command succeeds and has changed nothing, EndCommand fences the key.
func (t *Txn) WillWrite(key []byte) { t.unwritten, t.owesFence = key, true }

// EndCommand follows each command.
func (t *Txn) EndCommand(succeeded bool) {
	if t.owesFence && succeeded {
		t.fenceAndNotify(t.unwritten)
	}
	t.owesFence = false
}

// fence ends key's lock, tokens and claim, and reports whether it dropped a marker.
func (t *Txn) fence(key []byte) bool {
	t.owesFence = false
	if t.db.isCalm() {
		return false
	}
	t.Loads().fence(key)
	t.Claims().release(key)
	return t.db.tables[markerSpace].Delete(key) != object.None
}

// isCalm reports whether no key has anything to fence, which spares a plain write three lookups.
func (db *database) isCalm() bool {
	return db.tables[loadSpace].Len()|db.tables[claimSpace].Len()|db.tables[markerSpace].Len() == 0
}

func (l Loads) fence(key []byte) {
	if load := l.of(key); load != nil && len(load.Grants) > 0 {
		load.Fence()
		l.put(key, load)
	}
}

// invalidate makes stale what key's tokens are loading.
func (l Loads) invalidate(key []byte) {
	if load := l.of(key); load != nil {
		load.Invalidate() // its size and deadline stay, so it needs no put
	}
}

// fenceAndNotify is fence where no new value is announced. A client may have cached an ABSENT
// that came from the marker or from a guard's filter, and is told to drop it.
func (t *Txn) fenceAndNotify(key []byte) {
	hadMarker := t.fence(key)
	if hadMarker || t.store.changes.on && t.Guards().Of(key) != nil {
		t.notify(key, AbsenceEvent)
	}
}

// finishPlain takes a write of key for the success of the GETs that KeptValues sent to reload it,
// since they have no token to report with.
func (l Loads) finishPlain(key []byte) {
	if l.t.db.tables[loadSpace].Len() > 0 {
		l.finishPlainGrants(key)
	}
}

func (l Loads) finishPlainGrants(key []byte) {
	if load := l.of(key); load != nil {
		for _, g := range load.Grants {
			if g.Plain {
				l.t.Guards().finish(key, g.Token, guards.Succeeded, nil)
			}
		}
	}
}
