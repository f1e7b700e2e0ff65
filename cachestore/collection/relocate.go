package collection

import (
	"slices"

	"github.com/corral-cache/corral/cachestore/object"
)

// This file implements [object.Relocator]. A cursor is a position among the elements, and a
// part is chunkLen of them. An element that changes its position meanwhile may be missed.

// Relocate implements [object.Relocator].
func (h *Hash) Relocate(cursor int) (object.Value, int) {
	return &Hash{h.relocated(cursor)}, nextPart(cursor, h.Len())
}

// Relocate implements [object.Relocator].
func (s *Set) Relocate(cursor int) (object.Value, int) {
	return &Set{s.relocated(cursor)}, nextPart(cursor, s.Len())
}

// Relocate implements [object.Relocator].
func (l *List) Relocate(cursor int) (object.Value, int) {
	return &List{l.items.relocated(cursor)}, nextPart(cursor, l.Len())
}

// Relocate implements [object.Relocator].
func (z *SortedSet) Relocate(cursor int) (object.Value, int) {
	return &SortedSet{z.order.relocated(cursor), z.scores.relocated(cursor)}, nextPart(cursor, z.Len())
}

func nextPart(cursor, length int) int {
	if cursor+chunkLen >= length {
		return 0
	}
	return cursor + chunkLen
}

func (d *dictionary) relocated(cursor int) dictionary {
	moved := *d
	moved.pack = slices.Clone(d.pack)
	moved.shared = false
	moved.table = d.table.relocated(cursor)
	return moved
}

func (t *table) relocated(cursor int) *table {
	if t == nil || cursor >= t.count {
		return t
	}
	c := &t.chunks[cursor/chunkLen]
	c.items = slices.Clone(c.items)
	c.shared = false
	for i, e := range c.items {
		if e.heapSize() <= object.MaxShared {
			c.items[i] = newEntry(e.split())
		}
	}
	moved := *t
	return &moved
}

func (s *sequence) relocated(cursor int) sequence {
	for rank := cursor; rank < min(cursor+chunkLen, s.len()); {
		rank += s.root.relocate(rank)
	}
	return *s
}

// relocate moves the leaf that holds rank i, and returns how many items it has from there on.
func (n *node) relocate(i int) int {
	if !n.isLeaf() {
		n.own()
		k, within := n.locate(i)
		return n.kids[k].relocate(within)
	}
	if len(n.pack) <= object.MaxShared {
		n.pack = slices.Clone(n.pack)
		n.shared = false
	}
	return n.count - i
}
