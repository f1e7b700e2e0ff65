package table

import "github.com/corral-cache/corral/cachestore/object"

// A box holds what a record cannot: an object, or a long string.
type box struct {
	bytes  []byte
	object object.Value
	size   int64 // of either, as last counted
	// own is set while the bytes may be changed in place. Otherwise a Walk or a reply
	// may hold them too, and they are copied first.
	own bool
}

func (b *box) measure() {
	b.size = int64(len(b.bytes))
	if b.object != nil {
		b.size = b.object.Size()
	}
}

func (b *box) read(it *Item) { it.Value, it.Object = b.bytes, b.object }

// boxes numbers the boxes in use.
type boxes struct {
	all    []box
	unused []uint32
}

func (bs *boxes) add(b box) uint32 {
	b.measure()
	if last := len(bs.unused) - 1; last >= 0 {
		n := bs.unused[last]
		bs.all[n], bs.unused = b, bs.unused[:last]
		return n
	}
	bs.all = append(bs.all, b)
	return uint32(len(bs.all) - 1)
}

func (bs *boxes) remove(n uint32) {
	bs.all[n], bs.unused = box{}, append(bs.unused, n)
	if len(bs.unused) == len(bs.all) && len(bs.all) > 1024 {
		*bs = boxes{}
	}
}
