package raftstore

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"
)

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
			f := &fsm{ctx: ctx}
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
