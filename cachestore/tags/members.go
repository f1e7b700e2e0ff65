package tags

import (
	"iter"

	"github.com/tidwall/btree"

	"github.com/corral-cache/corral/cachestore/table"
)

// A member says that a key carries a tag. It packs the tag's Ref, the key's hash, and the
// number of other keys that have both the hash and the tag, which is nearly always 0.
type member [memberSize]byte

const (
	memberSize = 10
	twinBits   = 8*(memberSize-refSize) - table.HashBits
	lowBits    = 16 - twinBits // of the hash, in the last two bytes
	highBits   = table.HashBits - lowBits
)

func newMember(ref Ref, hash uint64) (m member) {
	be.PutUint64(m[:], uint64(ref)<<highBits|hash>>lowBits)
	be.PutUint16(m[8:], uint16(hash<<twinBits))
	return m
}

func (m member) high() uint64 { return be.Uint64(m[:]) }
func (m member) low() uint16  { return be.Uint16(m[8:]) >> twinBits }
func (m member) ref() Ref     { return Ref(m.high() >> highBits) }
func (m member) hash() uint64 { return m.high()&(1<<highBits-1)<<lowBits | uint64(m.low()) }
func (m member) twins() byte  { return m[memberSize-1] & (1<<twinBits - 1) }

func (m member) less(other member) bool {
	return m.high() < other.high() || m.high() == other.high() && m.low() < other.low()
}

// members lists the keys of all tags in one tree, ordered by tag and then by hash. So a tag
// with one key costs no container of its own, and every node visits keys in the same order.
// The tree follows from the labels, and no snapshot holds it.
type members struct{ tree *btree.BTreeG[member] }

func newMembers() members {
	return members{btree.NewBTreeGOptions(member.less, btree.Options{NoLocks: true})}
}

func (ms members) add(ref Ref, hash uint64) {
	if twin, found := ms.tree.Set(newMember(ref, hash)); found {
		twin[memberSize-1]++
		ms.tree.Set(twin)
	}
}

func (ms members) remove(ref Ref, hash uint64) {
	if m, _ := ms.tree.Delete(newMember(ref, hash)); m.twins() > 0 {
		m[memberSize-1]--
		ms.tree.Set(m)
	}
}

// from yields the members of a tag, or of All, that are not below start.
func (ms members) from(ref Ref, start member) iter.Seq[member] {
	return func(yield func(member) bool) {
		ms.tree.Ascend(start, func(m member) bool { return (ref == All || m.ref() == ref) && yield(m) })
	}
}

// first returns the first member that from would yield. With skip, it passes over start itself.
func (ms members) first(ref Ref, start member, skip bool) (member, bool) {
	for m := range ms.from(ref, start) {
		if !skip || start.less(m) {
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
