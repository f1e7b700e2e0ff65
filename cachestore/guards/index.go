package guards

import (
	"maps"
	"slices"
)

// An Index maps prefixes to values, and finds the longest prefix of a key with one lookup
// for each length that is in use. The zero value of V stands for none.
type Index[V comparable] struct {
	values  map[string]V
	lengths []int       // of the prefixes, each once, longest first
	counts  map[int]int // of the prefixes of each length
}

// Get returns the value of exactly this prefix.
func (x *Index[V]) Get(prefix string) V { return x.values[prefix] }

// Longest returns the value of the longest prefix of key that has one.
func (x *Index[V]) Longest(key []byte) (none V) {
	for _, n := range x.lengths {
		if n <= len(key) {
			if v, ok := x.values[string(key[:n])]; ok {
				return v
			}
		}
	}
	return none
}

// Set replaces the value of a prefix. The zero value removes it.
func (x *Index[V]) Set(prefix string, v V) {
	if x.values == nil {
		x.values, x.counts = map[string]V{}, map[int]int{}
	}
	var none V
	n, before := len(prefix), len(x.values)
	x.values[prefix] = v
	if v == none {
		delete(x.values, prefix)
	}
	x.counts[n] += len(x.values) - before
	i, listed := slices.BinarySearchFunc(x.lengths, n, func(a, b int) int { return b - a })
	if listed && x.counts[n] == 0 {
		x.lengths = slices.Delete(x.lengths, i, i+1)
	} else if !listed && x.counts[n] > 0 {
		x.lengths = slices.Insert(x.lengths, i, n)
	}
}

// Lookups is the most lookups that Longest can take, which is 0 for an empty Index.
func (x *Index[V]) Lookups() int { return len(x.lengths) }

// Equal reports whether both have the same prefixes and values.
func (x *Index[V]) Equal(other *Index[V]) bool { return maps.Equal(x.values, other.values) }
