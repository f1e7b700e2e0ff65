package monitor

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/server/diagnose"
)

type rig struct {
	*Monitor
	at      time.Time
	table   *commands.Table
	session *machine.Session
}

func newRig(t *testing.T) *rig {
	state := machine.New(machine.Options{})
	t.Cleanup(state.Close)
	r := &rig{at: time.Unix(2e9, 0), table: commands.NewTable(machine.Families()), session: state.NewSession(nil)}
	r.Monitor = New(state, func() time.Time { return r.at })
	require.NoError(t, state.Apply(machine.Stamp{Micros: r.at.UnixMicro(), Seed: 1}, []machine.Write{r.session.Pack(r.requests("SET held v", "BF.ADD ids 1"))}))
	return r
}

func (r *rig) requests(lines ...string) (reqs []commands.Request) {
	for _, line := range lines {
		var req commands.Request
		for word := range strings.FieldsSeq(line) {
			req.Args = append(req.Args, []byte(word))
		}
		req.Cmd, req.Err = r.table.Resolve(req.Args)
		reqs = append(reqs, req)
	}
	return reqs
}

func (r *rig) read(reqs []commands.Request) {
	r.session.Out.Truncate(0)
	n, _ := r.session.Read(reqs, r.at, commands.View{AtLogTime: true})
	r.recorders[0].Record(&r.session.Meter, &Run{Requests: reqs[:n]})
}

func (r *rig) tick() {
	r.at = r.at.Add(diagnose.TickTime)
	r.Tick()
}

func TestCountingAllocatesNothing(t *testing.T) {
	r := newRig(t)
	reqs := r.requests("GET held", "GETORLOCK held", "GET none", "BF.CHECK ids 2")
	for range 10 * sampleSize {
		r.read(reqs) // until every buffer has its size
	}
	require.Zero(t, testing.AllocsPerRun(1000, func() { r.read(reqs) }))
	require.EqualValues(t, 2*(10*sampleSize+1001), r.Totals().Counts[Hits])
}

// The hot keys have fixed places in the pipeline, which a fixed stride would miss.
func TestTopKeysAreTrueInBoundedMemory(t *testing.T) {
	r, random := newRig(t), rand.New(rand.NewPCG(1, 1))
	for range 60 {
		for range 500 {
			cold := func() string { return fmt.Sprint("GET cold:", random.Int()) }
			r.read(r.requests("GET first", cold(), "GET second", cold(), "GET first", cold(), cold(), cold()))
		}
		r.tick()
		require.LessOrEqual(t, len(r.top.keys), 2*keptKeys)
		require.LessOrEqual(t, len(r.ticks), keptTicks)
	}
	top := r.Assess(nil).Top
	require.Len(t, top, MaxTopKeys)
	require.Equal(t, "first second", top[0].Key+" "+top[1].Key)
	require.InEpsilon(t, 2000, top[0].Rate, 0.1)
	require.InEpsilon(t, 1000, top[1].Rate, 0.15)

	for range time.Minute/diagnose.TickTime + 1 {
		r.tick()
	}
	require.Empty(t, r.Assess(nil).Top)
}

func TestASlowPipelineIsLoggedUnderItsLikeliestCause(t *testing.T) {
	r := newRig(t)
	r.Slow.Add(r.requests("GET a", "KEYS *", "HGETALL h", "SET a long-value"), SlowEntry{Took: 20 * time.Millisecond})
	entries := r.Slow.Entries()
	require.Len(t, entries, 1)
	require.Equal(t, []string{"KEYS", "*", "... (timed with 3 other commands)"}, entries[0].Args)
}

func TestAReportThatCannotBeReadIsLeftOut(t *testing.T) {
	r := newRig(t)
	require.Equal(t, 2, r.Assess([][]byte{nil, []byte("junk"), newRig(t).Report()}).Nodes)
}

func (r *rig) readAt(perSecond int, d time.Duration, line string) {
	for range d / diagnose.TickTime {
		for range perSecond / 2 {
			r.read(r.requests(line))
		}
		r.tick()
	}
}

func TestAHotKeyHasItsRateWithinSeconds(t *testing.T) {
	r := newRig(t)
	r.readAt(100, time.Minute, "GET old")
	r.readAt(300, HotTime, "GET held")
	hot := r.Assess(nil).Hot
	require.Len(t, hot, 1)
	require.InDelta(t, 300, hot[0].Rate, 1)
}

func TestTheLastSecondsOfADeadNodeStayInTheChart(t *testing.T) {
	survivor, dead := newRig(t), newRig(t)
	dead.readAt(200, 3*time.Second, "GET held")
	survivor.readAt(0, 3*time.Second, "")
	survivor.Assess([][]byte{dead.Report()})
	for range 15 {
		survivor.readAt(0, time.Second, "")
		var reads float64
		for _, p := range survivor.Assess(nil).Points {
			reads += p.Reads * diagnose.TickTime.Seconds()
		}
		require.InDelta(t, 600, reads, 1)
	}
	require.Empty(t, survivor.reported)
}
