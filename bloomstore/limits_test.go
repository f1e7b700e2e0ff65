package bloomstore

import (
	"sort"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAFilterHas256Layers(t *testing.T) {
	f := filled(t, Spec{0.01, 1, 1}, 0)
	for range 255 {
		require.NoError(t, f.grow(MaxSize))
	}
	require.ErrorIs(t, f.grow(MaxSize), ErrTooLarge)
}

func TestAFilterHasFourGibibytes(t *testing.T) {
	spec := func(capacity int) Spec { return Spec{MinErrorRate, int64(capacity), 1} }
	refused := 1 + sort.Search(MaxCapacity, func(n int) bool { return spec(1+n).Validate() != nil })
	require.ErrorIs(t, spec(refused).Validate(), ErrTooLarge)
	require.Greater(t, spec(refused).shape(0).size(), int64(4<<30))
	require.LessOrEqual(t, spec(refused-1).shape(0).size(), int64(4<<30))

	for over, want := range []error{nil, ErrTooLarge} {
		f := filled(t, spec(10), 0)
		f.size = 4<<30 - f.spec.shape(1).size() + int64(over)
		require.ErrorIs(t, f.grow(MaxSize), want)
	}
}
