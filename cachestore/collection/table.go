package collection

import (
	"bytes"
	"hash/maphash"
	"slices"
	"unsafe"

	"github.com/corral-cache/corral/cachestore/rules"
)

// A table maps fields to values. Its entries lie in a dense array, in which a
// new one goes last and the last one fills any hole. Iteration, scans and random
// picks use only that array, so they are the same on every node, while the
// index hashes with a secret of its own that chosen fields cannot flood.
type table struct {
	chunks []chunk[entry]
	index  index
	seed   maphash.Seed
	count  int
	heap   int64 // what the entries point to
}

const chunkLen = 255 // with the allocator's header, this many entries fill 4 KiB

// An entry points to a field followed by its value. These bytes are never
// written again, so clones can share them.
type entry struct {
	data               *byte
	fieldLen, valueLen uint32
}

func newEntry(field, value []byte) entry {
	data := make([]byte, len(field)+len(value))
	copy(data[copy(data, field):], value)
	return entry{unsafe.SliceData(data), uint32(len(field)), uint32(len(value))}
}

func (e entry) split() (field, value []byte) {
	data := unsafe.Slice(e.data, e.fieldLen+e.valueLen)
	return data[:e.fieldLen], data[e.fieldLen:]
}

func (e entry) heapSize() int64 { return rules.BlockSize(int(e.fieldLen + e.valueLen)) }

// A chunk is the unit that a table shares with its clones.
type chunk[T any] struct {
	items  []T
	shared bool
}

// own makes the items safe to write.
func (c *chunk[T]) own() {
	if c.shared {
		c.items, c.shared = slices.Clone(c.items), false
	}
}

// shrink drops the last element of s, and gives back room once most is idle.
func shrink[T any](s []T) []T {
	s = slices.Delete(s, len(s)-1, len(s))
	if cap(s) > 4*len(s)+4 {
		return append([]T(nil), s...)
	}
	return s
}

func newTable() *table { return &table{index: newIndex(), seed: maphash.MakeSeed()} }

// size and clone accept the nil table of a compact collection.
func (t *table) size() int64 {
	if t == nil {
		return 0
	}
	return rules.IndexHeader + int64(t.count)*rules.IndexEntry + t.heap
}

func (t *table) clone() *table {
	if t == nil {
		return nil
	}
	for i := range t.chunks {
		t.chunks[i].shared = true
	}
	c := *t
	c.chunks, c.index = slices.Clone(t.chunks), t.index.clone()
	return &c
}

func (t *table) entry(pos int) *entry { return &t.chunks[pos/chunkLen].items[pos%chunkLen] }

func (t *table) at(pos int) (field, value []byte) { return t.entry(pos).split() }

func (t *table) put(pos int, e entry) {
	c := &t.chunks[pos/chunkLen]
	c.own()
	c.items[pos%chunkLen] = e
}

func (t *table) hash(field []byte) uint32 { return uint32(maphash.Bytes(t.seed, field)) }

// find returns the field's slot, whose ref is zero if the field is missing.
func (t *table) find(field []byte) (s slot, value []byte) {
	hash := t.hash(field)
	p := t.index.page(hash)
	for i := p.seek(hash, p.home(hash)); p.items[i].ref != 0; i = p.seek(hash, p.after(i)) {
		if held, value := t.at(int(p.items[i].ref - 1)); bytes.Equal(held, field) {
			return p.items[i], value
		}
	}
	return slot{hash: hash}, nil
}

func (t *table) get(field []byte) (value []byte, ok bool) {
	s, value := t.find(field)
	return value, s.ref != 0
}

// set returns the value that the field had, which stays readable.
func (t *table) set(field, value []byte) (old []byte, had bool) {
	s, old := t.find(field)
	if s.ref == 0 {
		t.push(s.hash, newEntry(field, value))
		return nil, false
	}
	if !bytes.Equal(old, value) {
		pos, e := int(s.ref-1), newEntry(field, value)
		t.heap += e.heapSize() - t.entry(pos).heapSize()
		t.put(pos, e)
	}
	return old, true
}

func (t *table) push(hash uint32, e entry) {
	t.pushEntry(e)
	t.index.add(slot{hash, uint32(t.count)})
	t.index.balance(t.count)
}

// pushEntry leaves the index to its caller.
func (t *table) pushEntry(e entry) {
	if t.count == len(t.chunks)*chunkLen {
		// Only the first chunk starts small.
		t.chunks = append(t.chunks, chunk[entry]{items: make([]entry, 0, min(t.count, chunkLen))})
	}
	c := &t.chunks[t.count/chunkLen]
	c.own()
	c.items = append(c.items, e)
	t.count++
	t.heap += e.heapSize()
}

// delete returns the value that the field had, which stays readable.
func (t *table) delete(field []byte) (old []byte, had bool) {
	s, old := t.find(field)
	if s.ref == 0 {
		return nil, false
	}
	pos := int(s.ref - 1)
	t.heap -= t.entry(pos).heapSize()
	t.index.remove(s)
	if last := t.pop(); pos < t.count {
		moved, _ := last.split()
		t.index.move(slot{t.hash(moved), uint32(t.count + 1)}, s.ref)
		t.put(pos, last)
	}
	t.index.balance(t.count)
	return old, true
}

// pop takes the last entry off the array. One empty chunk is kept, so that a
// count that wavers at a chunk's edge does not allocate each time.
func (t *table) pop() entry {
	t.count--
	last, k := *t.entry(t.count), t.count/chunkLen
	c := &t.chunks[k]
	c.own()
	if k == 0 {
		c.items = shrink(c.items)
	} else {
		c.items = slices.Delete(c.items, len(c.items)-1, len(c.items))
	}
	if k+1 < len(t.chunks) && len(c.items) < chunkLen/2 {
		t.chunks = shrink(t.chunks)
	}
	return last
}

func (t *table) all(yield func(field, value []byte) bool) {
	for i := range t.chunks {
		for _, e := range t.chunks[i].items {
			if !yield(e.split()) {
				return
			}
		}
	}
}

// scan visits count entries. A cursor is the number of positions still to be
// visited, from the top down. Entries only ever move down, so one that stays
// in the table cannot slip past the cursor.
func (t *table) scan(cursor uint64, count int, visit func(field, value []byte)) uint64 {
	left := t.count
	if cursor != 0 && cursor < uint64(left) {
		left = int(cursor)
	}
	next := max(left-count, 0)
	for pos := next; pos < left; pos++ {
		visit(t.at(pos))
	}
	return uint64(next)
}
