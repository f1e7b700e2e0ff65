package collection

import (
	"bytes"
	"slices"

	"github.com/corral-cache/corral/cachestore/object"
)

// This file builds tables and sequences from a snapshot. To add one element after another
// would miss the processor's cache for each, and split every page and node on the way.

// decodeTable reads a count, and that many fields. Nothing is sized by the count, which
// may be damaged.
func decodeTable(d *object.Decoder, readValue func() []byte) *table {
	t := newTable()
	var field []byte
	decodeEach(d, func() {
		field = d.Bytes(field)
		t.pushEntry(newEntry(field, readValue()))
	})
	if d.Err() == nil && !t.indexAll() {
		d.Failf(heldTwice)
	}
	return t
}

const heldTwice = "a collection holds a field or member twice"

// indexAll makes the index, a page at a time. It reports whether the fields are distinct.
func (t *table) indexAll() bool {
	t.index.pages = make([]page, t.count/maxPageLoad+1)
	for number, slots := range t.slotsByPage() {
		t.index.pages[number] = newPage(int32(len(slots)))
		for _, s := range slots {
			if t.repeats(s) {
				return false
			}
			t.index.add(s)
		}
	}
	return true
}

// slotsByPage returns a slot for each entry, grouped by the number of its page.
func (t *table) slotsByPage() [][]slot {
	hashes := make([]uint32, t.count)
	counts := make([]int, len(t.index.pages))
	for pos := range hashes {
		field, _ := t.at(pos)
		hashes[pos] = t.hash(field)
		counts[t.index.pageNumber(hashes[pos])]++
	}
	groups := make([][]slot, len(counts))
	room := make([]slot, t.count)
	for number, count := range counts {
		groups[number], room = room[:0], room[count:]
	}
	for pos, hash := range hashes {
		group := &groups[t.index.pageNumber(hash)]
		*group = append(*group, slot{hash, uint32(pos + 1)})
	}
	return groups
}

// repeats reports whether the index has the field of s already. Unlike find, it reads
// that field only if another has its hash.
func (t *table) repeats(s slot) bool {
	p := t.index.page(s.hash)
	if p.items[p.seek(s.hash, p.home(s.hash))].ref == 0 {
		return false
	}
	field, _ := t.at(int(s.ref - 1))
	_, held := t.get(field)
	return held
}

// A sequenceBuilder makes a sequence from its items in order: first the leaves, and then
// each level of branches. It leaves the same slack in a leaf as pushes do.
type sequenceBuilder struct {
	leaves []node
	bytes  int
	next   pack // the items of the next leaf
	count  int  // of those
}

// add appends the item that is head followed by body.
func (b *sequenceBuilder) add(head, body []byte) {
	size, limit := framedSize(len(head)+len(body)), maxWeight
	if size <= slack {
		limit -= slack
	}
	if b.count > 0 && len(b.next)+size > limit {
		b.leaves = append(b.leaves, b.takeLeaf())
	}
	b.next = slices.Grow(b.next, size).insert(len(b.next), head, body)
	b.count++
	b.bytes += size
}

func (b *sequenceBuilder) takeLeaf() node {
	taken := leaf(bytes.Clone(b.next), b.count)
	b.next, b.count = b.next[:0], 0
	return taken
}

func (b *sequenceBuilder) finish() sequence {
	if len(b.leaves) == 0 {
		return sequence{b.takeLeaf(), b.bytes}
	}
	b.leaves = append(b.leaves, b.takeLeaf())
	level := b.leaves
	for len(level) > 1 {
		var above []node
		for kids := range slices.Chunk(level, (maxWeight-slack)/kidWeight) {
			above = append(above, branch(kids))
		}
		level = above
	}
	return sequence{level[0], b.bytes}
}
