package cachestore

import (
	"errors"
	"slices"

	"github.com/corral-cache/corral/cachestore/object"
)

// errScriptsFull refuses a SCRIPT LOAD.
var errScriptsFull = errors.New("ERR the loaded scripts are at their limit of 16 MiB, or a sixteenth of maxmemory; SCRIPT FLUSH makes room")

// scriptRoom bounds the pinned scripts, and apart from them the others.
func (s *Store) scriptRoom() int64 {
	if limit := s.Settings.MaxMemory; limit != 0 {
		return min(16<<20, limit/16)
	}
	return 16 << 20
}

// Script returns the source of the script with this digest, or nil.
func (t *Txn) Script(digest []byte) (source []byte, pinned bool) {
	var it Item
	tables := &t.store.dbs[0].tables
	if pinned = tables[pinnedScripts].Get(digest, &it, false); !pinned && !tables[scripts].Get(digest, &it, false) {
		return nil, false
	}
	if it.Value == nil {
		return []byte{}, pinned
	}
	return it.Value, pinned
}

// PutScript stores a script, for all databases. One that is not pinned came with
// an EVAL, whose client can send it again, so it may be dropped for another.
func (t *Txn) PutScript(digest, source []byte, pin bool) error {
	tables := &t.store.dbs[0].tables
	into, room := tables[scripts], t.store.scriptRoom()-int64(len(source))
	if pin {
		if into = tables[pinnedScripts]; into.Usage().Total() > room {
			return errScriptsFull
		}
		tables[scripts].Delete(digest)
	}
	for into.Len() > 0 && into.Usage().Total() > room {
		var victim []byte
		for e := range into.Around(t.Rand.Uint64()) {
			victim = slices.Clone(e.Key())
			break
		}
		into.Delete(victim)
	}
	into.Put(digest, &Item{Kind: object.String, Value: source})
	return nil
}

// FlushScripts forgets every script.
func (t *Txn) FlushScripts() { t.In(0).clear(scripts, pinnedScripts) }
