package collection

import (
	"bytes"
	"fmt"
	"iter"
	"math/rand/v2"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/object"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func numbered(i int) []byte { return strconv.AppendInt([]byte("member:"), int64(i), 10) }

func encode(t testing.TB, v object.Value) []byte {
	var buf bytes.Buffer
	e := object.NewEncoder(&buf)
	v.Encode(e)
	require.NoError(t, e.Flush())
	return buf.Bytes()
}

// restore passes v through a snapshot.
func restore[T object.Value](t *testing.T, v T) T {
	d := object.NewDecoder(bytes.NewReader(encode(t, v)))
	restored := decoders[v.Kind()](d)
	require.NoError(t, d.Err())
	return restored.(T)
}

func fieldsOf[V any](all iter.Seq2[[]byte, V]) (fields []string) {
	for field := range all {
		fields = append(fields, string(field))
	}
	return fields
}

// A model is a plain structure that a collection must agree with.
type model[T object.Value] interface {
	// Step picks one change, makes it to itself and returns it. While growing is
	// set, most changes add.
	Step(t *testing.T, rng *rand.Rand, growing bool) func(T)
	Check(t *testing.T, rng *rand.Rand, v T)
}

// exercise grows and shrinks a collection beside its model. A twin takes the
// same changes but keeps being restored from snapshots, as another node's copy
// might, and must stay the same, though only the first is relocated. Clones are taken
// on the way, and must not.
func exercise[T object.Value](t *testing.T, seed uint64, steps int, v T, m model[T]) {
	rng, twin := seeded(seed), restore(t, v)
	clones := map[object.Value][]byte{}
	for i := range steps {
		change := m.Step(t, rng, i*4/steps%2 == 0)
		change(v)
		change(twin)
		if rng.IntN(steps) >= 30 {
			continue
		}
		m.Check(t, rng, v)
		snapshot := encode(t, v)
		require.True(t, bytes.Equal(snapshot, encode(t, twin)), "the twin differs")
		require.Equal(t, v.Size(), twin.Size())
		clone := v.Clone().(T)
		if rng.IntN(2) == 0 {
			twin, v, clone = restore(t, twin), clone, v
		}
		clones[clone] = snapshot
		if len(clones)%3 == 0 {
			v = relocated(v)
		}
	}
	m.Check(t, rng, v)
	for clone, snapshot := range clones {
		require.True(t, bytes.Equal(snapshot, encode(t, clone)), "a change reached a clone")
	}
}

// relocated moves all of v.
func relocated[T object.Value](v T) T {
	for cursor := 0; ; {
		moved, next := any(v).(object.Relocator).Relocate(cursor)
		v, cursor = moved.(T), next
		if next == 0 {
			return v
		}
	}
}

// atEachScale runs test with sizes on both sides of every change of form.
func atEachScale(t *testing.T, test func(t *testing.T, seed uint64, scale int)) {
	for scale, runs := range map[int]uint64{8: 20, 150: 5, 700: 3, 10000: 1} {
		for seed := range runs {
			t.Run(fmt.Sprintf("%d/%d", scale, seed), func(t *testing.T) { test(t, seed, scale) })
		}
	}
}

// A shape makes one kind of collection, and adds or removes its element i.
type shape struct {
	empty       func() object.Value
	add, remove func(v object.Value, i int)
}

func shapes(valueSize int) map[string]shape {
	value := []byte(strings.Repeat("v", valueSize))
	remove := func(v object.Value, i int) { v.(interface{ Delete([]byte) bool }).Delete(numbered(i)) }
	return map[string]shape{
		"hash": {
			func() object.Value { return NewHash() },
			func(v object.Value, i int) { v.(*Hash).Set(numbered(i), value) }, remove,
		},
		"set": {
			func() object.Value { return NewSet() },
			func(v object.Value, i int) { v.(*Set).Add(numbered(i)) }, remove,
		},
		"sorted set": {
			func() object.Value { return NewSortedSet() },
			func(v object.Value, i int) { v.(*SortedSet).Set(numbered(i), float64(i*7919%10007)) }, remove,
		},
		"list": {
			func() object.Value { return NewList() },
			func(v object.Value, _ int) { v.(*List).Insert(0, value) },
			func(v object.Value, i int) { at := i * 7919 % v.(*List).Len(); v.(*List).DeleteRange(at, at+1) },
		},
	}
}

func (s shape) build(n int) object.Value {
	v := s.empty()
	for i := range n {
		s.add(v, i)
	}
	return v
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestSizeFollowsTheHeap(t *testing.T) {
	const elements = 40000
	for _, c := range []struct{ n, kept, valueSize int }{
		{2, 2, 10}, {2, 2, 100}, {20, 20, 10}, {100, 100, 30}, {1000, 1000, 1100},
		{elements, elements, 10}, {elements, elements, 100}, {elements, elements / 8, 20},
	} {
		for name, s := range shapes(c.valueSize) {
			values := make([]object.Value, elements/c.n)
			size, before := int64(0), liveHeap()
			for k := range values {
				values[k] = s.build(c.n)
				for i := c.kept; i < c.n; i++ {
					s.remove(values[k], i)
				}
				size += values[k].Size()
			}
			ratio := float64(liveHeap()-before) / float64(size)
			runtime.KeepAlive(values)
			assert.InDelta(t, 1, ratio, 0.35, "%s %+v", name, c)
		}
	}
}

func TestDamagedSnapshotsAreRefusedOrHarmless(t *testing.T) {
	rng := seeded(1)
	for name, s := range shapes(5) {
		for _, n := range []int{5, 600} {
			v := s.build(n)
			whole, decode := encode(t, v), decoders[v.Kind()]
			for range 50 {
				d := object.NewDecoder(bytes.NewReader(whole[:rng.IntN(len(whole))]))
				decode(d)
				require.Error(t, d.Err(), name)

				flipped := bytes.Clone(whole)
				flipped[rng.IntN(min(len(whole), 60))] = byte(rng.Uint32())
				d = object.NewDecoder(bytes.NewReader(flipped))
				if got := decode(d); d.Err() == nil {
					require.Equal(t, got.Size(), restore(t, got).Size(), name)
				}
			}
		}
	}
}

func BenchmarkMillion(b *testing.B) {
	const n = 1_000_000
	for name, s := range shapes(16) {
		v, rng := s.build(n), seeded(1)
		b.Run(name+"/remove and add", func(b *testing.B) {
			for b.Loop() {
				i := rng.IntN(n)
				s.remove(v, i)
				s.add(v, i)
			}
		})
		b.Run(name+"/clone", func(b *testing.B) {
			for b.Loop() {
				v.Clone()
			}
		})
	}
}

var decoders = map[object.Kind]object.DecodeFunc{
	object.Hash: DecodeHash, object.Set: DecodeSet, object.SortedSet: DecodeSortedSet, object.List: DecodeList,
}
