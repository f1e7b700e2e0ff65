package tags

import (
	"iter"
	"math/bits"
	"slices"
	"sort"

	"github.com/tidwall/btree"

	"github.com/corral-cache/corral/cachestore/table"
)

// A member says that a key carries a tag. It packs the tag's Ref, the key's reversed hash, and
// the number of other keys that have both the hash and the tag, which is nearly always 0.
type member [memberSize]byte

const (
	memberSize = 10
	twinBits   = 8*(memberSize-refSize) - table.HashBits
	lowBits    = 16 - twinBits // of the hash, in the last two bytes
	highBits   = table.HashBits - lowBits
)

// reverse turns a hash round. If a tag's keys were removed in the order of their hashes, the
// rest would crowd into one end of their table's index as that shrinks.
func reverse(hash uint64) uint64 { return bits.Reverse64(hash) >> (64 - table.HashBits) }

func newMember(ref Ref, hash uint64) (m member) {
	hash = reverse(hash)
	be.PutUint64(m[:], uint64(ref)<<highBits|hash>>lowBits)
	be.PutUint16(m[8:], uint16(hash<<twinBits))
	return m
}

func (m *member) high() uint64 { return be.Uint64(m[:]) }
func (m *member) low() uint16  { return be.Uint16(m[8:]) >> twinBits }
func (m *member) ref() Ref     { return Ref(m.high() >> highBits) }
func (m *member) hash() uint64 { return reverse(m.high()&(1<<highBits-1)<<lowBits | uint64(m.low())) }
func (m *member) twins() byte  { return m[memberSize-1] & (1<<twinBits - 1) }

func (m *member) less(other *member) bool {
	return m.high() < other.high() || m.high() == other.high() && m.low() < other.low()
}

// members lists the keys of all tags in one order: by tag, and then by hash. So a tag with one
// key costs no container of its own, and every node visits keys in the same order. The list
// follows from the labels, and no snapshot holds it.
//
// It is cut into blocks that have little spare room. A tree of single members would leave
// much of its arrays empty.
type members struct{ blocks *btree.Map[uint64, *block] }

// A block has the members whose high is from its start up to that of the next. The first starts at 0.
type block struct {
	start uint64
	list  []member
}

const (
	maxBlock  = 256
	minBlock  = 32 // but for the first
	blockRoom = 16 // what a block grows by
)

func newMembers() members {
	ms := members{new(btree.Map[uint64, *block])}
	ms.blocks.Set(0, new(block))
	return ms
}

// find returns the block and the place where m is, or would be.
func (ms members) find(m member) (b *block, i int) {
	high := m.high()
	b = ms.blockOf(high)
	i = sort.Search(len(b.list), func(i int) bool { return b.list[i].high() >= high })
	for i < len(b.list) && b.list[i].less(&m) {
		i++
	}
	return b, i
}

func (ms members) blockOf(high uint64) (b *block) {
	ms.blocks.Descend(high, func(_ uint64, found *block) bool {
		b = found
		return false
	})
	return b
}

// store gives a block a copy of list, and splits it if that is too long.
func (ms members) store(b *block, list []member) {
	if len(list) >= maxBlock && list[0].high() < list[len(list)/2].high() {
		upper := &block{start: list[len(list)/2].high()}
		half := slices.IndexFunc(list, func(m member) bool { return m.high() == upper.start })
		ms.blocks.Set(upper.start, upper)
		ms.store(upper, list[half:])
		list = list[:half]
	}
	b.list = append(make([]member, 0, len(list)+blockRoom), list...)
}

func (ms members) add(ref Ref, hash uint64) {
	m := newMember(ref, hash)
	b, i := ms.find(m)
	if i < len(b.list) && !m.less(&b.list[i]) {
		b.list[i][memberSize-1]++
		return
	}
	b.list = slices.Insert(b.list, i, m)
	if len(b.list) == cap(b.list) {
		ms.store(b, b.list)
	}
}

// remove takes out a member that is there, and reports whether its tag has others.
func (ms members) remove(ref Ref, hash uint64) (others bool) {
	b, i := ms.find(newMember(ref, hash))
	if m := &b.list[i]; m.twins() > 0 {
		m[memberSize-1]--
		return true
	}
	list := slices.Delete(b.list, i, i+1)
	b.list = list
	switch {
	case len(list) < minBlock && b.start != 0:
		ms.blocks.Delete(b.start)
		before := ms.blockOf(b.start)
		ms.store(before, slices.Concat(before.list, list))
	case cap(list)-len(list) > 3*blockRoom:
		ms.store(b, list)
	}
	return i < len(list) && list[i].ref() == ref || ms.has(ref)
}

// from yields the members of a tag, or of All, that are not below start.
func (ms members) from(ref Ref, start member) iter.Seq[member] {
	return func(yield func(member) bool) {
		first, skipped := ms.find(start)
		ms.blocks.Ascend(first.start, func(_ uint64, b *block) bool {
			for _, m := range b.list[skipped:] {
				if ref != All && m.ref() != ref || !yield(m) {
					return false
				}
			}
			skipped = 0
			return true
		})
	}
}

// first returns the first member that from would yield. With skip, it passes over start itself.
func (ms members) first(ref Ref, start member, skip bool) (member, bool) {
	for m := range ms.from(ref, start) {
		if !skip || start.less(&m) {
			return m, true
		}
	}
	return member{}, false
}

func (ms members) has(ref Ref) bool {
	_, found := ms.first(ref, firstOf(ref), false)
	return found
}

// firstOf returns the least member that a tag, or All, can have.
func firstOf(ref Ref) member { return newMember(ref%All, 0) }
