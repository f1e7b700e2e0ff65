package machine

import (
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/rules"
)

// A clockRig is a leader whose monotonic clock and time of day a test moves apart.
type clockRig struct {
	*Machine
	t         *testing.T
	version   rules.Version
	at        time.Time
	wrongBy   time.Duration
	suspended time.Duration
}

func newClockRig(t *testing.T) *clockRig {
	r := &clockRig{Machine: New(Options{}), t: t, version: rules.Latest, at: time.Now()}
	t.Cleanup(r.Close)
	r.clock.slept = func() time.Duration { return r.suspended }
	r.after(0)
	return r
}

// after lets time pass, logs an entry, and returns how far the log's time has moved.
func (r *clockRig) after(d time.Duration) time.Duration {
	r.at = r.at.Add(d)
	before := r.store.Micros()
	stamp := r.clock.Stamp(r.at, r.at.Add(r.wrongBy+r.suspended).UnixMicro(), r.version)
	require.NoError(r.t, r.Apply(stamp, nil))
	require.GreaterOrEqual(r.t, stamp.Micros, before)
	return (time.Duration(stamp.Micros-before) * time.Microsecond).Round(10 * time.Millisecond)
}

func TestASmallStepLeavesTheOffsetAlone(t *testing.T) {
	r := newClockRig(t)
	r.wrongBy = 2 * time.Second
	require.Equal(t, 3*time.Second, r.after(time.Second))
	r.wrongBy = 0
	require.Equal(t, 99*time.Second, r.after(100*time.Second), "the log runs slow")
	require.Equal(t, time.Hour-time.Second, r.after(time.Hour), "until the time of day has caught up")
	require.Zero(t, r.store.Offset())
}

func TestALargeStepMovesOnlyTheOffset(t *testing.T) {
	r := newClockRig(t)
	for _, step := range []struct {
		wrongBy time.Duration
		offset  int64
	}{{-time.Hour, 3600_000}, {time.Minute, -60_000}, {-time.Hour + 3*time.Millisecond, 3600_000}, {3 * time.Millisecond, 0}} {
		r.wrongBy = step.wrongBy
		require.Equal(t, time.Second, r.after(time.Second))
		require.Equal(t, step.offset, r.store.Offset())
	}
}

func TestTimeSpentSuspendedOrStoppedCounts(t *testing.T) {
	r := newClockRig(t)
	r.suspended = time.Hour
	require.Equal(t, time.Hour, r.after(0))

	r.clock.Lead()
	r.wrongBy = time.Minute // to a new leader, this looks like a minute without one
	require.Equal(t, time.Minute, r.after(0))
	require.Zero(t, r.store.Offset())

	// The clock steps ahead, and is put right during ten minutes for which the node is stopped.
	r.wrongBy += 24 * time.Hour
	r.after(0)
	r.clock.Lead()
	r.wrongBy += 10*time.Minute - 24*time.Hour
	require.Equal(t, 10*time.Minute, r.after(0))
	require.Zero(t, r.store.Offset())
}

func TestAFollowerTakesTheLeadersTime(t *testing.T) {
	for _, ahead := range []time.Duration{-time.Hour, 0, time.Hour} {
		m := New(Options{})
		t.Cleanup(m.Close)
		at, leader := time.Now(), func(at time.Time) int64 { return at.Add(ahead).UnixMicro() }
		for _, delay := range []time.Duration{time.Second, time.Millisecond, time.Second} {
			m.clock.Follow(leader(at.Add(delay)), at, at.Add(2*delay))
			at = at.Add(2 * delay)
		}
		require.InDelta(t, leader(at), m.clock.Time(at).UnixMicro(), 1010)
		require.LessOrEqual(t, m.clock.AtLeast(at), leader(at)+1)
	}
}

func TestExtremeTimesOfDayDoNotOverflow(t *testing.T) {
	for _, offset := range []int64{-1e6, 0, 1e6} {
		m := New(Options{})
		t.Cleanup(m.Close)
		do := func(words ...string) string {
			var args [][]byte
			for _, word := range words {
				args = append(args, []byte(word))
			}
			w := m.NewSession(nil).Pack(m.Table.Append(nil, args))
			require.NoError(t, m.Apply(Stamp{Micros: 1e15, Offset: offset, Rules: rules.Latest}, []Write{w}))
			return string(w.Result.Replies)
		}
		do("SET", "k", "v", "PXAT", strconv.Itoa(math.MaxInt64))
		require.Contains(t, do("PEXPIRETIME", "k"), ":92233720368")
		do("PEXPIREAT", "k", strconv.Itoa(math.MinInt64))
		require.Equal(t, ":0\r\n", do("EXISTS", "k"))
		do("SET", "k", "v", "PXAT", "1000000")
		require.Equal(t, ":0\r\n", do("EXISTS", "k"))
	}
}
