package cachestore

import (
	"errors"
	"slices"

	"github.com/corral-cache/corral/cachestore/object"
)

// errScriptsFull refuses a SCRIPT LOAD.
var errScriptsFull = errors.New("ERR the loaded scripts are at their limit of 16 MiB, or a sixteenth of maxmemory; SCRIPT FLUSH makes room")

// Scripts keeps the sources of scripts, which all databases share.
type Scripts struct{ t *Txn }

// Scripts returns the store's scripts.
func (t *Txn) Scripts() Scripts { return Scripts{t} }

// room bounds the pinned scripts, and apart from them the others.
func (s Scripts) room() int64 {
	if limit := s.t.store.Settings.MaxMemory; limit != 0 {
		return min(16<<20, limit/16)
	}
	return 16 << 20
}

// Source returns the source of the script with this digest, or nil.
func (s Scripts) Source(digest []byte) (source []byte, pinned bool) {
	var it Item
	tables := &s.t.store.dbs[0].tables
	pinned = tables[pinnedScriptSpace].Get(digest, &it, false)
	if !pinned && !tables[scriptSpace].Get(digest, &it, false) {
		return nil, false
	}
	if it.Value == nil {
		return []byte{}, pinned
	}
	return it.Value, pinned
}

// Put stores a script, for all databases. One that is not pinned came with
// an EVAL, whose client can send it again, so it may be dropped for another.
func (s Scripts) Put(digest, source []byte, pin bool) error {
	tables := &s.t.store.dbs[0].tables
	into, room := tables[scriptSpace], s.room()-int64(len(source))
	if pin {
		into = tables[pinnedScriptSpace]
		if into.Usage().Total() > room {
			return errScriptsFull
		}
		tables[scriptSpace].Delete(digest)
	}
	for into.Len() > 0 && into.Usage().Total() > room {
		var victim []byte
		for e := range into.Around(s.t.Rand.Uint64()) {
			victim = slices.Clone(e.Key())
			break
		}
		into.Delete(victim)
	}
	into.Put(digest, &Item{Kind: object.String, Value: source})
	return nil
}

// Flush forgets every script.
func (s Scripts) Flush() { s.t.In(0).clear(scriptSpace, pinnedScriptSpace) }
