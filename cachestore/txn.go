package cachestore

import (
	"bytes"
	"cmp"
	"iter"
	"math/rand/v2"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/table"
)

// A Txn is one client's view of a Store at one moment. Expired keys are not in it.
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

	horizon int64
	parent  *Txn // of a view that In made
}

// Work counts steps, at the prices of the rules, for what takes longer than its arguments show.
// The count can end a transaction, so it must be the same on every node. Lookups,
// which a node may make for its own statistics, therefore count nothing.
func (t *Txn) Work(steps int) { cmp.Or(t.parent, t).Steps += steps }

// Open points the Txn at one of a store's databases.
func (t *Txn) Open(s *Store, db int) {
	t.store, t.horizon, t.Hint = s, 0, table.Hint{}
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

// passed judges a deadline on which a reply depends.
func (t *Txn) passed(deadline int64) bool {
	if deadline == 0 || deadline > t.Now {
		return false
	}
	t.horizon = max(t.horizon, deadline)
	return true
}

// Early reports whether the Txn has taken for passed a deadline that the log has
// not reached. What it read must not be shown: on a node with a slower clock the
// key would be back.
func (t *Txn) Early() bool { return t.horizon != 0 && t.horizon > t.store.Now() }

// NextToken returns a number above all before it, across restarts and restores.
func (t *Txn) NextToken() uint64 {
	s := t.store
	s.lastToken = max(s.lastToken+1, uint64(s.micros))
	return s.lastToken
}

func (t *Txn) find(space Space, key []byte, it *Item, use bool) bool {
	if !t.db.tables[space].GetNear(t.Hint, key, it, use) {
		if use {
			t.store.missed(t.index, key)
		}
		return false
	}
	if !t.passed(it.Deadline) {
		return true
	}
	if *it = (Item{}); t.Writable {
		t.store.expire(t.index, space, key)
	}
	return false
}

func (t *Txn) has(space Space, key []byte) bool { return t.find(space, key, new(Item), false) }

// Warm prepares for lookups of these keys, and gives each a hint that is good until
// the Txn is next opened.
func (t *Txn) Warm(keys [][]byte, hints *[table.WarmBatch]table.Hint) {
	t.db.tables[values].Warm(keys, hints)
}

// Get returns what key holds.
func (t *Txn) Get(key []byte) (it Item, ok bool) {
	ok = t.find(values, key, &it, false)
	return it, ok
}

// Read is Get for a client that wants the content, which makes it worth keeping.
func (t *Txn) Read(key []byte) (it Item, ok bool) {
	ok = t.ReadInto(key, &it)
	return it, ok
}

// ReadInto is Read into a zero Item, for GET, where copying one would show.
func (t *Txn) ReadInto(key []byte, it *Item) bool { return t.find(values, key, it, t.Local) }

// Lasts reports whether the bytes of key's string stay as they are, whatever
// becomes of the key.
func (t *Txn) Lasts(key []byte) bool { return t.db.tables[values].Lasts(key) }

// Put replaces what key holds, for a plain write. The event names the change; with none, the caller
// reports it through Announce.
func (t *Txn) Put(key []byte, it *Item, event string) {
	it.Flags = t.flagsFor(it, false)
	t.PutAsIs(key, it, event)
}

// PutAsIs is Put for an item that stays a copy if it is one, as when it changes its key.
func (t *Txn) PutAsIs(key []byte, it *Item, event string) {
	t.endPlainLoads(key)
	t.void(key)
	t.put(key, it, event)
}

func (t *Txn) put(key []byte, it *Item, event string) {
	s, tab := t.store, t.db.tables[values]
	it.Preference = t.db.preferences.of(key)
	was, deadline := tab.PutNear(t.Hint, key, it)
	switch {
	case was == object.None:
		s.admit(t.index, key)
	case t.passed(deadline):
		s.Counts.Expired++
		s.lose(t.index, key, "expired")
		s.changed(t.index, key, object.None, "expired")
	}
	if it.Kind == object.Filter {
		t.db.tables[filterNames].Put(key, &Item{Kind: object.String})
	} else if was == object.Filter {
		s.retire(t.index, key)
	}
	s.Checksum.addItem(it)
	s.changed(t.index, key, it.Kind, event)
}

// Edit is Read for a caller that may change the Object, and will then call Edited.
func (t *Txn) Edit(key []byte) (it Item, ok bool) {
	t.db.tables[values].Edit(key)
	ok = t.ReadInto(key, &it)
	return it, ok
}

// Edited ends an Edit that changed something.
func (t *Txn) Edited(key []byte, event string) {
	v := t.db.tables[values].Edited(t.Hint, key)
	t.store.Checksum.noteObject(v)
	t.store.changed(t.index, key, v.Kind(), event)
	t.void(key)
}

// Extend pads the string under key, or a new one, with zeros to at least size
// bytes, and returns it to be changed in place.
func (t *Txn) Extend(key []byte, size int, event string) []byte {
	it, held := t.Get(key)
	if !held {
		it.Kind = object.String
		t.put(key, &it, "")
	}
	if flags := t.flagsFor(&it, false); flags != it.Flags {
		t.db.tables[values].Amend(key, it.Deadline, flags)
	}
	t.void(key)
	t.store.changed(t.index, key, object.String, event)
	return t.db.tables[values].Extend(key, size)
}

// Delete removes key, its marker and its rebuild, and reports whether it held a
// value. It voids the key's tokens either way.
func (t *Txn) Delete(key []byte, event string) bool {
	held := t.has(values, key)
	t.store.drop(t.index, values, key, event)
	t.DropBuild(key)
	t.Void(key)
	return held
}

// SetDeadline moves the time at which a held key is dropped; 0 is never.
func (t *Txn) SetDeadline(key []byte, deadline int64, event string) {
	var it Item
	t.db.tables[values].GetNear(t.Hint, key, &it, false)
	isCopy := it.IsCopy()
	it.Deadline = deadline
	t.db.tables[values].Amend(key, deadline, t.flagsFor(&it, isCopy))
	t.store.Checksum.addNumber(uint64(deadline))
	t.Announce(key, object.None, event)
}

// Announce reports an event on key, to WATCH and to whoever listens. A kind of
// None marks an event that can befall any key.
func (t *Txn) Announce(key []byte, kind object.Kind, event string) {
	t.store.changed(t.index, key, kind, event)
}

// Len counts the keys, with any that have expired and are not yet swept.
func (t *Txn) Len() int { return t.db.tables[values].Len() }

// Entry finds key's size and count of reads.
func (t *Txn) Entry(key []byte) (table.Entry, bool) {
	if !t.has(values, key) {
		return table.Entry{}, false
	}
	return t.db.tables[values].Entry(key)
}

// Scan visits the keys among the next count entries from cursor on, and returns
// the cursor to go on from, or 0 at the end. A key that is held throughout a
// series of scans is visited once, whichever nodes answer them.
func (t *Txn) Scan(cursor uint64, count int, visit func(key []byte, it *Item)) uint64 {
	var last uint64
	var it Item
	for hash, e := range t.db.tables[values].From(cursor) {
		if count--; count < 0 && hash != last {
			return hash
		}
		t.Work(rules.EntrySteps)
		if last, it = hash, e.Item(); !t.passed(it.Deadline) {
			visit(e.Key(), &it)
		}
	}
	return 0
}

// Shuffled yields the keys, starting at a random one.
func (t *Txn) Shuffled() iter.Seq2[[]byte, Item] {
	return t.live(t.db.tables[values].Around(t.Rand.Uint64()))
}

// all yields the content of one space.
func (t *Txn) all(space Space) iter.Seq2[[]byte, Item] { return t.live(t.db.tables[space].Around(0)) }

func (t *Txn) live(entries iter.Seq[table.Entry]) iter.Seq2[[]byte, Item] {
	return func(yield func([]byte, Item) bool) {
		for e := range entries {
			t.Work(rules.EntrySteps)
			if it := e.Item(); !t.passed(it.Deadline) && !yield(e.Key(), it) {
				return
			}
		}
	}
}

// Flush empties the database, but for its guards.
func (t *Txn) Flush() {
	t.orphan(t)
	t.store.loseAll(t.index)
	t.clear(values, markers, filterNames)
}

// Swap exchanges the keys of two databases. Guards stay where they are.
func (t *Txn) Swap(other *Txn) {
	if t.db == other.db {
		return
	}
	t.orphan(other)
	other.orphan(t)
	for _, space := range []Space{values, markers, filterNames} {
		t.db.tables[space], other.db.tables[space] = other.db.tables[space], t.db.tables[space]
	}
	t.Work(rules.EntrySteps * t.db.swapPreferences(other.db))
}

// orphan ends all that refers to the database's present keys, or to those that it
// is about to take from another.
func (t *Txn) orphan(other *Txn) {
	for name := range t.all(filterNames) {
		t.store.rememberRetired(t.index, name)
	}
	var changed [][]byte
	for key := range t.all(watches) {
		if t.stores(key) || other.stores(key) {
			changed = append(changed, bytes.Clone(key))
		}
	}
	for _, key := range changed {
		t.db.tables[watches].Delete(key)
	}
	t.clear(loads, builds)
	t.store.changes.add(t.index, nil, object.None, FlushEvent)
}

// stores reports whether key has a value, even one that has expired.
func (t *Txn) stores(key []byte) bool { return t.db.tables[values].Get(key, new(Item), false) }

func (t *Txn) clear(all ...Space) {
	for _, space := range all {
		t.db.tables[space].Release()
		t.db.tables[space] = table.New(t.store.seed, &t.store.tables)
	}
}
