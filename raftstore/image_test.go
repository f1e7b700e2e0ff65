package raftstore

import (
	"bytes"
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/raftstore/entry"
)

type bufferSink struct {
	raft.SnapshotSink
	bytes.Buffer
}

func (s *bufferSink) Write(p []byte) (int, error) { return s.Buffer.Write(p) }

func imageOf(t testing.TB, p preface) []byte {
	machine := machine.New(machine.Options{})
	defer machine.Close()
	im, sink := image{p, machine.Snapshot()}, new(bufferSink)
	defer im.Release()
	require.NoError(t, im.Persist(sink))
	return sink.Bytes()
}

// The rest of an image is the machine's stream, which has a target of its own.
func FuzzPreface(f *testing.F) {
	f.Add(imageOf(f, preface{
		Applied: 7, Origins: map[uint64]origin{1: {2, 3}}, Members: map[string]entry.Member{"a": {ID: "a"}},
		Partial: entry.Joiner{ID: 4, Size: 2, Data: entry.Rope{{5, 6}}},
	}))
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := readPreface(bytes.NewReader(data))
		if err != nil {
			return
		}
		again, err := readPreface(bytes.NewReader(imageOf(t, p)))
		require.NoError(t, err)
		require.Equal(t, p, again)
	})
}
