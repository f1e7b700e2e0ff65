package collection

import (
	"encoding/binary"
	"slices"
)

// A pack is a run of items, each with its length before and after it, so that
// it can be walked both ways. A length is one byte, or else the byte longItem
// on the outside and four bytes on the inside.
type pack []byte

const (
	longItem  = 255
	longFrame = 5
)

// framedSize returns the room that an item of n bytes takes in a pack.
func framedSize(n int) int {
	if n < longItem {
		return n + 2
	}
	return n + 2*longFrame
}

// next returns the item that starts at off, and where it ends.
func (p pack) next(off int) (item []byte, end int) {
	n, frame := int(p[off]), 1
	if n == longItem {
		n, frame = int(binary.LittleEndian.Uint32(p[off+1:])), longFrame
	}
	off += frame
	return p[off : off+n], off + n + frame
}

// previous returns the item that ends at off, and where it starts.
func (p pack) previous(off int) (item []byte, start int) {
	n, frame := int(p[off-1]), 1
	if n == longItem {
		n, frame = int(binary.LittleEndian.Uint32(p[off-longFrame:])), longFrame
	}
	off -= frame
	return p[off-n : off], off - n - frame
}

func (p pack) count() (n int) {
	for off := 0; off < len(p); n++ {
		_, off = p.next(off)
	}
	return n
}

// insert adds, at off, the item that is head followed by body.
func (p pack) insert(off int, head, body []byte) pack {
	n := len(head) + len(body)
	p = p.open(off, framedSize(n))
	room := p[off : off+framedSize(n)]
	frame := (len(room) - n) / 2
	room[0], room[len(room)-1] = byte(min(n, longItem)), byte(min(n, longItem))
	if frame == longFrame {
		binary.LittleEndian.PutUint32(room[1:], uint32(n))
		binary.LittleEndian.PutUint32(room[frame+n:], uint32(n))
	}
	copy(room[frame:], head)
	copy(room[frame+len(head):], body)
	return p
}

// open makes a gap of n bytes at off. Unlike append, it grows only to the
// allocator's next size, so that the heap follows what Size reports.
func (p pack) open(off, n int) pack {
	grown := p
	if len(p)+n > cap(p) {
		grown = append(slices.Grow(pack(nil), len(p)+n), p[:off]...)
	}
	grown = grown[:len(p)+n]
	copy(grown[off+n:], p[off:])
	return grown
}

// cut removes the bytes from start to end, and gives back room once much of it
// is idle.
func (p pack) cut(start, end int) pack {
	p = append(p[:start], p[end:]...)
	if cap(p) > len(p)+len(p)/2+32 {
		return append(pack(nil), p...)
	}
	return p
}

// sameItem compares the last bytes first, since names tend to share a prefix and
// that saves a call.
func sameItem(a, b []byte) bool {
	return len(a) == len(b) && (len(a) == 0 || a[len(a)-1] == b[len(b)-1] && string(a) == string(b))
}
