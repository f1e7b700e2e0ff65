package commands

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAClockThatIsBehindTheLogRunsOnAndCatchesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, restored := newRig(t, Options{}), newRig(t, Options{})
		ahead := func(m *rig) time.Duration { return time.Until(m.Now()) }
		r.Apply(Stamp{Micros: time.Now().Add(time.Minute).UnixMicro()}, nil)
		require.Equal(t, time.Minute, ahead(r))
		for range 100 { // as a leader
			time.Sleep(time.Second)
			r.Apply(Stamp{Micros: r.Now().UnixMicro()}, nil)
		}
		require.Equal(t, 59*time.Second, ahead(r))

		var saved bytes.Buffer
		snapshot := r.Snapshot()
		_, err := snapshot.WriteTo(&saved)
		snapshot.Release()
		require.NoError(t, err)
		require.NoError(t, restored.Restore(&saved))
		require.Equal(t, 59*time.Second, ahead(restored))

		time.Sleep(100 * time.Minute)
		require.Zero(t, ahead(r))
	})
}
