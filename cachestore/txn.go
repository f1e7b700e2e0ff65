package cachestore

import (
	"bytes"
	"cmp"
	"iter"
	"math/rand/v2"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/table"
	"github.com/corral-cache/corral/cachestore/tags"
)

// A Txn is one client's view of a Store at one moment. Expired keys are not in it, and
// nor are those whose tag has been deleted.
type Txn struct {
	store *Store
	db    *database
	index int

	// Now is the time in milliseconds: the log's in a write, and in a read the
	// later of that and the node's clock.
	Now int64
	// Writable is set inside a log entry. The methods that change something may
	// be called only then.
	Writable bool
	// Rand is seeded by the log entry in a write.
	Rand *rand.Rand
	// Local is set on the node that the client called, which alone counts the call.
	Local bool
	// Checked, if set, is told of each question that a load puts to a filter.
	Checked func(filter []byte, rejected bool)
	// Hint, from Warm, speeds up the lookups of one key.
	Hint table.Hint
	// Steps adds up the calls of Work.
	Steps int

	latestReached int64  // the latest deadline that reached has been true of
	parent        *Txn   // of a view that In made
	unwritten     []byte // the key of WillWrite, while owesFence is set
	owesFence     bool
}

// Work counts steps, at the prices of the rules, for what takes longer than its arguments show.
// The count can end a transaction, so it must be the same on every node. Lookups,
// which a node may make for its own statistics, therefore count nothing.
func (t *Txn) Work(steps int) { cmp.Or(t.parent, t).Steps += steps }

// Open points the Txn at one of a store's databases.
func (t *Txn) Open(s *Store, db int) {
	t.store, t.latestReached, t.Hint, t.owesFence = s, 0, table.Hint{}, false
	t.Select(db)
}

// Select moves to another database.
func (t *Txn) Select(db int) { t.db, t.index = &t.store.dbs[db], db }

// Index returns the selected database's number.
func (t *Txn) Index() int { return t.index }

// Store returns the store that the Txn is open on.
func (t *Txn) Store() *Store { return t.store }

// Rules are those by which the store is changed.
func (t *Txn) Rules() rules.Version { return t.store.rules }

// In returns a view of another database.
func (t *Txn) In(db int) *Txn {
	other := *t
	other.parent = cmp.Or(t.parent, t)
	other.Select(db)
	return &other
}

// reached reports whether a deadline has come, where a reply depends on it. 0 is never.
func (t *Txn) reached(deadline int64) bool {
	if deadline == 0 || deadline > t.Now {
		return false
	}
	t.latestReached = max(t.latestReached, deadline)
	return true
}

// Early reports whether a deadline was reached by this node's clock, but not yet by the log's.
// What the Txn read must then not be shown: on a node with a slower clock the key would be back.
func (t *Txn) Early() bool { return t.latestReached != 0 && t.latestReached > t.store.Now() }

// NextToken returns a number above all before it, across restarts and restores.
func (t *Txn) NextToken() uint64 {
	s := t.store
	s.lastToken = max(s.lastToken+1, uint64(s.micros))
	return s.lastToken
}

func (t *Txn) find(space Space, key []byte, it *Item, use bool) bool {
	if !t.db.tables[space].GetNear(t.Hint, key, it, use) {
		if use {
			t.store.evictor.Missed(t.index, t.db.tables[space], key)
		}
		return false
	}
	deleted := it.Label != nil && t.db.applyMarks(space, it) == tags.Delete
	switch {
	case !deleted && !t.reached(it.Deadline):
		return true
	case !t.Writable:
	case deleted:
		t.store.settle(t.index, space, key)
	default:
		t.store.expire(t.index, space, key)
	}
	*it = (Item{})
	return false
}

// visible is find's judgement of an item that has been read in another way. It drops nothing.
func (t *Txn) visible(space Space, it *Item) bool {
	return t.db.applyMarks(space, it) != tags.Delete && !t.reached(it.Deadline)
}

func (t *Txn) has(space Space, key []byte) bool { return t.find(space, key, new(Item), false) }

// Hash identifies a key, on any node.
func (t *Txn) Hash(key []byte) uint64 { return t.db.tables[valueSpace].Hash(key) }

// Warm prepares for lookups of these keys, and gives each a hint that is good until
// the Txn is next opened.
func (t *Txn) Warm(keys [][]byte, hints *[table.WarmBatch]table.Hint) {
	t.db.tables[valueSpace].Warm(keys, hints)
}

// Get returns what key holds.
func (t *Txn) Get(key []byte) (it Item, ok bool) {
	ok = t.find(valueSpace, key, &it, false)
	return it, ok
}

// Read is Get for a client that wants the content, which makes it worth keeping.
func (t *Txn) Read(key []byte) (it Item, ok bool) {
	ok = t.ReadInto(key, &it)
	return it, ok
}

// ReadInto is Read into a zero Item, for GET, where copying one would show.
func (t *Txn) ReadInto(key []byte, it *Item) bool { return t.find(valueSpace, key, it, t.Local) }

// Lasts reports whether the bytes of key's string stay as they are, whatever
// becomes of the key.
func (t *Txn) Lasts(key []byte) bool { return t.db.tables[valueSpace].Lasts(key) }

// Put replaces what key holds, for a plain write. The event names the change; with none, the caller
// reports it through Announce.
func (t *Txn) Put(key []byte, it *Item, event string) {
	it.Flags = t.flagsFor(it, false)
	t.Loads().finishPlain(key)
	t.fence(key)
	t.put(key, it, event)
}

// PutAsIs is Put for an item that stays a copy if it is one, as when it changes its key.
// It gets these tags in place of its label, which is good only under its old key.
func (t *Txn) PutAsIs(key []byte, it *Item, tagNames [][]byte, event string) {
	t.Loads().finishPlain(key)
	t.fence(key)
	it.Label = t.Tags().label(tagNames)
	t.put(key, it, event)
}

func (t *Txn) put(key []byte, it *Item, event string) {
	s, tab := t.store, t.db.tables[valueSpace]
	it.Preference = t.db.preferences.MostSpecific(key)
	s.Checksum.addItem(it) // first, since its value and label may be the key's own, which the put moves
	was, deadline := tab.PutNear(t.Hint, key, it)
	t.Claims().forget(key)
	switch {
	case was == object.None && s.nearLimit():
		s.evictor.Admit(t.index, tab, key, s.Settings.Evict.evicts(), s.Settings.MaxMemory)
	case was != object.None && t.reached(deadline):
		s.Counts.Expired++
		s.losses.add(s.Now(), t.index, tab.Hash(key), Expired)
		s.changed(t.index, key, object.None, ExpiredEvent)
	}
	if it.Kind == object.Filter {
		t.db.tables[filterNameSpace].Put(key, &Item{Kind: object.String})
	} else if was == object.Filter {
		t.db.retire(key)
	}
	s.changed(t.index, key, it.Kind, event)
}

// Edited ends an Edit that changed something.
func (t *Txn) Edited(key []byte, event string) {
	v := t.db.tables[valueSpace].Edited(t.Hint, key)
	t.store.Checksum.noteObject(v)
	t.store.changed(t.index, key, v.Kind(), event)
	t.fence(key)
}

// Extend pads the string under key, or a new one, with zeros to at least size
// bytes, and returns it to be changed in place.
func (t *Txn) Extend(key []byte, size int, event string) []byte {
	t.store.settle(t.index, valueSpace, key)
	it, held := t.Get(key)
	if !held {
		it.Kind = object.String
		t.put(key, &it, "")
	}
	if flags := t.flagsFor(&it, false); flags != it.Flags {
		t.db.tables[valueSpace].Amend(key, it.Deadline, flags)
	}
	t.fence(key)
	t.store.changed(t.index, key, object.String, event)
	return t.db.tables[valueSpace].Extend(key, size)
}

// WillChange must come between Extend and each change to the bytes that it returned, so
// that a snapshot can keep what they were.
func (t *Txn) WillChange(key []byte, from, to int) {
	t.db.tables[valueSpace].WillChange(key, from, to)
}

// Delete removes key, its marker and its rebuild, and reports whether it held a
// value. It fences the key either way.
func (t *Txn) Delete(key []byte, event string) bool {
	held := t.has(valueSpace, key)
	t.store.drop(t.index, valueSpace, key, event)
	t.Filters().DropBuild(key)
	t.fenceAndNotify(key)
	return held
}

// SetDeadline moves the time at which a held key is dropped; 0 is never.
func (t *Txn) SetDeadline(key []byte, deadline int64, event string) {
	t.store.settle(t.index, valueSpace, key)
	var it Item
	t.db.tables[valueSpace].GetNear(t.Hint, key, &it, false)
	isCopy := it.IsCopy()
	it.Deadline = deadline
	t.db.tables[valueSpace].Amend(key, deadline, t.flagsFor(&it, isCopy))
	t.store.Checksum.addNumber(uint64(deadline))
	t.owesFence = false // the value stays, so its loads go on
	t.Announce(key, object.None, event)
}

// Announce reports an event on key, to WATCH and to whoever listens. A kind of
// None marks an event that any kind of key can have.
func (t *Txn) Announce(key []byte, kind object.Kind, event string) {
	t.store.changed(t.index, key, kind, event)
}

// Len counts the keys, with any that have expired or lost a large tag and are not yet swept.
func (t *Txn) Len() int { return t.db.tables[valueSpace].Len() }

// Entry finds key's size and count of reads.
func (t *Txn) Entry(key []byte) (table.Entry, bool) {
	if !t.has(valueSpace, key) {
		return table.Entry{}, false
	}
	return t.db.tables[valueSpace].Entry(key)
}

// Scan visits the keys among the next count entries from cursor on, and returns
// the cursor to go on from, or 0 at the end. A key that is held throughout a
// series of scans is visited once, whichever nodes answer them.
func (t *Txn) Scan(cursor uint64, count int, visit func(key []byte, it *Item)) uint64 {
	var last uint64
	var it Item
	for hash, e := range t.db.tables[valueSpace].From(cursor) {
		count--
		if count < 0 && hash != last {
			return hash
		}
		t.Work(rules.EntrySteps)
		last, it = hash, e.Item()
		if t.visible(valueSpace, &it) {
			visit(e.Key(), &it)
		}
	}
	return 0
}

// Shuffled yields the keys, starting at a random one.
func (t *Txn) Shuffled() iter.Seq2[[]byte, Item] {
	return t.live(t.db.tables[valueSpace].Around(t.Rand.Uint64()))
}

// all yields the content of one space.
func (t *Txn) all(space Space) iter.Seq2[[]byte, Item] { return t.live(t.db.tables[space].Around(0)) }

func (t *Txn) live(entries iter.Seq[table.Entry]) iter.Seq2[[]byte, Item] {
	return func(yield func([]byte, Item) bool) {
		for e := range entries {
			t.Work(rules.EntrySteps)
			if it := e.Item(); t.visible(valueSpace, &it) && !yield(e.Key(), it) {
				return
			}
		}
	}
}

// keySpaces hold a database's keys, and what describes them.
var keySpaces = []Space{valueSpace, markerSpace, filterNameSpace, tagSpace, tagMarkSpace}

// Flush empties the database, but for its guards.
func (t *Txn) Flush() {
	t.beforeReplacing(t)
	t.store.losses.addAll(t.store.Now(), t.index, t.db.tables[valueSpace])
	t.clear(keySpaces...)
	t.db.linkTags()
}

// Swap exchanges the keys of two databases. Guards stay where they are.
func (t *Txn) Swap(other *Txn) {
	if t.db == other.db {
		return
	}
	t.beforeReplacing(other)
	other.beforeReplacing(t)
	for _, space := range keySpaces {
		t.db.tables[space], other.db.tables[space] = other.db.tables[space], t.db.tables[space]
	}
	t.db.tags, other.db.tags = other.db.tags, t.db.tags
	t.Work(rules.EntrySteps * t.db.swapPreferences(other.db))
}

// beforeReplacing comes before the database's keys are replaced by those of other, or flushed.
// It retires the filters, fails the watches of either's keys, and ends all loads and rebuilds.
func (t *Txn) beforeReplacing(other *Txn) {
	for name := range t.all(filterNameSpace) {
		t.db.rememberRetired(name)
	}
	var changed [][]byte
	for key := range t.all(watchSpace) {
		if t.stores(key) || other.stores(key) {
			changed = append(changed, bytes.Clone(key))
		}
	}
	for _, key := range changed {
		t.db.tables[watchSpace].Delete(key)
	}
	t.Claims().clear()
	t.Feeds().forgetPositions()
	t.clear(loadSpace, buildSpace)
	t.notify(nil, FlushEvent)
}

// stores reports whether key has a value, even one that has expired.
func (t *Txn) stores(key []byte) bool { return t.db.tables[valueSpace].Get(key, new(Item), false) }

// ForgetWork drops the locks, rebuilds, watches and feeds' positions of a database that came from
// a backup: their owners dealt with another server.
func (t *Txn) ForgetWork() {
	t.Feeds().forgetPositions()
	t.Claims().clear()
	t.clear(loadSpace, nestSpace, buildSpace, watchSpace)
}

func (t *Txn) clear(all ...Space) {
	for _, space := range all {
		t.db.tables[space].Release()
		t.db.tables[space] = table.New(t.store.seed, &t.store.tables)
	}
}
