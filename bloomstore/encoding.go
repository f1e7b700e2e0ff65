package bloomstore

import (
	"encoding/binary"
	"slices"

	"github.com/corral-cache/corral/cachestore/object"
)

// chunkWords is how many words of a layer are converted at a time.
const chunkWords = 512

// Encode writes the filter, for DecodeFilter.
func (f *Filter) Encode(e *object.Encoder) {
	e.Float(f.spec.ErrorRate)
	e.Int(f.spec.Capacity)
	e.Int(f.spec.Expansion)
	e.Int(f.count)
	e.Len(int(f.reason))
	e.Len(len(f.layers))
	for i := range f.layers {
		f.layers[i].encode(e)
	}
}

func (l *layer) encode(e *object.Encoder) {
	e.Len(l.words)
	e.Len(l.hashes)
	chunk := make([]byte, 0, 8*min(l.words, chunkWords))
	for words := range l.chunks() {
		for _, word := range words {
			chunk = binary.LittleEndian.AppendUint64(chunk, word)
		}
		e.Raw(chunk)
		chunk = chunk[:0]
	}
}

// DecodeFilter reads a *Filter.
func DecodeFilter(d *object.Decoder) object.Value { return decodeFilter(d) }

func decodeFilter(d *object.Decoder) *Filter {
	f := &Filter{
		spec:   Spec{ErrorRate: d.Float(), Capacity: d.Int(), Expansion: d.Int()},
		count:  d.Int(),
		reason: Reason(d.Len(int(reasons) - 1)),
	}
	if err := f.spec.Validate(); err != nil {
		d.Failf("a filter's %w", err)
	}
	for n := d.Len(MaxLayers); n > 0 && d.Err() == nil; n-- {
		f.decodeLayer(d)
	}
	if len(f.layers) == 0 || f.count < f.capacity-f.last().capacity || f.count > f.capacity {
		d.Failf("a filter's count of %d does not fit its %d layers", f.count, len(f.layers))
	}
	return f
}

// decodeLayer allocates only once the stored dimensions agree with those that
// the spec implies, so a damaged number cannot exhaust memory.
func (f *Filter) decodeLayer(d *object.Decoder) {
	want := f.spec.shape(len(f.layers))
	if d.Uint() != uint64(want.words) || d.Uint() != uint64(want.hashes) || f.grow(MaxSize) != nil {
		d.Failf("layer %d of a filter has the wrong dimensions", len(f.layers))
		return
	}
	chunk := make([]byte, 8*min(want.words, chunkWords))
	for words := range slices.Chunk(f.last().bloom.BitSet().Words(), chunkWords) {
		d.Raw(chunk[:8*len(words)])
		if d.Err() != nil {
			return
		}
		for i := range words {
			words[i] = binary.LittleEndian.Uint64(chunk[8*i:])
		}
	}
}
