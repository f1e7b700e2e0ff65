package bloomstore

import (
	"iter"
	"math/bits"
	"slices"
	"weak"

	"github.com/bits-and-blooms/bloom/v3"
	"github.com/zeebo/xxh3"
)

// maxHashes covers the last layer of a filter with the least error rate.
const maxHashes = 64

// locate fills locations with the positions of item, which each layer reduces
// to its own length. The library would hash the item again for every layer, or
// allocate. Stored filters depend on these values, so they must never change.
func locate(item []byte, locations []uint64) {
	hash := xxh3.Hash128(item)
	for i := range locations {
		// Plain double hashing repeats patterns in a small layer, which puts
		// a floor under its error rate. Folding a product breaks them up.
		hash.Lo += 0x9e3779b97f4a7c15
		high, low := bits.Mul64(hash.Lo, hash.Lo^hash.Hi)
		locations[i] = high ^ low
	}
}

// A layer is a Bloom filter of a fixed capacity.
type layer struct {
	shape
	bloom *bloom.BloomFilter
	// shared means that a clone may hold the same bits, so they must be copied
	// before a change. A full layer changes only while a dump is loaded into it.
	shared bool

	watcher weak.Pointer[frozen] // of a snapshot that has to hear of changes
	frozen  *frozen              // in that snapshot's own copy of the layer
}

func newLayer(s shape) layer {
	return layer{shape: s, bloom: bloom.FromWithM(make([]uint64, s.words), uint(s.words)*64, uint(s.hashes))}
}

func (l *layer) has(locations []uint64) bool { return l.bloom.TestLocations(locations[:l.hashes]) }

// own comes before a change to the bits.
func (l *layer) own() {
	if l.shared {
		l.bloom, l.shared = l.bloom.Copy(), false
		l.watcher = weak.Pointer[frozen]{}
	}
}

// edit returns some of the words, to be changed at will.
func (l *layer) edit(s span) []uint64 {
	l.own()
	if snapshot := l.watcher.Value(); snapshot != nil {
		snapshot.release(s)
	}
	return l.bloom.BitSet().Words()[s.from:s.to]
}

// chunks yields the words, chunkWords at a time.
func (l *layer) chunks() iter.Seq[[]uint64] {
	if l.frozen != nil {
		return l.frozen.all
	}
	return slices.Chunk(l.bloom.BitSet().Words(), chunkWords)
}

func (l *layer) add(locations []uint64) {
	l.own()
	set, length := l.bloom.BitSet(), l.bloom.Cap()
	snapshot := l.watcher.Value()
	for _, location := range locations[:l.hashes] {
		bit := location % uint64(length)
		if snapshot != nil {
			snapshot.set(bit)
		} else {
			set.Set(uint(bit))
		}
	}
}
