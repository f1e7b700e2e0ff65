package bloomstore

import (
	"bytes"
	"fmt"
	"math"
	"math/bits"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/object"
)

func id(buffer []byte, n int) []byte { return strconv.AppendInt(buffer[:0], int64(n), 10) }

// filled returns a filter that holds the ids below n.
func filled(t testing.TB, spec Spec, n int) *Filter {
	f, err := New(spec, MaxSize)
	require.NoError(t, err)
	addRange(t, f, 0, n)
	return f
}

func addRange(t testing.TB, f *Filter, from, to int) {
	buffer := make([]byte, 20)
	for i := from; i < to; i++ {
		if _, err := f.Add(id(buffer, i), MaxSize); err != nil {
			t.Fatal(err)
		}
	}
}

// share returns how much of a range of ids the filter has.
func share(f *Filter, from, to int) float64 {
	buffer, found := make([]byte, 20), 0
	for i := from; i < to; i++ {
		if f.Has(id(buffer, i)) {
			found++
		}
	}
	return float64(found) / float64(to-from)
}

func encoded(t require.TestingT, v object.Value) []byte {
	var out bytes.Buffer
	e := object.NewEncoder(&out)
	v.Encode(e)
	require.NoError(t, e.Flush())
	return out.Bytes()
}

func TestMillionIDs(t *testing.T) {
	const n = 1_000_000
	f := filled(t, Spec{0.01, n, 2}, n)
	assert.InDelta(t, 1.2e6, f.Size(), 0.05e6)
	assert.Equal(t, 1.0, share(f, 0, n))
	assert.LessOrEqual(t, share(f, n, 2*n), 0.01)
}

func TestRateHoldsAsTheFilterGrows(t *testing.T) {
	for _, tt := range []struct {
		spec  Spec
		items int
	}{
		{Spec{0.01, 10_000, 2}, 100_000},
		{Spec{0.01, 5_000, 1}, 50_000},
		{Spec{0.001, 10_000, 4}, 100_000},
		{Spec{0.1, 10_000, 2}, 100_000},
		{Spec{0.25, 10_000, 2}, 100_000},
		{Spec{0.9, 10_000, 2}, 100_000},
		{Spec{0.01, 1, 2}, 1000},
		{Spec{1e-9, 3, 2}, 30},
		{DefaultSpec(), 100_000},
	} {
		t.Run(fmt.Sprint(tt.spec), func(t *testing.T) {
			const probes = 200_000
			f := filled(t, tt.spec, tt.items)
			assert.Greater(t, f.Layers(), 1)
			assert.Equal(t, 1.0, share(f, 0, tt.items))
			noise := 3 * math.Sqrt(tt.spec.ErrorRate/probes)
			assert.LessOrEqual(t, share(f, tt.items, tt.items+probes), tt.spec.ErrorRate+noise)
		})
	}
}

// Filling 2^32 bits takes minutes. The rate follows from the dimensions if
// items spread evenly over the whole length, so those two are checked instead.
func TestMoreThanFourBillionBits(t *testing.T) {
	const capacity, items, parts = 500_000_000, 3000, 16
	f := filled(t, Spec{0.01, capacity, 2}, items)
	assert.LessOrEqual(t, expectedRate(f.last().shape), 0.01)
	assert.Equal(t, 1.0, share(f, 0, items))
	assert.Zero(t, share(f, items, 2*items))

	words := f.last().bloom.BitSet().Words()
	lastPart := len(words) - len(words)/parts
	require.Greater(t, lastPart, 1<<32/64)
	set := 0
	for _, word := range words[lastPart:] {
		set += bits.OnesCount64(word)
	}
	assert.InEpsilon(t, items*f.last().hashes/parts, set, 0.1)
}

func TestRefusedGrowthOpensTheGate(t *testing.T) {
	for _, tt := range []struct {
		spec Spec
		room int64
		want error
	}{
		{Spec{1e-6, 10, 0}, MaxSize, ErrFull},
		{Spec{1e-6, 10, 2}, 100, ErrNoMemory},
		{Spec{MinErrorRate, 1, 1}, MaxSize, ErrTooLarge},
	} {
		t.Run(tt.want.Error(), func(t *testing.T) {
			f := filled(t, tt.spec, 0)
			var err error
			for n := 0; err == nil; n++ {
				require.False(t, f.MayContain([]byte("other")))
				_, err = f.Add(id(nil, n), tt.room)
			}
			require.ErrorIs(t, err, tt.want)
			assert.Equal(t, f.Capacity(), f.Count())
			assert.Equal(t, Refused, f.Incomplete())
			assert.True(t, f.MayContain([]byte("other")))
			assert.False(t, f.Has([]byte("other")))

			added, err := f.Add(id(nil, 0), 0)
			assert.NoError(t, err, "an item that is there needs no room")
			assert.False(t, added)
		})
	}
}

func TestNewNeedsRoom(t *testing.T) {
	_, err := New(Spec{0.01, 1_000_000, 2}, 1_000_000)
	assert.ErrorIs(t, err, ErrNoMemory)
}

func TestFirstReasonIsKept(t *testing.T) {
	f := filled(t, DefaultSpec(), 0)
	f.MarkIncomplete(Restored)
	f.MarkIncomplete(Refused)
	assert.Equal(t, Restored, f.Incomplete())
}

func TestClonesAreIndependent(t *testing.T) {
	f := filled(t, Spec{1e-9, 100, 2}, 150)
	before := encoded(t, f)
	clone := f.clone()

	var readers sync.WaitGroup
	readers.Go(func() { assert.Equal(t, before, encoded(t, clone)) })
	readers.Go(func() { assert.Zero(t, share(clone, 150, 1000)) })
	addRange(t, f, 150, 1000)
	readers.Wait()
	assert.Equal(t, before, encoded(t, clone))

	addRange(t, f.clone(), 1000, 1100)
	assert.Zero(t, share(f, 1000, 1100))
	assert.Equal(t, 1.0, share(f, 0, 1000))
}

func TestDecodedBuildBehavesTheSame(t *testing.T) {
	build := &Build{ID: 42, Filter: filled(t, Spec{0.01, 4000, 2}, 5000)}
	build.Filter.MarkIncomplete(Unloaded)
	d := object.NewDecoder(bytes.NewReader(encoded(t, build.Clone())))
	decoded := DecodeBuild(d).(*Build)
	require.NoError(t, d.Err())

	addRange(t, build.Filter, 5000, 20_000)
	addRange(t, decoded.Filter, 5000, 20_000)
	assert.Equal(t, build, decoded)
}

func TestDamageIsReported(t *testing.T) {
	whole := encoded(t, filled(t, DefaultSpec(), 150))
	for i := range whole {
		d := object.NewDecoder(bytes.NewReader(whole[:i]))
		DecodeFilter(d)
		require.Error(t, d.Err(), "cut at %d", i)

		// A flipped bit may go unnoticed, but must leave a filter that works.
		flipped := bytes.Clone(whole)
		flipped[i] ^= 0x81
		d = object.NewDecoder(bytes.NewReader(flipped))
		if f := DecodeFilter(d).(*Filter); d.Err() == nil {
			addRange(t, f, 150, 400)
			require.Equal(t, 1.0, share(f, 150, 400))
		}
	}
}

func TestChecksAndAddsDoNotAllocate(t *testing.T) {
	f, buffer, n := filled(t, DefaultSpec(), 1000), make([]byte, 20), 1000
	assert.Zero(t, testing.AllocsPerRun(100, func() {
		n++
		f.MayContain(id(buffer, n))
		_, _ = f.Add(id(buffer, n), 0)
	}))
}

func BenchmarkHas(b *testing.B) {
	const n = 1_000_000
	for _, spec := range []Spec{{0.01, n, 2}, DefaultSpec()} {
		f, buffer := filled(b, spec, n), make([]byte, 20)
		for name, first := range map[string]int{"present": 0, "absent": n} {
			b.Run(fmt.Sprintf("layers=%d/%s", f.Layers(), name), func(b *testing.B) {
				for i := 0; b.Loop(); i++ {
					f.Has(id(buffer, first+i%n))
				}
			})
		}
	}
}
