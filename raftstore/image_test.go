package raftstore

import (
	"bytes"
	"context"
	"testing"
	"testing/synctest"
	"time"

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

// A slowSink takes more than a stint over each write.
type slowSink struct{ raft.SnapshotSink }

func (slowSink) Write(p []byte) (int, error) {
	time.Sleep(2 * stint)
	return len(p), nil
}

func TestASnapshotRestsOnlyWhileItGainsOnArrivingEntries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		rests := func(logged int64) int {
			f := &fsm{ctx: ctx, machine: new(machine.Machine)}
			sink, began := &pacedSink{SnapshotSink: slowSink{}, fsm: f}, time.Now()
			for range 10 {
				f.backlog.Add(logged)
				_, err := sink.Write(make([]byte, 1000))
				require.NoError(t, err)
			}
			return int((time.Since(began) - 10*2*stint) / rest)
		}
		require.Equal(t, 0, rests(0), "an idle node")
		require.Equal(t, 10, rests(499))
		require.Equal(t, 0, rests(500), "the log would outgrow the disk's allowance")

		cancel()
		_, err := (&pacedSink{fsm: &fsm{ctx: ctx}}).Write(nil)
		require.ErrorIs(t, err, context.Canceled)
	})
}
