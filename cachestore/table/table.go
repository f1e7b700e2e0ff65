// Package table is a flat hash table from keys to items. The garbage collector
// has nothing to walk in it but objects and long strings, it grows without a
// pause, and it can be saved while it is being written.
//
// Any number of goroutines may read a Table at once; a change must exclude them.
package table

import (
	"bytes"
	"slices"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/corral-cache/corral/cachestore/object"
)

// A Table maps keys to items. It knows their deadlines but not the time, so an
// expired item is there until it is deleted.
type Table struct {
	index *index
	arena arena
	boxes boxes
	seed  uint64

	count      int
	expiring   int
	labelBytes int64
	usage      Usage
	group      *Group

	epoch    Flags
	walk     *Walk
	released bool

	retag  func(hash uint64, was, now []byte) // see OnRetag
	joined []byte                             // reused by joinLabel
}

// Usage is the bytes held in each tier. It depends on the items alone, so it is
// the same on every node.
type Usage [tiers]int64

// A Group is tables that are counted and compacted together.
type Group struct {
	Usage
	tables []*Table // those that have not been released
	holed  []*Table
	shrunk int        // the bytes of records that have gone since limitIdle last looked
	hints  sync.Mutex // guards those of all pages, while there is no writer
}

// New returns an empty table. Tables with the same seed and keys scan alike.
func New(seed uint64, group *Group) *Table {
	t := &Table{index: &noIndex, seed: seed, group: group}
	group.tables = append(group.tables, t)
	return t
}

// Release gives the table's memory back, as soon as no Walk needs it.
func (t *Table) Release() {
	for tier, n := range t.usage {
		t.group.Usage[tier] -= n
	}
	t.released = true
	t.group.tables = slices.DeleteFunc(t.group.tables, func(other *Table) bool { return other == t })
	if t.walk == nil && len(t.arena.pages) > 0 {
		go t.arena.release() // unmapping gigabytes would stall the readers
	}
}

// Len counts the items.
func (t *Table) Len() int { return t.count }

// Expiring counts the items that have a deadline.
func (t *Table) Expiring() int { return t.expiring }

// Usage returns the table's own bytes.
func (t *Table) Usage() *Usage { return &t.usage }

// OffHeap is the bytes of the records, of which Go's runtime knows nothing.
func (t *Table) OffHeap() (bytes int64) {
	for c := range t.arena.classes {
		bytes += int64(t.arena.classes[c].count * classSize(uint8(c)))
	}
	return bytes
}

// Hash returns the HashBits that place key.
func (t *Table) Hash(key []byte) uint64 { return xxh3.HashSeed(key, t.seed) >> (64 - HashBits) }

// find returns key's record, or nil, and the position of its slot.
func (t *Table) find(hash uint64, key []byte) (record, int) {
	s, tag := t.index.shard(hash), tagOf(hash)
	if s.count == 0 {
		return nil, 0
	}
	for i := s.seek(tag); s.matches(i, tag); i++ {
		if rec := t.arena.at(ref(s.slots[i] & refMask)); bytes.Equal(rec.key(), key) {
			return rec, i
		}
	}
	return nil, 0
}

func (t *Table) lookup(key []byte) record {
	if t.count == 0 {
		return nil
	}
	rec, _ := t.find(t.Hash(key), key)
	return rec
}

func (t *Table) read(rec record, it *Item) {
	rec.read(it)
	if rec.flags()&boxed != 0 {
		t.boxes.at(rec.box()).read(it)
	}
	it.splitLabel(rec.flags())
}

// Get fills in it, which must be zero, and reports whether key is there. With
// use, it also counts one read towards keeping the key.
func (t *Table) Get(key []byte, it *Item, use bool) bool { return t.GetNear(Hint{}, key, it, use) }

// GetNear is Get with a hint.
func (t *Table) GetNear(h Hint, key []byte, it *Item, use bool) bool {
	rec := t.hinted(h, key)
	if rec == nil {
		rec = t.lookup(key)
		if rec == nil {
			return false
		}
	}
	if use {
		Entry{t, rec}.AddReads(1)
	}
	t.read(rec, it)
	return true
}

// Lasts reports whether the Value under key, unlike others, is good for ever. Asking is
// what makes it so.
func (t *Table) Lasts(key []byte) bool {
	rec := t.lookup(key)
	if rec == nil || rec.flags()&boxed == 0 {
		return false
	}
	b := t.boxes.at(rec.box())
	if !b.edited {
		b.share()
	}
	return !b.edited
}

// Put stores a copy of it, whose Object it takes over, and returns the kind and
// the deadline of what it replaced.
func (t *Table) Put(key []byte, it *Item) (was object.Kind, deadline int64) {
	return t.PutNear(Hint{}, key, it)
}

// PutNear is Put with a hint.
func (t *Table) PutNear(h Hint, key []byte, it *Item) (was object.Kind, deadline int64) {
	if len(key) > MaxKey {
		panic("table: the key is too long")
	}
	value, flags := it.Value, it.Flags|t.epoch
	if it.Label != nil {
		value, flags = t.joinLabel(it), flags|Tagged
	}
	var long []byte
	var number [4]byte // of the box, which is known once the old one has gone
	if it.Object != nil || len(value) > maxInline {
		long, value, flags = value, number[:], flags|boxed
	}
	class := classFor(key, value, it, flags)

	at, from, old := h.at, h.at, t.hinted(h, key)
	if old == nil || old[classAt] != class {
		at, from, old = t.place(key, class)
	}
	if it.Label != nil || old != nil && old.flags()&Tagged != 0 {
		t.retag(t.Hash(key), t.label(old), it.Label)
	}
	var reads byte
	var spare []byte
	if old != nil {
		was, deadline, reads = old.kind(), old.deadline(), old[readsAt]
		spare = t.forget(old)
		if from != at {
			t.free(from)
		}
	}
	if flags&boxed != 0 {
		le.PutUint32(number[:], t.boxes.add(box{bytes: cloneInto(spare, long), object: it.Object, owner: at}))
	}
	rec := t.arena.at(at)
	rec.write(key, value, it, flags)
	rec[readsAt] = reads
	t.arena.watch(at, rec, t.tally(rec, 1))
	return was, deadline
}

// place points key's slot at a record of the class, and returns that, with where
// the key was and its record there, if it had one.
func (t *Table) place(key []byte, class uint8) (at, from ref, old record) {
	if t.index == &noIndex {
		t.index = new(index)
	}
	hash := t.Hash(key)
	s := t.index.shard(hash)
	old, i := t.find(hash, key)
	if old == nil {
		at = t.arena.alloc(class)
		s.insert(tagOf(hash) | uint64(at))
		return at, at, nil
	}
	from = ref(s.slots[i] & refMask)
	at = from
	if old[classAt] != class {
		at = t.arena.alloc(class)
		s.slots[i] = tagOf(hash) | uint64(at)
	}
	return at, from, old
}

func (t *Table) free(at ref) {
	if len(t.arena.holed) == 0 {
		t.group.holed = append(t.group.holed, t)
	}
	t.arena.free(at)
}

// Delete removes key, and returns the kind that it held.
func (t *Table) Delete(key []byte) object.Kind {
	if t.count == 0 {
		return object.None
	}
	return t.remove(key)
}

// remove is apart from Delete, so that the compiler inlines the case of an empty table.
func (t *Table) remove(key []byte) object.Kind {
	hash := t.Hash(key)
	rec, i := t.find(hash, key)
	if rec == nil {
		return object.None
	}
	s, was := t.index.shard(hash), rec.kind()
	if label := t.label(rec); label != nil {
		t.retag(hash, label, nil)
	}
	t.forget(rec)
	t.free(ref(s.slots[i] & refMask))
	s.remove(i)
	return was
}

// forget undoes all that a record added but for its slot and its space. It returns the
// memory of a long string, if that can be used again.
func (t *Table) forget(rec record) (spare []byte) {
	t.preserve(rec)
	t.tally(rec, -1)
	if rec.flags()&boxed != 0 {
		spare = t.boxes.at(rec.box()).spare()
		t.boxes.remove(rec.box(), &t.arena)
	}
	return spare
}

// tally adds a record to the table's sums, or takes it away, and returns its tier.
func (t *Table) tally(rec record, sign int) Tier {
	t.count += sign
	if rec.flags()&Tagged != 0 {
		t.labelBytes += int64(sign * len(t.label(rec)))
	}
	if rec.deadline() != 0 {
		t.expiring += sign
	}
	tier := rec.tier()
	t.account(tier, int64(sign)*Entry{t, rec}.Size())
	return tier
}

func (t *Table) account(tier Tier, size int64) {
	t.usage[tier] += size
	t.group.Usage[tier] += size
}

// Edit must come before a change to the Object under key, and Edited after it.
func (t *Table) Edit(key []byte) {
	if t.walk == nil {
		return
	}
	if rec := t.lookup(key); rec != nil {
		t.preserve(rec)
	}
}

// Edited measures the Object under key again, and returns it.
func (t *Table) Edited(h Hint, key []byte) object.Value {
	rec := t.hinted(h, key)
	if rec == nil {
		rec = t.lookup(key)
	}
	t.measure(rec)
	return t.boxes.at(rec.box()).object
}

// measure follows a change to the content of rec's box.
func (t *Table) measure(rec record) {
	was := Entry{t, rec}.Size()
	t.boxes.at(rec.box()).measure()
	t.account(rec.tier(), Entry{t, rec}.Size()-was)
}

// Amend sets the deadline and the flags of key, which must be there. The Timed flag must
// stay as it is. The key's Value may move, as in Put.
func (t *Table) Amend(key []byte, deadline int64, flags Flags) {
	hash := t.Hash(key)
	rec, i := t.find(hash, key)
	t.preserve(rec)
	t.tally(rec, -1)
	at := ref(t.index.shard(hash).slots[i] & refMask)
	rec[flagsAt] = byte(rec.flags()&^ItemFlags | flags)
	if !rec.folded() {
		le.PutUint64(rec, uint64(deadline))
	} else if deadline != rec.deadline() {
		at = t.unfold(key, rec, deadline)
		rec = t.arena.at(at)
	}
	t.arena.watch(at, rec, t.tally(rec, 1))
}

// unfold gives a folded record another deadline. It then needs room to say how long it is
// fresh, so it may move.
func (t *Table) unfold(key []byte, old record, deadline int64) ref {
	var it Item
	old.read(&it)
	it.Deadline, it.Preference = deadline, old.preference()
	at, from, _ := t.place(key, classFor(key, it.Value, &it, old.flags()))
	rec := t.arena.at(at)
	rec.write(key, it.Value, &it, old.flags())
	rec[readsAt] = old[readsAt]
	if from != at {
		t.free(from)
	}
	return at
}

// Extend pads the string under key with zeros to at least size bytes, and
// returns it to be changed in place.
func (t *Table) Extend(key []byte, size int) []byte {
	rec := t.lookup(key)
	t.preserve(rec)
	it := Entry{t, rec}.Item()
	start := 0 // of the string, in what is stored
	if it.Label != nil {
		start = labelLenSize + len(it.Label)
	}
	if rec.flags()&boxed != 0 {
		b := t.boxes.at(rec.box())
		if b.shared {
			b.bytes = slices.Clone(b.bytes)
		}
		b.shared, b.edited = false, true
		b.bytes = padded(b.bytes, start+size)
		t.measure(rec)
		return b.bytes[start:]
	}
	if size <= len(it.Value) {
		return it.Value
	}
	it.Preference = rec.preference()
	it.Value = padded(it.Value, min(size, maxInline+1))
	t.Put(key, &it)
	return t.Extend(key, size)
}

func padded(b []byte, size int) []byte { return append(b, make([]byte, max(size-len(b), 0))...) }

// Compact closes the gaps that changes have left, which moves records.
func (g *Group) Compact() {
	for _, t := range g.holed {
		if !t.released {
			g.shrunk += t.arena.compact(t.move)
		}
	}
	clear(g.holed)
	g.holed = g.holed[:0]
	g.limitIdle()
}

func (t *Table) move(from, to ref) {
	rec := t.arena.at(from)
	t.preserve(rec) // it may land where a Walk has already been
	hash := t.Hash(rec.key())
	_, i := t.find(hash, rec.key())
	copy(t.arena.at(to), rec[:rec.size()])
	t.index.shard(hash).slots[i] = tagOf(hash) | uint64(to)
	t.arena.watch(to, rec, rec.tier())
	if rec.flags()&boxed != 0 {
		t.boxes.at(rec.box()).owner = to
	}
}
