package entry

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands/machine"
)

func TestWritesSurviveSplitting(t *testing.T) {
	sizes := rapid.OneOf(rapid.IntRange(1, 100), rapid.IntRange(MaxSize-60, MaxSize+60), rapid.IntRange(PieceSize-60, PieceSize+60))
	rapid.Check(t, func(t *rapid.T) {
		stamp := machine.Stamp{Micros: rapid.Int64().Draw(t, "micros"), Offset: rapid.Int64().Draw(t, "offset"), Seed: rapid.Uint64().Draw(t, "seed"), Rules: rules.Latest}
		var batches []Rope
		var sent, got []machine.Write
		for origin, lengths := range rapid.SliceOfN(rapid.SliceOfN(sizes, 0, 2), 0, 2).Draw(t, "batches") {
			start := len(sent)
			for _, length := range lengths {
				sent = append(sent, machine.Write{Payload: bytes.Repeat([]byte{byte(len(sent))}, length)})
			}
			batches = append(batches, EncodeBatch(nil, uint64(origin), 7, sent[start:]))
		}
		var joiner Joiner
		var e Entry
		wholes := 0
		for fragment := range Split(EncodeWrites(stamp, batches...)) {
			require.LessOrEqual(t, len(fragment), MaxSize+fragmentHeader)
			if whole, ok := joiner.Add(fragment); ok {
				require.NoError(t, e.Decode(whole))
				wholes++
			}
		}
		require.Equal(t, 1, wholes)
		require.Equal(t, stamp, e.Stamp)
		for i, batch := range e.Batches {
			require.Equal(t, [2]uint64{uint64(i), 7}, [2]uint64{batch.Origin, batch.Seq})
			got = batch.AppendWrites(got)
		}
		require.True(t, slices.EqualFunc(sent, got, func(a, b machine.Write) bool { return bytes.Equal(a.Payload, b.Payload) }))
	})
}

func TestInterruptedEntryIsDropped(t *testing.T) {
	fragments := func(fill byte) [][]byte { return slices.Collect(Split(Rope{bytes.Repeat([]byte{fill}, 2*MaxSize)})) }
	a, b, small := fragments('a'), fragments('b'), []byte("small")
	for want, log := range map[string][][]byte{
		"b": {a[0], b[0], b[1]},
		"":  {a[0], b[1], a[1]},
		"s": {a[0], small, a[1]},
	} {
		var joiner Joiner
		var got []byte
		for _, data := range log {
			if whole, ok := joiner.Add(data); ok {
				require.Equal(t, len(whole) > MaxSize, bytes.Count(whole, whole[:1]) == 2*MaxSize)
				got = append(got, whole[0])
			}
		}
		require.Equal(t, want, string(got))
	}
}

func TestWhatALaterReleaseWroteIsRefused(t *testing.T) {
	for _, data := range [][]byte{{byte(rules.Latest + 1), kindWrites}, {byte(rules.Latest), kindShifted + 1}} {
		require.ErrorAs(t, new(Entry).Decode(data), new(*rules.UnknownError))
	}
}

func FuzzDecode(f *testing.F) {
	writes := EncodeWrites(machine.Stamp{Rules: rules.V1}, EncodeBatch(nil, 1, 2, []machine.Write{{Payload: []byte("payload")}}))
	for _, seed := range []Rope{writes, EncodeMember(Member{ID: "a"}), {{1, kindFragment}, make([]byte, 30)}} {
		data := slices.Concat(seed...)
		for size := range len(data) + 1 {
			f.Add(data[:size])
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var e Entry
		whole, ok := new(Joiner).Add(data)
		if !ok || e.Decode(whole) != nil || e.Member != nil {
			return
		}
		var batches []Rope
		for _, b := range e.Batches {
			batches = append(batches, EncodeBatch(nil, b.Origin, b.Seq, b.AppendWrites(nil)))
		}
		require.Equal(t, whole, slices.Concat(EncodeWrites(e.Stamp, batches...)...))
	})
}
