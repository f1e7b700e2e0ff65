package table

import (
	"slices"

	"github.com/corral-cache/corral/cachestore/object"
)

// A Relocation moves the content of every box to newly allocated memory. Go's collector moves
// nothing, so after many deletes a few survivors hold on to each block of the heap. The
// allocator fills one such block after another with the copies, and the rest become free.
type Relocation struct {
	tables []*Table
	// left counts the boxes of the first table that have yet to move. They go from the last
	// down, since a delete only ever gives a box a lower number.
	left   uint32
	cursor int // in the object that is moving
}

const (
	relocationStep = 256 << 10 // bytes moved under one hold of the lock
	boxBytes       = 64
)

// Relocate begins a Relocation. It changes nothing that a reader or a snapshot can see.
func (g *Group) Relocate() *Relocation {
	r := &Relocation{tables: slices.Clone(g.tables)}
	r.beginTable()
	return r
}

func (r *Relocation) beginTable() {
	if len(r.tables) > 0 {
		r.left = r.tables[0].boxes.count
	}
}

// Step moves some boxes, and reports whether more follow. It counts as a change.
func (r *Relocation) Step() (more bool) {
	for moved := int64(0); len(r.tables) > 0 && moved < relocationStep; {
		t := r.tables[0]
		r.left = min(r.left, t.boxes.count)
		if r.left == 0 || t.released {
			r.tables = r.tables[1:]
			r.beginTable()
			continue
		}
		b := t.boxes.at(r.left - 1)
		moved += boxBytes + min(b.size, object.MaxShared)
		r.cursor = b.relocate(r.cursor)
		if r.cursor == 0 {
			r.left--
		}
	}
	return len(r.tables) > 0
}

func (b *box) relocate(cursor int) (next int) {
	if movable, ok := b.object.(object.Relocator); ok {
		b.object, next = movable.Relocate(cursor)
	} else if len(b.bytes) <= object.MaxShared {
		b.bytes = slices.Clone(b.bytes)
	}
	return next
}
