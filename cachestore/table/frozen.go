package table

import (
	"sync"
	"unsafe"

	"github.com/corral-cache/corral/cachestore/object"
)

const (
	// minFrozen is the length from which a string is too long to be copied for one change.
	minFrozen = 1 << 20
	keptBlock = 512
	// frozenStep is how many bytes Encode reads while it holds the writer up.
	frozenStep = 64 * keptBlock
)

// A frozen is a long string as a Walk found it, while the writer goes on changing it in place.
// Before that, the writer keeps each block which Encode has yet to read. So the two never
// touch the same bytes at once, and the memory grows with the changes alone.
type frozen struct {
	mu   sync.Mutex
	live []byte
	read int // how far Encode has come
	kept map[int][keptBlock]byte
}

// freeze returns the present state of a record's string, which the box may go on owning.
func (w *Walk) freeze(rec record, b *box) *frozen {
	f := &frozen{live: Entry{w.t, rec}.Item().Value, kept: map[int][keptBlock]byte{}}
	if w.frozen == nil {
		w.frozen = map[*byte]*frozen{}
	}
	w.frozen[unsafe.SliceData(b.bytes)] = f
	return f
}

// thaw forgets the strings of a batch that has been read.
func (w *Walk) thaw(read *Batch) {
	for _, b := range read.boxes {
		if _, isFrozen := b.object.(*frozen); isFrozen {
			delete(w.frozen, unsafe.SliceData(b.bytes))
		}
	}
}

// WillChange must come between Extend and each change to the bytes that it returned.
func (t *Table) WillChange(key []byte, from, to int) {
	if t.walk == nil || len(t.walk.frozen) == 0 {
		return
	}
	rec := t.lookup(key)
	if rec.flags()&boxed == 0 {
		return
	}
	if f := t.walk.frozen[unsafe.SliceData(t.boxes.at(rec.box()).bytes)]; f != nil {
		f.keep(from, to)
	}
}

func (f *frozen) keep(from, to int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for at := max(from-from%keptBlock, f.read); at < min(to, len(f.live)); at += keptBlock {
		if _, isKept := f.kept[at]; !isKept {
			var block [keptBlock]byte
			copy(block[:], f.live[at:])
			f.kept[at] = block
		}
	}
}

// Encode writes what [object.Encoder.Bytes] would have. It can do so once.
func (f *frozen) Encode(e *object.Encoder) {
	e.Len(len(f.live))
	step := make([]byte, 0, frozenStep)
	for f.read < len(f.live) {
		e.Raw(f.appendNext(step))
	}
}

func (f *frozen) appendNext(out []byte) []byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	for end := min(f.read+frozenStep, len(f.live)); f.read < end; f.read += keptBlock {
		size := min(keptBlock, end-f.read)
		if block, isKept := f.kept[f.read]; isKept {
			out = append(out, block[:size]...)
			delete(f.kept, f.read)
		} else {
			out = append(out, f.live[f.read:][:size]...)
		}
	}
	return out
}

// The rest of [object.Value].

func (f *frozen) Kind() object.Kind   { return object.String }
func (f *frozen) Size() int64         { return int64(len(f.live)) }
func (f *frozen) Clone() object.Value { return f }
