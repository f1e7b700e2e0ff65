package machine

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A meddler changes the state before each piece of a snapshot is written.
type meddler struct {
	bytes.Buffer
	change func()
}

func (m *meddler) Write(b []byte) (int, error) {
	m.change()
	return m.Buffer.Write(b)
}

func TestASnapshotHasALongStringAsItWas(t *testing.T) {
	const size = 1<<20 + 77
	r, rng := newRig(t, Options{}), rand.New(rand.NewPCG(1, 2))
	change := func() {
		for range 40 {
			at := rng.IntN(size)
			line := []string{
				fmt.Sprint("SETBIT k ", at*8+rng.IntN(8), " ", rng.IntN(2)),
				fmt.Sprint("SETRANGE k ", at, " ", strings.Repeat("r", 1+rng.IntN(200))),
				fmt.Sprint("SETRANGE k ", size-rng.IntN(100), " ", at),
				fmt.Sprint("BITFIELD k INCRBY i64 ", at*8+3, " -1 SET u5 ", at, " 21"),
				"APPEND k tail",
			}[rng.IntN(5)]
			require.NotRegexp(t, "^-", r.do(strings.Fields(line)...))
		}
	}
	r.do("SETRANGE", "k", fmt.Sprint(size), "x")
	for range 4 {
		before, snapshot, out := r.do("GET", "k"), r.Snapshot(), meddler{change: change}
		change()
		_, err := snapshot.WriteTo(&out)
		require.NoError(t, err)
		snapshot.Release()
		restored := newRig(t, Options{})
		require.NoError(t, restored.Restore(&out))
		require.True(t, before == restored.do("GET", "k"), "the snapshot has a later change")
	}
}

func TestASnapshotDoesNotDoubleALongString(t *testing.T) {
	const size = 16 << 20
	r := newRig(t, Options{})
	r.do("SETRANGE", "k", fmt.Sprint(size), "x")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	snapshot := r.Snapshot()
	r.do("SETBIT", "k", "7", "1")
	snapshot.Release()
	r.do("SETBIT", "k", "8", "1")
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(size/8))
}
