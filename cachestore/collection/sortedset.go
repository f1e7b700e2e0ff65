package collection

import (
	"encoding/binary"
	"iter"
	"math"
	"math/rand/v2"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
)

// A SortedSet ranks distinct members by score, and those of one score by their
// bytes. No score is NaN. Ranks start at 0 and must be in range; a range
// includes from and excludes to.
type SortedSet struct {
	order  sequence // each item is a score followed by its member
	scores *table   // nil while the set is small enough to search
}

const scoreSize = 8

func packScore(score float64) (packed [scoreSize]byte) {
	binary.LittleEndian.PutUint64(packed[:], math.Float64bits(score))
	return packed
}

func unpackScore(packed []byte) float64 {
	return math.Float64frombits(binary.LittleEndian.Uint64(packed))
}

func unpackMember(item []byte) (member []byte, score float64) {
	return item[scoreSize:], unpackScore(item)
}

// NewSortedSet returns an empty SortedSet.
func NewSortedSet() *SortedSet { return &SortedSet{} }

// Kind implements [object.Value].
func (*SortedSet) Kind() object.Kind { return object.SortedSet }

// Size implements [object.Value].
func (z *SortedSet) Size() int64 {
	return rules.SortedSetHeader + rules.SequenceSize(z.order.bytes) + z.scores.size()
}

// Clone implements [object.Value].
func (z *SortedSet) Clone() object.Value { return &SortedSet{z.order.clone(), z.scores.clone()} }

// Encoding returns Redis's name for a sorted set of this size.
func (z *SortedSet) Encoding() string {
	if z.scores != nil {
		return "skiplist"
	}
	return "listpack"
}

// IsCompact reports whether the set is as small as one that Redis keeps in a listpack.
func (z *SortedSet) IsCompact() bool { return z.scores == nil }

// AtRank returns the member that has this rank, and its score.
func (z *SortedSet) AtRank(rank int) (member []byte, score float64) {
	return unpackMember(z.order.at(rank))
}

// Len returns the number of members.
func (z *SortedSet) Len() int { return z.order.len() }

// Get returns a member's score.
func (z *SortedSet) Get(member []byte) (score float64, ok bool) {
	if z.scores == nil {
		_, score, ok = z.Rank(member)
		return score, ok
	}
	packed, ok := z.scores.get(member)
	if !ok {
		return 0, false
	}
	return unpackScore(packed), true
}

// Rank returns a member's rank and score.
func (z *SortedSet) Rank(member []byte) (rank int, score float64, ok bool) {
	if z.scores != nil {
		score, ok = z.Get(member)
		if ok {
			rank = z.rankOf(member, score)
		}
		return rank, score, ok
	}
	item, rank := z.order.root.findMember(member)
	if item == nil {
		return 0, 0, false
	}
	return rank, unpackScore(item), true
}

// Set gives a member its score, and reports whether the member is new.
func (z *SortedSet) Set(member []byte, score float64) bool {
	wasCompact := z.scores == nil && z.Delete(member)
	packed, wasLarge := z.enter(member, score)
	at, _ := z.seek(newPath(), member, score)
	z.order.insertAt(at, packed[:], member)
	return !wasCompact && !wasLarge
}

// Append is a quicker Set, for a member that is new and ranks last.
func (z *SortedSet) Append(member []byte, score float64) {
	packed, _ := z.enter(member, score)
	z.order.insert(z.Len(), packed[:], member)
}

// enter does all that comes before a member is put in the order.
func (z *SortedSet) enter(member []byte, score float64) (packed [scoreSize]byte, replaced bool) {
	if z.scores == nil && z.Len() < compactMembers && len(member) <= compactItemSize {
		if score == 0 {
			score = 0 // as in Redis, a compact set has no negative zero
		}
		return packScore(score), false
	}
	if z.scores == nil {
		z.expand()
	}
	packed = packScore(score)
	old, replaced := z.scores.set(member, packed[:])
	if replaced {
		z.unlink(member, old)
	}
	return packed, replaced
}

func (z *SortedSet) expand() {
	z.scores = newTable()
	z.order.walk(0, z.Len(), false, func(item []byte) bool {
		z.scores.set(item[scoreSize:], item[:scoreSize])
		return true
	})
}

// unlink takes a member out of the order.
func (z *SortedSet) unlink(member, packedScore []byte) {
	at, _ := z.seek(newPath(), member, unpackScore(packedScore))
	z.order.removeAt(at, 1)
}

// Delete removes a member, and reports whether it was there.
func (z *SortedSet) Delete(member []byte) bool {
	if z.scores == nil {
		rank, _, had := z.Rank(member)
		if had {
			z.order.remove(rank, rank+1)
		}
		return had
	}
	old, had := z.scores.delete(member)
	if had {
		z.unlink(member, old)
	}
	return had
}

// DeleteRange removes a range of ranks.
func (z *SortedSet) DeleteRange(from, to int) {
	if z.scores != nil {
		for member := range z.Range(from, to, false) {
			z.scores.delete(member)
		}
	}
	z.order.remove(from, to)
}

// Range yields a range of ranks, from its end if reverse is set.
func (z *SortedSet) Range(from, to int, reverse bool) iter.Seq2[[]byte, float64] {
	return func(yield func([]byte, float64) bool) {
		z.order.walk(from, to, reverse, func(item []byte) bool { return yield(unpackMember(item)) })
	}
}

// All yields every member with its score, in order.
func (z *SortedSet) All() iter.Seq2[[]byte, float64] { return z.Range(0, z.Len(), false) }

// Scan is like [Hash.Scan].
func (z *SortedSet) Scan(cursor uint64, count int, visit func(member []byte, score float64)) uint64 {
	if z.scores != nil {
		return z.scores.scan(cursor, count, func(member, score []byte) { visit(member, unpackScore(score)) })
	}
	for member, score := range z.All() {
		visit(member, score)
	}
	return 0
}

// Sample is like [Hash.Sample].
func (z *SortedSet) Sample(rng *rand.Rand, count int, repeats bool) iter.Seq2[[]byte, float64] {
	return func(yield func([]byte, float64) bool) {
		sample(rng, z.Len(), count, repeats, func(pos int) bool { return yield(z.at(pos)) })
	}
}

// Pick is like [Hash.Pick].
func (z *SortedSet) Pick(rng *rand.Rand) []byte {
	member, _ := z.at(rng.IntN(z.Len()))
	return member
}

// at returns a member by its position in a scan.
func (z *SortedSet) at(pos int) (member []byte, score float64) {
	if z.scores == nil {
		return z.AtRank(pos)
	}
	member, packed := z.scores.at(pos)
	return member, unpackScore(packed)
}

// Encode implements [object.Value]. It writes the members in the order of a
// scan, which cannot be worked out again as their ranks can.
func (z *SortedSet) Encode(e *object.Encoder) {
	e.Bool(z.scores != nil)
	e.Len(z.Len())
	z.Scan(0, z.Len(), func(member []byte, score float64) {
		e.Bytes(member)
		e.Float(score)
	})
}

// DecodeSortedSet reads what Encode wrote.
func DecodeSortedSet(d *object.Decoder) object.Value {
	z := NewSortedSet()
	if d.Bool() {
		var packed [scoreSize]byte
		z.scores = decodeTable(d, func() []byte {
			packed = packScore(decodeScore(d))
			return packed[:]
		})
		if d.Err() == nil {
			z.order = ranked(z.scores)
		}
		return z
	}
	var member []byte
	decodeEach(d, func() {
		member = d.Bytes(member)
		if !z.Set(member, decodeScore(d)) {
			d.Failf(heldTwice)
		}
	})
	return z
}

func decodeScore(d *object.Decoder) float64 {
	score := d.Float()
	if math.IsNaN(score) {
		d.Failf("a sorted set holds a score that is not a number")
		return 0
	}
	return score
}
