package table

import "github.com/corral-cache/corral/cachestore/object"

// A box holds what a record cannot: an object, or a long string.
type box struct {
	bytes  []byte
	object object.Value
	size   int64 // as last counted
	// own is set while the bytes may be changed in place. Otherwise a Walk or a reply
	// may hold them too, and they are copied first.
	own bool
}

const boxOverhead = 64

func (b *box) measure() {
	if b.size = boxOverhead + allocated(len(b.bytes)); b.object != nil {
		b.size += b.object.Size()
	}
}

// allocated is about what Go sets aside for a long string: past 32 KiB, whole pages.
func allocated(length int) int64 {
	step := 4 << 10
	if length > 32<<10 {
		step = 8 << 10
	}
	return int64((length + step - 1) / step * step)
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
