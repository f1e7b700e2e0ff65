package collection

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"runtime"
	"slices"
)

// A snapshot has a large sorted set in the order of its table, so loading must sort it.
// That is done on keys which hold eight bytes of each member's place in the order: first
// its score and then, among those that tie, one stretch of its bytes after another. So a
// member is read once for each stretch, and not once for each comparison.

// A sortKey stands for the entry at a position.
type sortKey struct {
	value uint64
	pos   int
}

const (
	// stretch is how many of a member's bytes fit into a key, beside their count.
	stretch = 7
	// maxKeyed is the length past which members that still tie are simply compared.
	maxKeyed = 256
	// minRadix is the number of keys below which an insertion sort is quicker.
	minRadix = 48
)

// ranked returns the order of a sorted set, given its table of scores.
func ranked(scores *table) sequence {
	keys := make([]sortKey, scores.count)
	for pos := range keys {
		_, score := scores.at(pos)
		keys[pos] = sortKey{ordinal(unpackScore(score)), pos}
	}
	sortKeys(keys)
	breakTies(scores, keys, 0)

	var order sequenceBuilder
	for batch := range slices.Chunk(keys, WarmBatch) {
		warmKeys(scores, batch)
		for _, key := range batch {
			member, score := scores.at(key.pos)
			order.add(score, member)
		}
	}
	return order.finish()
}

// ordinal maps scores to integers that compare as they do.
func ordinal(score float64) uint64 {
	const sign = 1 << 63
	if score < 0 {
		return ^math.Float64bits(score)
	}
	return math.Float64bits(score) | sign // the two zeros are equal
}

// breakTies orders each run of equal keys by its members, which agree up to an offset.
func breakTies(scores *table, keys []sortKey, offset int) {
	for len(keys) > 0 {
		n := 1
		for n < len(keys) && keys[n].value == keys[0].value {
			n++
		}
		if n > 1 {
			sortMembers(scores, keys[:n], offset)
		}
		keys = keys[n:]
	}
}

func sortMembers(scores *table, keys []sortKey, offset int) {
	rest := func(key sortKey) []byte {
		member, _ := scores.at(key.pos)
		return member[offset:]
	}
	if offset > maxKeyed {
		slices.SortFunc(keys, func(a, b sortKey) int { return bytes.Compare(rest(a), rest(b)) })
		return
	}
	for batch := range slices.Chunk(keys, WarmBatch) {
		warmKeys(scores, batch)
		for i, key := range batch {
			batch[i].value = firstStretch(rest(key))
		}
	}
	sortKeys(keys)
	breakTies(scores, keys, offset+stretch)
}

// firstStretch has the count last, which puts a member before one that goes on with zeros.
// As members are distinct, those that tie on it all have the whole stretch.
func firstStretch(text []byte) uint64 {
	var key [stretch + 1]byte
	key[stretch] = byte(copy(key[:stretch], text))
	return binary.BigEndian.Uint64(key[:])
}

// warmKeys does for some entries what Warm does for lookups.
func warmKeys(t *table, keys []sortKey) {
	var sink uint32
	for _, key := range keys {
		sink += t.entry(key.pos).fieldLen
	}
	for _, key := range keys {
		sink += uint32(*t.entry(key.pos).data) // it has a score at least
	}
	runtime.KeepAlive(sink)
}

// sortKeys is a radix sort in place, on the highest eight bits in which the values differ.
func sortKeys(keys []sortKey) {
	if len(keys) < minRadix {
		insertionSort(keys)
		return
	}
	least, most, sorted := keys[0].value, keys[0].value, true
	for _, key := range keys {
		sorted = sorted && key.value >= most
		least, most = min(least, key.value), max(most, key.value)
	}
	if sorted {
		return
	}
	start := 0
	for _, end := range distribute(keys, least, max(bits.Len64(most-least)-8, 0)) {
		if end > start+1 {
			sortKeys(keys[start:end])
		}
		start = end
	}
}

// distribute groups the keys by one digit, and returns where each group ends.
func distribute(keys []sortKey, least uint64, shift int) (ends [256]int) {
	digit := func(key sortKey) byte { return byte((key.value - least) >> shift) }
	for _, key := range keys {
		ends[digit(key)]++
	}
	var next [256]int // of each group, the first place that is not settled
	for d := 1; d < len(ends); d++ {
		next[d] = ends[d-1]
		ends[d] += ends[d-1]
	}
	// Each swap settles one key. The key that comes back is left for the next round, so that
	// no swap has to wait for the one before it.
	for unsettled := len(keys); unsettled > 0; {
		for d := range ends {
			for i := next[d]; i < ends[d]; i++ {
				to := &next[digit(keys[i])]
				keys[i], keys[*to] = keys[*to], keys[i]
				*to++
				unsettled--
			}
		}
	}
	return ends
}

func insertionSort(keys []sortKey) {
	for i, key := range keys {
		for ; i > 0 && keys[i-1].value > key.value; i-- {
			keys[i] = keys[i-1]
		}
		keys[i] = key
	}
}
