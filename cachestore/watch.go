package cachestore

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/corral-cache/corral/cachestore/object"
)

// WATCH is replicated, since every node must judge an EXEC alike. A watched key
// has an entry that any change deletes. The entry holds the token at which it was
// made, so that a later watcher's entry does not pass for an earlier one's.

const (
	// MaxWatches bounds the keys that are watched at once.
	MaxWatches = 250_000
	// WatchTime is how long a watch lasts; an EXEC after it fails, as on a change.
	WatchTime = time.Hour
)

var errTooManyWatches = errors.New("OVERLOADED the limit of 250000 watched keys is reached")

type watch struct{ since, watchers uint64 }

func (t *Txn) watchOn(key []byte) (watch, bool) {
	t.has(values, key) // a key that has expired is dropped now, which is a change
	var it Item
	if !t.find(watches, key, &it, false) {
		return watch{}, false
	}
	return watch{binary.LittleEndian.Uint64(it.Value), binary.LittleEndian.Uint64(it.Value[8:])}, true
}

func (t *Txn) putWatch(key []byte, w watch) {
	value := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, w.since), w.watchers)
	t.db.tables[watches].Put(key, &Item{Kind: object.String, Value: value, Deadline: t.Now + WatchTime.Milliseconds()})
}

// Watch starts to watch keys, and returns the token to give to Unwatch.
func (t *Txn) Watch(keys [][]byte) (uint64, error) {
	if count, _ := t.store.sum(watches); count+len(keys) > MaxWatches || t.store.overCeiling() {
		return 0, errTooManyWatches
	}
	token := t.NextToken()
	for _, key := range keys {
		w, watched := t.watchOn(key)
		if w.watchers++; !watched {
			w.since = token
		}
		t.putWatch(key, w)
	}
	return token, nil
}

// Unwatch ends a watch, and reports whether the key has stayed unchanged.
func (t *Txn) Unwatch(key []byte, token uint64) bool {
	w, watched := t.watchOn(key)
	if !watched || w.since > token {
		return false
	}
	if w.watchers--; w.watchers == 0 {
		t.db.tables[watches].Delete(key)
	} else {
		t.putWatch(key, w)
	}
	return true
}
