package cachestore

import (
	"github.com/corral-cache/corral/cachestore/kinds"
	"github.com/corral-cache/corral/cachestore/object"
)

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

// Redis's events that more than one command causes, or that Class treats apart. Any other is
// named by its one handler, and has the class of its kind of value.
const (
	SetEvent      = "set"
	DelEvent      = "del"
	ExpireEvent   = "expire"
	PersistEvent  = "persist"
	ExpiredEvent  = "expired"
	EvictedEvent  = "evicted"
	RenameToEvent = "rename_to"
	MoveToEvent   = "move_to"
	CopyToEvent   = "copy_to"
)

const (
	// InvalidateEvent means that the key's value was made stale.
	InvalidateEvent = "invalidate"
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

// Class returns the letter of notify-keyspace-events that turns the change's notification
// on, or "" if it has none.
func (c *Change) Class() string {
	switch c.Event {
	case LoadEvent, AbsenceEvent, FlushEvent:
		return ""
	case ExpiredEvent:
		return "x"
	case EvictedEvent:
		return "e"
	case RenameToEvent, MoveToEvent, CopyToEvent:
		return "g"
	}
	return kinds.Table[c.Kind].Class
}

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

// notify reports an event that changes no value, and so does not fail a WATCH.
func (t *Txn) notify(key []byte, event string) { t.store.changes.add(t.index, key, object.None, event) }

// Publish puts a message among the changes.
func (t *Txn) Publish(event string, channel, message []byte) {
	if log := &t.store.changes; log.on {
		log.changes = append(log.changes, Change{Key: log.copy(channel), Event: event, Message: log.copy(message)})
	}
}

// changed follows every change to a value.
func (s *Store) changed(db int, key []byte, kind object.Kind, event string) {
	if s.Checksum.on {
		s.Checksum.Add(key)
		s.Checksum.addNumber(uint64(s.Used()))
	}
	s.dbs[db].tables[watchSpace].Delete(key)
	if event != "" {
		s.changes.add(db, key, kind, event)
	}
}
