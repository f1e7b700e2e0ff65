package bloomstore

import (
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAFrozenFilterIsEncodedAsItWas(t *testing.T) {
	// These leave notes, then whole chunks, and then new layers too.
	for _, adds := range []int{10, 15_000, 60_000} {
		f := filled(t, Spec{0.001, 20_000, 2}, 1000)
		before, state := encoded(t, f), f.Freeze()
		addRange(t, f, 1000, 1000+adds)

		var snapshot sync.WaitGroup
		snapshot.Go(func() { assert.Equal(t, before, encoded(t, state)) })
		addRange(t, f, 1000+adds, 3000+adds)
		snapshot.Wait()
		require.Equal(t, encoded(t, filled(t, f.Spec(), 3000+adds)), encoded(t, f))
	}
}

func TestAFrozenFilterOutlastsACloneAndALoad(t *testing.T) {
	f := filled(t, Spec{0.001, 20_000, 2}, 1000)
	before, state := encoded(t, f), f.Freeze()
	addRange(t, f, 1000, 1100)
	addRange(t, f.clone(), 1100, 1200)
	addRange(t, f, 1200, 1300)
	require.Equal(t, before, encoded(t, state))
	require.Less(t, share(f, 1100, 1200), 0.1)

	chunks := chunksOf(f, 0, 700)
	loading, err := loadAll(chunks[:1])
	require.NoError(t, err)
	before, state = encoded(t, loading), loading.Freeze()
	second, err := ParseChunk(chunks[1])
	require.NoError(t, err)
	require.NoError(t, loading.Load(&second))
	require.Equal(t, before, encoded(t, state))
}

func TestAddsDoNotCopyAFrozenFilter(t *testing.T) {
	f := filled(t, Spec{0.01, 10_000_000, 2}, 0)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	state := f.Freeze()
	addRange(t, f, 0, 20_000)
	runtime.ReadMemStats(&after)
	runtime.KeepAlive(state)
	require.Less(t, int64(after.TotalAlloc-before.TotalAlloc), f.Size()/5)
}

func TestGrowthIsForeseen(t *testing.T) {
	f := filled(t, Spec{1e-9, 100, 2}, 100)
	var items [][]byte
	for i := range 500 {
		items = append(items, id(nil, i))
	}
	require.Zero(t, f.Growth(items[:100]))
	want := f.Size() + f.Growth(items)
	addRange(t, f, 0, 500)
	require.Equal(t, want, f.Size())
}
