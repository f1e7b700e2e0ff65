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

// Watches keeps the watched keys of a database.
type Watches struct{ t *Txn }

// Watches returns the watches of the selected database.
func (t *Txn) Watches() Watches { return Watches{t} }

type watch struct{ since, watchers uint64 }

func (ws Watches) get(key []byte) (watch, bool) {
	ws.t.has(valueSpace, key) // a key that has expired is dropped now, which is a change
	var it Item
	if !ws.t.find(watchSpace, key, &it, false) {
		return watch{}, false
	}
	return watch{binary.LittleEndian.Uint64(it.Value), binary.LittleEndian.Uint64(it.Value[8:])}, true
}

func (ws Watches) put(key []byte, w watch) {
	value := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(nil, w.since), w.watchers)
	ws.t.db.tables[watchSpace].Put(key, &Item{Kind: object.String, Value: value, Deadline: ws.t.Now + WatchTime.Milliseconds()})
}

// Watch starts to watch keys, and returns the token to give to Unwatch.
func (ws Watches) Watch(keys [][]byte) (uint64, error) {
	if count, _ := ws.t.store.sum(watchSpace); count+len(keys) > MaxWatches || ws.t.store.overCeiling() {
		return 0, errTooManyWatches
	}
	token := ws.t.NextToken()
	for _, key := range keys {
		w, watched := ws.get(key)
		w.watchers++
		if !watched {
			w.since = token
		}
		ws.put(key, w)
	}
	return token, nil
}

// Unwatch ends a watch, and reports whether the key has stayed unchanged.
func (ws Watches) Unwatch(key []byte, token uint64) bool {
	w, watched := ws.get(key)
	if !watched || w.since > token {
		return false
	}
	w.watchers--
	if w.watchers == 0 {
		ws.t.db.tables[watchSpace].Delete(key)
	} else {
		ws.put(key, w)
	}
	return true
}
