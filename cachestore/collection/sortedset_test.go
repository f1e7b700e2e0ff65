package collection

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

type scored struct {
	member string
	score  float64
}

func compareScored(a, b scored) int {
	return cmp.Or(cmp.Compare(a.score, b.score), cmp.Compare(a.member, b.member))
}

type sortedSetModel struct {
	order  []scored
	scores map[string]float64
	scale  int
}

func (m *sortedSetModel) score(rng *rand.Rand) float64 {
	return []float64{math.Inf(-1), math.Inf(1), 0, float64(rng.IntN(m.scale)), rng.NormFloat64()}[rng.IntN(5)]
}

func (m *sortedSetModel) Step(t *testing.T, rng *rand.Rand, growing bool) func(*SortedSet) {
	if !growing && rng.IntN(200) == 0 {
		from, to := randomRange(rng, len(m.order), len(m.order)/4)
		for _, s := range m.order[from:to] {
			delete(m.scores, s.member)
		}
		m.order = slices.Delete(m.order, from, to)
		return func(z *SortedSet) { z.DeleteRange(from, to) }
	}
	s := scored{string(numbered(rng.IntN(m.scale))), m.score(rng)}
	old, had := m.scores[s.member]
	if had {
		i, _ := slices.BinarySearchFunc(m.order, scored{s.member, old}, compareScored)
		m.order = slices.Delete(m.order, i, i+1)
		delete(m.scores, s.member)
	}
	if growing == (rng.IntN(8) == 0) {
		return func(z *SortedSet) { require.Equal(t, had, z.Delete([]byte(s.member))) }
	}
	i, _ := slices.BinarySearchFunc(m.order, s, compareScored)
	m.order, m.scores[s.member] = slices.Insert(m.order, i, s), s.score
	return func(z *SortedSet) { require.Equal(t, !had, z.Set([]byte(s.member), s.score)) }
}

func (m *sortedSetModel) Check(t *testing.T, rng *rand.Rand, z *SortedSet) {
	var got []scored
	for member, score := range z.All() {
		got = append(got, scored{string(member), score})
	}
	require.True(t, slices.Equal(m.order, got))
	for member, score := range z.Sample(rng, 20, true) {
		rank, held, ok := z.Rank(member)
		require.True(t, ok)
		require.Equal(t, score, held)
		require.Equal(t, scored{string(member), score}, m.order[rank])

		bound := m.score(rng)
		want, _ := slices.BinarySearchFunc(m.order, scored{"", bound}, compareScored)
		require.Equal(t, want, z.SearchScore(bound, false))
		for want < len(m.order) && m.order[want].score == bound {
			want++
		}
		require.Equal(t, want, z.SearchScore(bound, true))
	}
	checkNode(t, &z.order.root)
}

func TestSortedSetAgreesWithASortedSlice(t *testing.T) {
	atEachScale(t, func(t *testing.T, seed uint64, scale int) {
		exercise(t, seed, scale*8, NewSortedSet(), &sortedSetModel{scores: map[string]float64{}, scale: scale})
	})
}
