package guards

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/rules"
)

const start = 1_000_000

func free(int) {}

// run starts a load of key whose lock lasts 10 s.
func run(g *Guard, key uint64, now int64) *Load {
	l := &Load{ID: LoadID{Token: g.Granted + 1, Key: key}, Until: now + 10_000}
	g.Start(l, now, rules.Latest)
	return l
}

func TestAPlaceLastsUntilItsLoadFinishesOrItsLockEnds(t *testing.T) {
	g := &Guard{Rule: Rule{MaxLoads: 2}}
	first, second := run(g, 1, start), run(g, 2, start)
	require.True(t, g.Full(new(Load), start, free))
	g.Finish(&Load{ID: LoadID{first.ID.Token, 9}}, start, Abandoned, nil)
	require.True(t, g.Full(new(Load), start, free), "the token came with another key")
	g.Finish(first, start, Abandoned, nil)
	require.False(t, g.Full(new(Load), start, free))

	run(g, 3, start)
	second.Until = start + 20_000
	g.Extend(second)
	require.Equal(t, 2, g.Running(start+9_999))
	require.Equal(t, 1, g.Running(start+10_000))
}

func TestRateCountsStartsInASlidingWindow(t *testing.T) {
	g := &Guard{Rule: Rule{Rate: 2}}
	g.Finish(run(g, 1, start), start, Succeeded, nil)
	run(g, 2, start+500)
	require.True(t, g.Full(new(Load), start+rateWindow-1, free))
	require.False(t, g.Full(new(Load), start+rateWindow, free))
	require.Equal(t, 1, g.Recent(start+rateWindow))
}

func TestTheBreakerOpensProbesAndCloses(t *testing.T) {
	g := &Guard{Rule: Rule{Breaker: 2}}
	straggler := run(g, 7, start)
	g.Finish(run(g, 1, start), start, Failed, nil)
	g.Finish(run(g, 1, start), start, Failed, nil)
	require.False(t, g.Open(), "one key counts once")
	g.Finish(run(g, 2, start), start, Failed, nil)
	g.Finish(straggler, start, Failed, nil)
	require.True(t, g.BreakerRefuses(new(Load), start+99, false))
	require.False(t, g.BreakerRefuses(new(Load), start+100, false), "only a probe lengthens the delay")
	require.True(t, g.BreakerRefuses(new(Load), start+100, true), "a key that has failed waits longer")

	probe := run(g, 3, start+100)
	require.True(t, g.BreakerRefuses(new(Load), start+5000, false), "one probe runs at a time")
	g.Finish(probe, start+100, Failed, nil)
	require.True(t, g.BreakerRefuses(new(Load), start+299, false))
	g.Finish(run(g, 4, start+300), start+300, Succeeded, nil)
	require.False(t, g.Open())
}

func TestMatchJudgesTheWholeItem(t *testing.T) {
	r := Rule{Prefix: "p:"}
	_, err := r.SetMatch(`\d+|new`, rules.Latest)
	require.NoError(t, err)
	for key, want := range map[string]bool{"p:12": false, "p:new": false, "p:12x": true, "p:renew": true, "p:": true} {
		require.Equal(t, want, r.Malformed(r.Item([]byte(key)), rules.Latest, free), key)
	}
}
