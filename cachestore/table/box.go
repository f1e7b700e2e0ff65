package table

import (
	"slices"

	"github.com/corral-cache/corral/cachestore/object"
)

// A box holds what a record cannot: an object, or a long string.
type box struct {
	bytes  []byte
	object object.Value
	size   int64 // of either, as last counted
	owner  ref   // the record that holds the box's number
	// shared is set once a Walk or a reply may hold the bytes too. From then on they must
	// not change.
	shared bool
	// edited is set while the string is being changed in place, as by APPEND. It is then not
	// lent to replies, since the next change would have to copy all of it.
	edited bool
}

// share may run beside readers, which all write the same thing.
//
//go:norace
func (b *box) share() {
	if !b.shared {
		b.shared = true
	}
}

// spare returns the box's bytes, unless somebody else may hold them. A Walk may have frozen
// a string that is being edited.
func (b *box) spare() []byte {
	if b.shared || b.edited {
		return nil
	}
	return b.bytes
}

// cloneInto copies value into spare memory if that fits it well, so that overwriting a long
// string leaves no garbage.
func cloneInto(spare, value []byte) []byte {
	const maxSlack = 8 << 10 // as much as the allocator rounds up, since it is not counted
	if cap(spare) < len(value) || cap(spare) > len(value)+min(len(value)/8, maxSlack) {
		return slices.Clone(value)
	}
	return append(spare[:0], value...)
}

func (b *box) measure() {
	b.size = int64(len(b.bytes))
	if b.object != nil {
		b.size = b.object.Size()
	}
}

func (b *box) read(it *Item) { it.Value, it.Object = b.bytes, b.object }

// boxes numbers the boxes in use. They are kept dense, in chunks, so that their memory
// follows their count and growing is never a pause.
type boxes struct {
	chunks [][]box
	count  uint32
}

const boxesPerChunk = 1024

func (bs *boxes) at(n uint32) *box { return &bs.chunks[n/boxesPerChunk][n%boxesPerChunk] }

func (bs *boxes) add(b box) uint32 {
	b.measure()
	k := int(bs.count / boxesPerChunk)
	if k == len(bs.chunks) {
		// Only the first chunk starts small.
		bs.chunks = append(bs.chunks, make([]box, 0, min(bs.count, boxesPerChunk)))
	}
	bs.chunks[k] = append(bs.chunks[k], b)
	bs.count++
	return bs.count - 1
}

// remove drops a box, and gives its number to the last one, whose record is in the arena.
func (bs *boxes) remove(n uint32, records *arena) {
	bs.count--
	last := bs.at(bs.count)
	if n != bs.count {
		*bs.at(n) = *last
		owner := records.at(last.owner)
		le.PutUint32(owner[owner.valueAt():], n)
	}
	*last = box{}
	k := int(bs.count / boxesPerChunk)
	bs.chunks[k] = bs.chunks[k][:bs.count%boxesPerChunk]
	// An empty chunk is kept for a while, so that a count that wavers does not allocate each time.
	if len(bs.chunks[k]) < boxesPerChunk/2 {
		bs.chunks = slices.Delete(bs.chunks, k+1, len(bs.chunks))
	}
}
