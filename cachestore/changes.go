package cachestore

import "github.com/corral-cache/corral/cachestore/object"

// A Change tells whoever waits on a key, or caches it, that something happened.
type Change struct {
	DB  int
	Key []byte
	// Kind is what the command stored or worked on; None for a removal or an expiry.
	Kind object.Kind
	// Event is the name of Redis's keyspace event, or one of the two below.
	Event string
}

const (
	// LoadEvent means that the key's lock, marker or back-off changed, and its
	// value did not.
	LoadEvent = "load"
	// FlushEvent means that any key of the database may have changed.
	FlushEvent = "flush"
)

type changeLog struct {
	on      bool
	changes []Change
	keys    []byte
}

// RecordChanges turns the gathering of changes on or off.
func (s *Store) RecordChanges(on bool) { s.changes.on = on }

// TakeChanges returns the changes since it was last called. They are good until
// the next one.
func (s *Store) TakeChanges() []Change {
	log := &s.changes
	taken := log.changes
	log.changes, log.keys = log.changes[:0], log.keys[:0]
	if len(taken) > 1<<14 {
		log.changes, log.keys = nil, nil
	}
	return taken
}

func (log *changeLog) add(db int, key []byte, kind object.Kind, event string) {
	if log.on {
		log.keys = append(log.keys, key...)
		log.changes = append(log.changes, Change{db, log.keys[len(log.keys)-len(key):], kind, event})
	}
}

// changed follows every change to a value.
func (s *Store) changed(db int, key []byte, kind object.Kind, event string) {
	s.dbs[db].tables[watches].Delete(key)
	if event != "" {
		s.changes.add(db, key, kind, event)
	}
}
