package table

import (
	"iter"
	"math"
	"math/bits"
)

// The index maps a key's hash to its record. The hash's top bits choose one of
// many shards, which grow one at a time, so that no growth is a pause. A slot
// packs the rest of the hash above the record's ref, and a shard keeps its slots
// in ascending order, each at or after its home. That order makes a probe one
// comparison a step, lets a shard grow without reading a record, and gives SCAN
// a cursor that means the same on every node.
type index [1 << shardBits]shard

// noIndex stands in for the index of every table that has never held a key, and is never
// written. A store has hundreds of those, and each collection would have to read their shards.
var noIndex index

type shard struct {
	slots []uint64 // ends with a group of vacant slots
	homes uint32   // how many of them are some hash's home
	count uint32
}

const (
	shardBits = 8
	tagBits   = 64 - refBits
	// HashBits is the width of a key's hash, and so of a scan's cursor.
	HashBits = shardBits + tagBits

	group   = 4
	refMask = 1<<refBits - 1
	vacant  = math.MaxUint64
)

func (x *index) shard(hash uint64) *shard { return &x[uint8(hash>>tagBits)] }

// tagOf gives the least slot that the hash can have.
func tagOf(hash uint64) uint64 { return hash << refBits }

func (s *shard) home(slot uint64) int { return int(slot >> refBits * uint64(s.homes) >> tagBits) }

// seek returns the position of the first slot, from tag's home on, that is not
// below tag. The shard must have slots.
func (s *shard) seek(tag uint64) int {
	// The slots below tag come first, so they can be counted a group at a time.
	// Stopping at the first that is not would mispredict a branch on most lookups.
	for i := s.home(tag); ; i += group {
		g := (*[group]uint64)(s.slots[i:])
		if n := below(g[0], tag) + below(g[1], tag) + below(g[2], tag) + below(g[3], tag); n < group {
			return i + int(n)
		}
	}
}

func below(a, b uint64) uint64 {
	_, borrow := bits.Sub64(a, b, 0)
	return borrow
}

func (s *shard) matches(i int, tag uint64) bool {
	return s.slots[i]&^refMask == tag && s.slots[i] != vacant
}

func (s *shard) insert(slot uint64) {
	if s.count >= s.homes-s.homes/5 {
		s.resize(max(s.count+s.count*4/5, 8))
	}
	i := s.seek(slot &^ refMask)
	for ; slot != vacant; i++ {
		slot, s.slots[i] = s.slots[i], slot
	}
	s.pad(i + group)
	s.count++
}

func (s *shard) remove(i int) {
	for ; s.slots[i+1] != vacant && s.home(s.slots[i+1]) <= i; i++ {
		s.slots[i] = s.slots[i+1]
	}
	s.slots[i] = vacant
	s.count--
	if s.homes > 64 && s.count < s.homes/3 {
		s.resize(s.count + s.count*4/5)
	}
}

func (s *shard) resize(homes uint32) {
	old := s.slots
	s.homes, s.slots = homes, make([]uint64, 0, homes+16)
	for _, slot := range old {
		if slot != vacant {
			s.pad(s.home(slot))
			s.slots = append(s.slots, slot)
		}
	}
	s.pad(max(cap(s.slots), len(s.slots)+group))
}

func (s *shard) pad(length int) {
	for len(s.slots) < length {
		s.slots = append(s.slots, vacant)
	}
}

// from yields each hash from the given one up, with its ref.
func (x *index) from(hash uint64) iter.Seq2[uint64, ref] {
	return func(yield func(uint64, ref) bool) {
		tag := tagOf(hash)
		for n := hash >> tagBits; n < uint64(len(x)); n, tag = n+1, 0 {
			s := &x[n]
			if s.count == 0 {
				continue
			}
			for _, slot := range s.slots[s.seek(tag):] {
				if slot != vacant && !yield(n<<tagBits|slot>>refBits, ref(slot&refMask)) {
					return
				}
			}
		}
	}
}
