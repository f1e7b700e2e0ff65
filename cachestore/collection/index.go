package collection

import (
	"math/bits"
	"slices"
)

// An index finds positions in a table by hash. It uses linear hashing: pages
// are split and joined one at a time, in a fixed order, so that no change
// rehashes more than a few hundred slots.
type index struct{ pages []page }

// A page is a small open-addressed hash table. The low bits of a hash choose
// the page, and the high bits the slot.
type page struct {
	chunk[slot]
	used int32
}

// A slot is empty while its ref, a position plus one, is zero.
type slot struct{ hash, ref uint32 }

// The mean number of slots in use per page stays between these.
const (
	minPageLoad = 192
	maxPageLoad = 256
)

func newIndex() index { return index{[]page{newPage(0)}} }

func (x *index) clone() index {
	for i := range x.pages {
		x.pages[i].shared = true
	}
	return index{slices.Clone(x.pages)}
}

func (x *index) page(hash uint32) *page { return &x.pages[x.pageNumber(hash)] }

func (x *index) pageNumber(hash uint32) uint32 {
	mask := uint32(1)<<bits.Len(uint(len(x.pages))) - 1
	if int(hash&mask) >= len(x.pages) {
		mask >>= 1
	}
	return hash & mask
}

// balance splits or joins one page, if total slots in use call for it.
func (x *index) balance(total int) {
	switch n := len(x.pages); {
	case total > n*maxPageLoad:
		old := x.pages[parent(n)]
		x.pages[parent(n)] = newPage(old.used / 2)
		x.pages = append(x.pages, newPage(old.used/2))
		x.addAll(old)
	case total < (n-1)*minPageLoad:
		last, other := x.pages[n-1], x.pages[parent(n-1)]
		x.pages = shrink(x.pages)
		x.pages[parent(n-1)] = newPage(last.used + other.used)
		x.addAll(last)
		x.addAll(other)
	}
}

// parent returns the page that page n was split from.
func parent(n int) int { return n &^ (1 << (bits.Len(uint(n)) - 1)) }

func (x *index) addAll(from page) {
	for _, s := range from.items {
		if s.ref != 0 {
			x.add(s)
		}
	}
}

func (x *index) add(s slot) {
	p := x.page(s.hash)
	if int(p.used+1)*5 > len(p.items)*4 {
		old := *p
		*p = newPage(old.used + 1)
		x.addAll(old)
	}
	p.own()
	i := p.home(s.hash)
	for p.items[i].ref != 0 {
		i = p.after(i)
	}
	p.items[i] = s
	p.used++
}

// move points the slot s at another position.
func (x *index) move(s slot, ref uint32) {
	p := x.page(s.hash)
	p.own()
	p.items[p.find(s)].ref = ref
}

// remove empties the slot s, and pulls back those that had probed past it.
func (x *index) remove(s slot) {
	p := x.page(s.hash)
	p.own()
	hole := p.find(s)
	for i := p.after(hole); p.items[i].ref != 0; i = p.after(i) {
		if p.distance(p.home(p.items[i].hash), i) >= p.distance(hole, i) {
			p.items[hole], hole = p.items[i], i
		}
	}
	p.items[hole] = slot{}
	p.used--
}

// newPage returns a page that n slots fill a little over half.
func newPage(n int32) page {
	slots := slices.Grow([]slot(nil), int(n)*7/4+2)
	return page{chunk: chunk[slot]{items: slots[:cap(slots)]}}
}

func (p *page) home(hash uint32) int { return int(uint64(hash) * uint64(len(p.items)) >> 32) }

func (p *page) after(i int) int {
	i++
	if i == len(p.items) {
		return 0
	}
	return i
}

func (p *page) distance(from, to int) int {
	if to < from {
		to += len(p.items)
	}
	return to - from
}

// seek returns the first place from i on that is empty or has this hash.
func (p *page) seek(hash uint32, i int) int {
	for p.items[i].ref != 0 && p.items[i].hash != hash {
		i = p.after(i)
	}
	return i
}

// find returns the place of s, which must be in the page.
func (p *page) find(s slot) int {
	i := p.home(s.hash)
	for p.items[i] != s {
		i = p.after(i)
	}
	return i
}
