package cachestore

import "github.com/corral-cache/corral/cachestore/object"

// A Change tells whoever waits on a key, or caches it, that something happened.
type Change struct {
	DB  int
	Key []byte
	// Kind is what the command stored or worked on; None for a removal or an expiry.
	Kind object.Kind
	// Event is the name of Redis's keyspace event, or one of those below.
	Event string
	// Message is what was published, on the channel that Key names.
	Message []byte
}

const (
	// LoadEvent means that the key's lock or back-off changed, and its value did not.
	LoadEvent = "load"
	// AbsenceEvent means that the key may have become, or ceased to be, ABSENT.
	AbsenceEvent = "absence"
	// FlushEvent means that any key of the database may have changed.
	FlushEvent = "flush"
	// PublishEvent changes nothing, and carries a Message.
	PublishEvent = "publish"
	// ShardPublishEvent is PublishEvent for a shard channel.
	ShardPublishEvent = "spublish"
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
	if len(taken) > 1<<14 || cap(log.keys) > 1<<20 {
		log.changes, log.keys = nil, nil
	}
	return taken
}

func (log *changeLog) add(db int, key []byte, kind object.Kind, event string) {
	if log.on {
		log.changes = append(log.changes, Change{DB: db, Key: log.copy(key), Kind: kind, Event: event})
	}
}

func (log *changeLog) copy(b []byte) []byte {
	log.keys = append(log.keys, b...)
	return log.keys[len(log.keys)-len(b):]
}

// Publish puts a message among the changes.
func (t *Txn) Publish(event string, channel, message []byte) {
	if log := &t.store.changes; log.on {
		log.changes = append(log.changes, Change{Key: log.copy(channel), Event: event, Message: log.copy(message)})
	}
}

// changed follows every change to a value.
func (s *Store) changed(db int, key []byte, kind object.Kind, event string) {
	s.Checksum.Add(key)
	s.Checksum.addNumber(uint64(s.Used()))
	s.dbs[db].tables[watches].Delete(key)
	if event != "" {
		s.changes.add(db, key, kind, event)
	}
}
