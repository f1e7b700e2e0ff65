package bloomstore

import (
	"bytes"
	"encoding/binary"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/zeebo/xxh3"
	"pgregory.net/rapid"

	"github.com/corral-cache/corral/cachestore/object"
)

func filterOfNumbers(t require.TestingT, spec Spec, items int) *Filter {
	f, err := New(spec, MaxSize)
	require.NoError(t, err)
	for i := range items {
		_, _ = f.Add([]byte(strconv.Itoa(i)), MaxSize) // one that is refused makes it incomplete
	}
	return f
}

func chunksOf(f *Filter, start, limit int64) (chunks [][]byte) {
	for chunk, end := f.Dump(start, limit, Complete); chunk != nil; chunk, end = f.Dump(end, limit, Complete) {
		chunks = append(chunks, chunk)
	}
	return chunks
}

func loadAll(chunks [][]byte) (f *Filter, err error) {
	for _, data := range chunks {
		chunk, err := ParseChunk(data)
		if err == nil && f == nil {
			f, err = chunk.NewFilter(1 << 20)
		}
		if err == nil {
			err = f.Load(&chunk)
		}
		if err != nil {
			return f, err
		}
	}
	return f, nil
}

func TestADumpLoadsAsTheSameFilter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec := Spec{ErrorRate: 0.01, Capacity: rapid.Int64Range(5, 200).Draw(t, "capacity"), Expansion: rapid.Int64Range(0, 3).Draw(t, "expansion")}
		f := filterOfNumbers(t, spec, rapid.IntRange(0, 300).Draw(t, "items"))
		loaded, err := loadAll(chunksOf(f, 0, rapid.Int64Range(3, 100).Draw(t, "limit")))
		require.NoError(t, err)
		require.Equal(t, encoded(t, f), encoded(t, loaded))
	})
}

func TestADumpThatLacksItemsIsRefused(t *testing.T) {
	spec := Spec{ErrorRate: 0.01, Capacity: 1000, Expansion: 2}
	before, after := chunksOf(filterOfNumbers(t, spec, 100), 0, 60), chunksOf(filterOfNumbers(t, spec, 200), 0, 60)
	grown := chunksOf(filterOfNumbers(t, spec, 2000), 0, 60)
	require.Len(t, before, 3)
	for name, chunks := range map[string][][]byte{
		"a chunk is missing": {before[0], before[2]},
		"it was added to":    {before[0], after[1], after[2]},
		"it has grown":       {before[0], grown[1]},
	} {
		f, err := loadAll(chunks)
		require.ErrorIs(t, err, ErrTornDump, name)
		require.True(t, f.MayContain([]byte("any")), name)
	}
}

func TestLoadingLeavesASnapshotAlone(t *testing.T) {
	chunks := chunksOf(filterOfNumbers(t, DefaultSpec(), 500), 0, 5)
	f, err := loadAll(chunks[:1])
	require.NoError(t, err)
	snapshot := (&Build{ID: DumpBuild, Filter: f}).Clone()
	before := encoded(t, snapshot)
	second, err := ParseChunk(chunks[1])
	require.NoError(t, err)
	require.NoError(t, f.Load(&second))
	require.Equal(t, before, encoded(t, snapshot))
}

// The target signs its input, or the checksum would keep it from all that lies behind.
// Whatever is taken must be usable, and must come back from a snapshot.
func FuzzParseChunk(f *testing.F) {
	for _, limit := range []int64{40, DumpWords} {
		for _, chunk := range chunksOf(filterOfNumbers(f, DefaultSpec(), 250), 0, limit) {
			f.Add(chunk[:len(chunk)-8])
		}
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		_, _ = ParseChunk(body)
		filter, _ := loadAll([][]byte{binary.LittleEndian.AppendUint64(bytes.Clone(body), xxh3.Hash(body))})
		if filter == nil {
			return
		}
		_, _ = filter.Add([]byte("item"), 1<<20)
		require.True(t, filter.MayContain([]byte("item")))
		d := object.NewDecoder(bytes.NewReader(encoded(t, filter)))
		DecodeFilter(d)
		require.NoError(t, d.Err())
	})
}
