package collection

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/object"
)

// scorings give the score of the i'th member to be added.
func scorings(rng *rand.Rand) map[string]func(i int) float64 {
	edges := []float64{math.Inf(-1), -math.MaxFloat64, -1, -5e-324, math.Copysign(0, -1), 0, 5e-324, 1, math.Inf(1)}
	return map[string]func(int) float64{
		"random":     func(int) float64 { return float64(rng.IntN(1e9)) },
		"signed":     func(int) float64 { return rng.NormFloat64() },
		"ascending":  func(i int) float64 { return float64(i) },
		"descending": func(i int) float64 { return float64(-i / 3) },
		"equal":      func(int) float64 { return 7 },
		"edges":      func(int) float64 { return edges[rng.IntN(len(edges))] },
	}
}

func TestALoadedSortedSetKeepsItsOrder(t *testing.T) {
	rng := seeded(1)
	for name, score := range scorings(rng) {
		z := NewSortedSet()
		for i := range 4000 {
			// Members share long prefixes, are prefixes of each other, and end in zeros.
			member := []byte(strings.Repeat("p", []int{0, 5, 14, maxKeyed, 3 * maxKeyed}[rng.IntN(5)]))
			for range rng.IntN(10) {
				member = append(member, "\x00p\xff"[rng.IntN(3)])
			}
			z.Set(member, score(i))
		}
		loaded := restore(t, z)
		require.True(t, slices.Equal(fieldsOf(z.All()), fieldsOf(loaded.All())), name)
		require.Equal(t, z.Size(), loaded.Size(), name)
		checkNode(t, &loaded.order.root)
		for rank, member := range fieldsOf(z.All()) {
			found, _, _ := loaded.Rank([]byte(member))
			require.Equal(t, rank, found, name)
		}
	}
}

func TestAFieldThatIsStoredTwiceIsRefused(t *testing.T) {
	for _, name := range []string{"hash", "set", "sorted set"} {
		for _, n := range []int{20, 2000} {
			v := shapes(5)[name].build(n)
			twice := bytes.Replace(encode(t, v), numbered(11), numbered(17), 1)
			d := object.NewDecoder(bytes.NewReader(twice))
			decoders[v.Kind()](d)
			require.EqualError(t, d.Err(), heldTwice, name)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	const n = 1_000_000
	load := func(name string, build func() object.Value) {
		b.Run(name, func(b *testing.B) {
			v := build()
			stored, decode := encode(b, v), decoders[v.Kind()]
			for b.Loop() {
				decode(object.NewDecoder(bytes.NewReader(stored)))
			}
		})
	}
	for name, s := range shapes(16) {
		load(name, func() object.Value { return s.build(n) })
		load("small "+name, func() object.Value { return s.build(100) })
	}
	for name, score := range scorings(seeded(1)) {
		load(name+" scores", func() object.Value {
			z := NewSortedSet()
			for i := range n {
				z.Set(numbered(i), score(i))
			}
			return z
		})
	}
}
