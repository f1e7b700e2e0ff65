package collection

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A dictionaryModel stands for a Hash or a Set.
type dictionaryModel struct {
	values   map[string]string
	scale    int
	valued   bool
	integers bool
}

func (m *dictionaryModel) field(rng *rand.Rand) string {
	i := rng.IntN(m.scale)
	if m.integers {
		return strconv.Itoa((i - m.scale/2) * (i%5*997 + 1))
	}
	if i == 0 {
		return ""
	}
	return string(numbered(i))
}

func (m *dictionaryModel) change(t *testing.T, rng *rand.Rand, growing bool) func(*dictionary) {
	field, value := m.field(rng), ""
	_, had := m.values[field]
	if growing == (rng.IntN(8) == 0) {
		delete(m.values, field)
		return func(d *dictionary) { require.Equal(t, had, d.Delete([]byte(field))) }
	}
	if m.valued {
		value = strings.Repeat(strconv.Itoa(rng.IntN(10)), rng.IntN(4)+rng.IntN(1001)/1000*300)
	}
	m.values[field] = value
	return func(d *dictionary) { require.Equal(t, !had, d.put([]byte(field), []byte(value))) }
}

func (m *dictionaryModel) compare(t *testing.T, rng *rand.Rand, d *dictionary) {
	got := map[string]string{}
	for field, value := range d.All() {
		got[string(field)] = string(value)
	}
	require.True(t, maps.Equal(m.values, got))
	require.Equal(t, len(m.values), d.Len())
	for range 50 {
		field := m.field(rng)
		want, had := m.values[field]
		value, ok := d.Get([]byte(field))
		require.Equal(t, had, ok)
		require.Equal(t, want, string(value))
	}
	picked := fieldsOf(d.Sample(rng, 20, false))
	for _, field := range picked {
		require.Contains(t, m.values, field)
	}
	slices.Sort(picked)
	require.Len(t, slices.Compact(picked), min(20, d.Len()))
}

type hashModel struct{ dictionaryModel }

func (m *hashModel) Step(t *testing.T, rng *rand.Rand, growing bool) func(*Hash) {
	change := m.change(t, rng, growing)
	return func(h *Hash) { change(&h.dictionary) }
}

func (m *hashModel) Check(t *testing.T, rng *rand.Rand, h *Hash) { m.compare(t, rng, &h.dictionary) }

type setModel struct{ dictionaryModel }

func (m *setModel) Step(t *testing.T, rng *rand.Rand, growing bool) func(*Set) {
	change := m.change(t, rng, growing)
	return func(s *Set) { change(&s.dictionary) }
}

func (m *setModel) Check(t *testing.T, rng *rand.Rand, s *Set) { m.compare(t, rng, &s.dictionary) }

func TestHashAgreesWithAMap(t *testing.T) {
	atEachScale(t, func(t *testing.T, seed uint64, scale int) {
		exercise(t, seed, scale*10, NewHash(), &hashModel{dictionaryModel{map[string]string{}, scale, true, false}})
	})
}

func TestSetAgreesWithAMap(t *testing.T) {
	atEachScale(t, func(t *testing.T, seed uint64, scale int) {
		exercise(t, seed, scale*10, NewSet(), &setModel{dictionaryModel{map[string]string{}, scale, false, seed%2 == 0}})
	})
}

func setOf(members ...string) *Set {
	s := NewSet()
	for _, member := range members {
		s.Add([]byte(member))
	}
	return s
}

func TestSmallSetsKeepTheOrderThatRedisShows(t *testing.T) {
	s := setOf("10", "-3", "9223372036854775807", "2", "0", "-20", "-9223372036854775808")
	sorted := []string{"-9223372036854775808", "-20", "-3", "0", "2", "10", "9223372036854775807"}
	assert.Equal(t, sorted, fieldsOf(s.All()))
	assert.Equal(t, "intset", s.Encoding())

	for _, text := range []string{"", "-", "-0", "02", "+2", "2 ", "9223372036854775808", "-9223372036854775809"} {
		s := s.Clone().(*Set)
		assert.False(t, s.Has([]byte(text)), text)
		s.Add([]byte(text))
		s.Add([]byte("1"))
		assert.Equal(t, slices.Concat(sorted, []string{text, "1"}), fieldsOf(restore(t, s).All()))
		assert.Equal(t, "listpack", s.Encoding())
	}
}

func TestScanMeetsEveryFieldThatStays(t *testing.T) {
	for seed := range uint64(20) {
		rng, s, stays := seeded(seed), NewSet(), map[string]bool{}
		for i := range 2000 {
			s.Add(numbered(i))
			stays[string(numbered(i))] = true
		}
		for cursor, started := uint64(0), false; cursor != 0 || !started; started = true {
			cursor = s.Scan(cursor, 1+rng.IntN(30), func(member, _ []byte) { delete(stays, string(member)) })
			for range rng.IntN(60) {
				if member := numbered(rng.IntN(4000)); rng.Uint64N(20) < seed {
					s.Add(member)
				} else {
					s.Delete(member)
					delete(stays, string(member))
				}
			}
		}
		require.Empty(t, stays)
	}
}

func TestSamplesAreUniform(t *testing.T) {
	const rounds, count = 6000, 3
	for _, s := range []*Set{setOf("a", "b", "c", "d", "e"), setOf("a", "b", "c", "d", strings.Repeat("e", 100))} {
		for _, repeats := range []bool{false, true} {
			rng, seen := seeded(1), map[string]int{}
			for range rounds {
				for member := range s.Sample(rng, count, repeats) {
					seen[string(member)]++
				}
			}
			require.Len(t, seen, s.Len())
			for _, n := range seen {
				assert.InEpsilon(t, rounds*count/s.Len(), n, 0.05)
			}
		}
	}
}
