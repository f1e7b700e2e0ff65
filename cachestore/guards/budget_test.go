package guards

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
)

// A modelQuery is the loads of one batch, as their caller sees them.
type modelQuery struct {
	loads  []*Load
	parent *modelQuery
	tenant int
	plain  bool
	began  int64
}

func (q *modelQuery) live(now int64) bool {
	return slices.ContainsFunc(q.loads, func(l *Load) bool { return now < l.Until })
}

// A model sends a guard random queries, and keeps its own account of them.
type model struct {
	*rand.Rand
	t       *testing.T
	guard   *Guard
	now     int64
	tokens  uint64
	queries []*modelQuery
	// twin is told only of the loads that have tokens.
	twin *Guard
}

func (m *model) live() []*modelQuery {
	return slices.DeleteFunc(slices.Clone(m.queries), func(q *modelQuery) bool { return !q.live(m.now) })
}

// atOrigin counts the live queries that are not waiting for one inside them.
func (m *model) atOrigin(counts func(*modelQuery) bool) (n int) {
	live, waiting := m.live(), map[*modelQuery]bool{}
	for _, q := range live {
		for around := q.parent; around != nil && counts(q); around = around.parent {
			waiting[around] = true
		}
	}
	for _, q := range live {
		if !waiting[q] && counts(q) {
			n++
		}
	}
	return n
}

func (m *model) recent(plainToo bool) (n int) {
	for _, q := range m.queries {
		if m.now-q.began < rateWindow && (plainToo || !q.plain) {
			n++
		}
	}
	return n
}

func (m *model) ask() {
	q := &modelQuery{tenant: m.IntN(3), plain: m.IntN(4) == 0, began: m.now}
	var inside []LoadID
	if live := m.live(); !q.plain && len(live) > 0 && m.IntN(2) == 0 {
		if parent := live[m.IntN(len(live))]; !parent.plain {
			q.parent, inside = parent, append([]LoadID{parent.loads[0].ID}, parent.loads[0].Inside...)
		}
	}
	call := m.tokens + 1
	for i := range 1 + m.IntN(4) {
		m.tokens++
		l := &Load{
			ID: LoadID{m.tokens, m.Uint64()}, Key: fmt.Appendf(nil, "t:%d:%d", q.tenant, i),
			Until: m.now + 1 + m.Int64N(3000), Call: call, Inside: inside, Plain: q.plain,
		}
		full := m.guard.Full(l, m.now, free)
		if !q.plain {
			require.Equal(m.t, m.twin.Full(l, m.now, free), full, "plain misses changed the answer to a GETORLOCK")
		}
		if full {
			require.Zero(m.t, i, "a batch was split")
			m.checkRefusal(q)
			return
		}
		if i == 0 && q.plain {
			require.Less(m.t, m.guard.Running(m.now), m.guard.MaxLoads)
			require.Less(m.t, m.recent(true), m.guard.Rate)
		}
		m.tell(l, func(g *Guard) { g.Start(l, m.now, rules.Latest) })
		q.loads = append(q.loads, l)
	}
	m.queries = append(m.queries, q)
}

// checkRefusal fails unless enough queries are running, or have just begun, to explain it.
func (m *model) checkRefusal(refused *modelQuery) {
	var all, ofTenant int
	for _, q := range m.live() {
		if refused.plain || !q.plain {
			all++
			if q.tenant == refused.tenant {
				ofTenant++
			}
		}
	}
	require.True(m.t, all >= m.guard.MaxLoads || ofTenant >= m.guard.Each || m.recent(refused.plain) >= m.guard.Rate)
}

func (m *model) tell(l *Load, news func(*Guard)) {
	news(m.guard)
	if !l.Plain {
		news(m.twin)
	}
}

func (m *model) step() {
	live := m.live()
	switch n := m.IntN(20); {
	case n < 8 || len(live) == 0:
		m.ask()
	case n < 15:
		q := live[m.IntN(len(live))]
		i := m.IntN(len(q.loads))
		l := q.loads[i]
		m.tell(l, func(g *Guard) { g.Finish(l, m.now, Outcome(n%3), nil) })
		q.loads = slices.Delete(q.loads, i, i+1)
	case n == 15:
		if l := live[m.IntN(len(live))].loads[0]; m.now < l.Until {
			l.Until = m.now + 1 + m.Int64N(3000)
			m.tell(l, func(g *Guard) { g.Extend(l) })
		}
	case n == 16:
		m.guard = restored(m.t, m.guard)
	default:
		m.now += m.Int64N(300)
	}
}

func encoded(t *testing.T, v object.Value) []byte {
	var buf bytes.Buffer
	e := object.NewEncoder(&buf)
	v.Encode(e)
	require.NoError(t, e.Flush())
	return buf.Bytes()
}

// restored takes a guard through a snapshot.
func restored(t *testing.T, g *Guard) *Guard {
	data := encoded(t, g.Clone())
	d := object.NewDecoder(bytes.NewReader(data))
	back := Decode(d).(*Guard)
	require.NoError(t, d.Err())
	require.Equal(t, encoded(t, g), encoded(t, back))
	require.Equal(t, g.Size(), back.Size())
	return back
}

func TestABudgetHoldsWhateverItsCallersDo(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		rule := Rule{Prefix: "t:*:", MaxLoads: 1 + random.IntN(5), Each: 1 + random.IntN(3), Rate: 2 + random.IntN(10)}
		m := &model{Rand: random, t: t, guard: &Guard{Rule: rule}, twin: &Guard{Rule: rule}, now: start}
		for range 400 {
			m.step()
			require.LessOrEqual(t, m.twin.Running(m.now), rule.MaxLoads, "seed %d", seed)
			require.LessOrEqual(t, m.atOrigin(func(q *modelQuery) bool { return !q.plain }), m.twin.Running(m.now), "seed %d", seed)
			for tenant := range 3 {
				require.LessOrEqual(t, m.atOrigin(func(q *modelQuery) bool { return !q.plain && q.tenant == tenant }), rule.Each, "seed %d", seed)
			}
			require.LessOrEqual(t, m.recent(false), rule.Rate, "seed %d", seed)
			require.Equal(t, m.recent(true), m.guard.Recent(m.now), "seed %d", seed)
		}
		last := &Load{Key: []byte("t:0:0"), Until: m.now + 5000}
		m.guard.Start(last, m.now+4000, rules.Latest)
		m.guard.Finish(last, m.now+4000, Succeeded, nil)
		require.Empty(t, m.guard.tokens.places.byLoad, "loads that never reported are forgotten")
		require.Empty(t, m.guard.tokens.places.byCall)
		require.Empty(t, m.guard.plain.places.taken)
	}
}

func TestABatchIsBounded(t *testing.T) {
	g, granted := &Guard{Rule: Rule{Rate: 2}}, 0
	for l := (&Load{Call: 1, Until: start + 10}); granted <= 2*MaxBatch && !g.Full(l, start, free); granted++ {
		l.ID.Token++
		g.Start(l, start, rules.Latest)
	}
	require.Equal(t, 2*MaxBatch, granted)
}

func TestALiteralStarSurvivesASnapshot(t *testing.T) {
	g := &Guard{Rule: Rule{Prefix: "t:*:", Literal: true, MaxLoads: 1}}
	require.True(t, restored(t, g).Literal)
	run(g, 1, start)
	require.True(t, restored(t, g).Literal)
	require.False(t, restored(t, &Guard{Rule: Rule{Prefix: "t:*:"}}).Literal)
}
