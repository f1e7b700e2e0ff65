package table

import (
	"iter"

	"github.com/corral-cache/corral/cachestore/object"
)

// A Walk reads the table as it was when the walk began, while it goes on being
// changed. Beginning flips the table's epoch, which leaves every record in the
// old one. Whoever first comes to such a record, the walk or a change, copies it
// out and moves it to the new epoch, where new records start too.
type Walk struct {
	t           *Table
	page, block int
	copied      Batch
	frozen      map[*byte]*frozen // by the bytes of their boxes, until they have been read
}

// A Batch holds copies of some of the table's entries.
type Batch struct {
	records []byte
	boxes   []box
	held    int // the bytes of its long strings, which it shares with the table
}

const (
	walkStep = 64 << 10 // bytes copied under one hold of the lock
	// A batch ends once it holds so many bytes of long strings. Until it has been read, each of
	// them that is overwritten takes memory twice.
	maxHeld = 1 << 20
)

// Walk begins a walk, which must be run to its end before the next begins.
// It counts as a change.
func (t *Table) Walk() *Walk {
	t.epoch ^= epoch
	t.walk = &Walk{t: t}
	return t.walk
}

// preserve comes before any change to rec.
func (t *Table) preserve(rec record) {
	if rec.flags()&epoch != t.epoch {
		t.walk.copy(rec)
	}
}

func (w *Walk) copy(rec record) {
	rec[flagsAt] ^= epoch
	w.copied.records = append(w.copied.records, rec[:rec.size()]...)
	if rec.flags()&boxed != 0 {
		b := w.t.boxes.at(rec.box())
		saved := *b
		switch {
		case b.object != nil:
			saved.object = object.Freeze(b.object)
		case b.edited && len(b.bytes) >= minFrozen:
			saved.object = w.freeze(rec, b)
		default:
			b.shared, b.edited = true, false
		}
		w.copied.boxes = append(w.copied.boxes, saved)
		w.copied.held += len(b.bytes)
	}
}

// Next replaces b's content with the next entries, and reports whether more
// follow. It counts as a change, but b can be read without a lock.
func (w *Walk) Next(b *Batch) (more bool) {
	a := &w.t.arena
	for blocks := 0; blocks < walkStep/blockSize && w.page < len(a.pages); blocks++ {
		if p := a.pages[w.page]; p != nil && !w.copyBlock(p) {
			break
		}
		w.block++
		if w.block == pageSize/blockSize {
			w.page, w.block = w.page+1, 0
		}
	}
	w.thaw(b)
	clear(b.boxes)
	*b, w.copied = w.copied, Batch{records: b.records[:0], boxes: b.boxes[:0]}
	if w.page < len(a.pages) || len(w.frozen) > 0 {
		return true
	}
	w.t.walk = nil
	if w.t.released {
		go a.release()
	}
	return false
}

// copyBlock reports whether the batch had room for the rest of the present block.
func (w *Walk) copyBlock(p *page) bool {
	for rec := range w.t.arena.block(p, w.block) {
		if w.copied.held >= maxHeld {
			return false
		}
		w.t.preserve(rec)
	}
	return true
}

// All yields the batch's keys and items. If a string has an Object, its Value may be changing,
// and the Object must be encoded in its place.
func (b *Batch) All() iter.Seq2[[]byte, *Item] {
	return func(yield func([]byte, *Item) bool) {
		var it Item
		boxes := b.boxes
		for rec := record(b.records); len(rec) > 0; rec = rec[rec.size():] {
			it = Item{}
			rec.read(&it)
			if rec.flags()&boxed != 0 {
				boxes[0].read(&it)
				boxes = boxes[1:]
			}
			it.splitLabel(rec.flags())
			if !yield(rec.key(), &it) {
				return
			}
		}
	}
}
