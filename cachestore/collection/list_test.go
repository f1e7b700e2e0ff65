package collection

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

type listModel struct{ elements []string }

// randomElement is mostly short, but also lands on both sides of the bounds of
// a one-byte length and of a leaf.
func randomElement(rng *rand.Rand) string {
	sizes := []int{0, 1, 3, 3, 10, 10, 40, 40, longItem - 2, maxWeight - 12}
	return strings.Repeat(strconv.Itoa(rng.IntN(10)), sizes[rng.IntN(len(sizes))]+rng.IntN(4))
}

func randomRange(rng *rand.Rand, n, longest int) (from, to int) {
	from = rng.IntN(n + 1)
	return from, from + rng.IntN(min(n-from, longest)+1)
}

func (m *listModel) Step(t *testing.T, rng *rand.Rand, growing bool) func(*List) {
	n, element := len(m.elements), randomElement(rng)
	i := []int{0, n, rng.IntN(n + 1)}[rng.IntN(3)]
	switch choice := rng.IntN(1000); {
	case n == 0 || growing == (choice >= 200):
		m.elements = slices.Insert(m.elements, i, element)
		return func(l *List) { l.Insert(i, []byte(element)) }
	case choice%10 == 0:
		m.elements[min(i, n-1)] = element
		return func(l *List) { l.Set(min(i, n-1), []byte(element)) }
	case choice%200 == 1:
		limit, reverse := 1+rng.IntN(5), rng.IntN(2) == 0
		removed := m.deleteEqual(element, limit, reverse)
		return func(l *List) {
			had := l.Len()
			l.DeleteEqual([]byte(element), limit, reverse)
			require.Equal(t, removed, had-l.Len())
		}
	}
	from, to := min(i, n-1), min(i+1, n)
	if !growing && rng.IntN(300) == 0 {
		from, to = randomRange(rng, n, n/2)
	}
	m.elements = slices.Delete(m.elements, from, to)
	return func(l *List) { l.DeleteRange(from, to) }
}

func (m *listModel) deleteEqual(element string, limit int, reverse bool) (removed int) {
	if reverse {
		slices.Reverse(m.elements)
		defer func() { slices.Reverse(m.elements) }()
	}
	for i := slices.Index(m.elements, element); i >= 0 && removed < limit; i = slices.Index(m.elements, element) {
		m.elements = slices.Delete(m.elements, i, i+1)
		removed++
	}
	return removed
}

func (m *listModel) Check(t *testing.T, rng *rand.Rand, l *List) {
	require.Equal(t, len(m.elements), l.Len())
	for from, to, round := 0, l.Len(), 0; round < 6; round++ {
		var got []string
		for element := range l.Range(from, to, round%2 == 1) {
			got = append(got, string(element))
		}
		if round%2 == 1 {
			slices.Reverse(got)
		}
		require.True(t, slices.Equal(m.elements[from:to], got))
		if from < to {
			require.Equal(t, m.elements[from], string(l.At(from)))
		}
		from, to = randomRange(rng, l.Len(), 500)
	}
	require.Equal(t, l.items.root.bytes(), l.items.bytes)
	checkNode(t, &l.items.root)
}

// checkNode checks a tree's invariants, and returns its height.
func checkNode(t *testing.T, n *node) (height int) {
	if n.weight() > maxWeight && n.count > 1 {
		t.Fatalf("a node of %d items weighs %d", n.count, n.weight())
	}
	for i := range n.kids {
		below := checkNode(t, &n.kids[i]) + 1
		if n.kids[i].count == 0 || i > 0 && below != height {
			t.Fatal("a node is empty, or leaves differ in depth")
		}
		height = below
	}
	return height
}

func TestListAgreesWithASlice(t *testing.T) {
	atEachScale(t, func(t *testing.T, seed uint64, scale int) {
		exercise(t, seed, scale*5, NewList(), &listModel{})
	})
}
