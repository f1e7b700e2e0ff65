package cachestore

import (
	"bytes"
	"slices"

	"github.com/corral-cache/corral/bloomstore"
	"github.com/corral-cache/corral/cachestore/feeds"
	"github.com/corral-cache/corral/cachestore/object"
)

// Feeds keeps a database's feeds, and knows which filters depend on them.
type Feeds struct{ t *Txn }

// Feeds returns the feeds of the selected database.
func (t *Txn) Feeds() Feeds { return Feeds{t} }

// Get returns the feed of this name.
func (fs Feeds) Get(name []byte) (feeds.Feed, bool) {
	var it Item
	if !fs.t.find(feedSpace, name, &it, false) {
		return feeds.Feed{}, false
	}
	return feeds.Decode(it.Value), true
}

// Put stores a feed.
func (fs Feeds) Put(name []byte, feed *feeds.Feed) {
	value := feed.Encode()
	fs.t.store.Checksum.Add(value)
	fs.t.db.tables[feedSpace].Put(name, &Item{Kind: object.String, Value: value})
}

// Full reports whether there is no room for another feed.
func (fs Feeds) Full() bool {
	count, _ := fs.t.store.sum(feedSpace)
	return count >= feeds.MaxFeeds
}

// Names lists the feeds, in order.
func (fs Feeds) Names() [][]byte {
	return fs.keys(feedSpace, func([]byte) bool { return true })
}

// Filters lists a feed's filters, in order.
func (fs Feeds) Filters(name []byte) [][]byte {
	return fs.keys(fedSpace, func(feed []byte) bool { return bytes.Equal(feed, name) })
}

func (fs Feeds) keys(space Space, wanted func(value []byte) bool) (keys [][]byte) {
	for key, it := range fs.t.all(space) {
		if wanted(it.Value) {
			keys = append(keys, bytes.Clone(key))
		}
	}
	slices.SortFunc(keys, bytes.Compare)
	return keys
}

// Of returns the name of the feed that adds to a filter, or nil. It is good until the next write.
func (fs Feeds) Of(filter []byte) []byte {
	var it Item
	fs.t.find(fedSpace, filter, &it, false)
	return it.Value
}

// Behind reports whether a filter has a feed which is not current. It may then lack new ids.
func (fs Feeds) Behind(filter []byte) bool {
	if fs.t.db.tables[fedSpace].Len() == 0 {
		return false
	}
	name := fs.Of(filter)
	return name != nil && !fs.t.has(currentSpace, name)
}

// SetFilters says which filters a feed adds to. One that it gains may have missed ids, and
// one that it loses is going to, so both turn incomplete.
func (fs Feeds) SetFilters(name []byte, filters [][]byte) {
	fed := fs.t.db.tables[fedSpace]
	kept := map[string]bool{}
	for _, filter := range filters {
		kept[string(filter)] = true
		if fs.Of(filter) == nil {
			fed.Put(filter, &Item{Kind: object.String, Value: name})
			fs.Reset(filter)
		}
	}
	for _, filter := range fs.Filters(name) {
		if !kept[string(filter)] {
			fed.Delete(filter)
			fs.Reset(filter)
		}
	}
}

// Reset makes a filter incomplete. It cancels its rebuild, whose export may lack the same ids.
func (fs Feeds) Reset(name []byte) {
	t := fs.t
	t.Filters().DropBuild(name)
	if it, _ := t.Get(name); it.Kind != object.Filter {
		return
	}
	t.Filters().Edit(name)
	it, _ := t.Get(name) // Edit may have copied it
	it.Object.(*bloomstore.Filter).MarkIncomplete(bloomstore.Unfed)
	t.Edited(name, "feed.reset")
	t.notify(nil, FlushEvent) // tracking clients may have cached what it ruled out
}

// KeepCurrent lets a feed's filters rule items out until the feed is MaxLag behind.
func (fs Feeds) KeepCurrent(name []byte, feed *feeds.Feed) {
	deadline := feed.CurrentAt + feeds.MaxLag
	if deadline > fs.t.Now {
		fs.t.db.tables[currentSpace].Put(name, &Item{Kind: object.String, Deadline: deadline})
	}
}

// Delete forgets a feed, and reports whether there was one.
func (fs Feeds) Delete(name []byte) bool {
	fs.SetFilters(name, nil)
	fs.t.db.tables[currentSpace].Delete(name)
	return fs.t.db.tables[feedSpace].Delete(name) != object.None
}

// forgetPositions comes when the database's keys are replaced, by others that no feed has kept
// right. It ends the leases too, so that a feed which is working starts again.
func (fs Feeds) forgetPositions() {
	for _, name := range fs.Names() {
		feed, _ := fs.Get(name)
		fs.Put(name, &feeds.Feed{CurrentAt: feed.CurrentAt})
		fs.t.db.tables[currentSpace].Delete(name)
	}
}

// feedFellBehind tells tracking clients to drop what the feed's filters have ruled out.
func (s *Store) feedFellBehind(db int) {
	if s.dbs[db].tables[fedSpace].Len() > 0 {
		s.changes.add(db, nil, object.None, FlushEvent)
	}
}
