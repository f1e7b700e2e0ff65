package monitor

import (
	"maps"
	"slices"
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/server/diagnose"
)

// keptTicks leaves a judge two seconds in which to collect a tick for the last time.
const keptTicks = diagnose.Span + 4

// A tick is this node's share of a diagnose.Tick.
type tick struct {
	exact  diagnose.Tick
	misses []*miss
	last   time.Time // when its last miss had been made
}

// collect moves what the recorders have gathered into the open tick, and opens the
// next one if that is due.
func (m *Monitor) collect(now time.Time) {
	m.top.advance(m.collected)
	before, drawn := m.counts, false
	m.counts = Counts{}
	for _, r := range m.recorders {
		r.mu.Lock()
		m.counts.add(&r.totals.Counts)
		drawn = drawn || len(r.misses.draws) > 0
		r.reads.moveTo(&m.reads)
		r.misses.moveTo(&m.misses)
		if diagnose.TickAt(now) != diagnose.TickAt(m.collected) {
			r.reads.restart()
			r.misses.restart()
		}
		r.mu.Unlock()
	}
	m.top.add(m.reads.draws)
	m.reads.restart()

	t := m.openTick()
	m.countInto(&t.exact, &before)
	if drawn {
		t.misses, t.last = sumByKey(m.misses.draws), now
	}
	m.collected = now
	if diagnose.TickAt(now) != t.exact.Index {
		m.misses.restart()
	}
}

// openTick returns the tick in which the last collection was made. All that has
// happened since is counted in it.
func (m *Monitor) openTick() *tick {
	index := diagnose.TickAt(m.collected)
	m.ticks = slices.DeleteFunc(m.ticks, func(t *tick) bool { return t.exact.Index <= index-keptTicks || t.exact.Index > index })
	if n := len(m.ticks); n == 0 || m.ticks[n-1].exact.Index != index {
		m.ticks = append(m.ticks, &tick{exact: diagnose.Tick{Index: index}})
	}
	return m.ticks[len(m.ticks)-1]
}

func (m *Monitor) countInto(t *diagnose.Tick, before *Counts) {
	since := func(counters ...Counter) (sum float64) {
		for _, c := range counters {
			sum += float64(m.counts[c] - before[c])
		}
		return sum
	}
	t.Reads += since(Hits, Misses, AbsentReads)
	t.Hits += since(Hits)
	t.Absent += since(AbsentReads)
	t.Loads += since(LoadsGranted, PlainMisses)
	t.Commands += since(Commands)
	t.Held += since(HeldReads)
	t.TagChanges += since(TagInvalidations)
	m.machine.View(func(view *cachestore.Txn) {
		store, keys := view.Store(), 0
		for db := range cachestore.Databases {
			keys += store.Census(db).Keys
		}
		if diagnose.IsFilling(store.Unevictable(), store.Settings.MaxMemory) { // or else the write was too large
			t.Refused += since(OOMReplies)
		}
		lapses := store.Counts.Expired + store.Counts.Evicted
		t.Keys, t.Lapses, m.lapses = float64(keys), t.Lapses+float64(lapses-m.lapses), lapses
	})
}

// review looks up the misses whose fate is open, and sums the ticks up.
func (m *Monitor) review(now time.Time) (summaries []diagnose.Tick) {
	var stored, late float64
	for _, t := range m.ticks {
		m.lookUp(t, now)
		for _, miss := range t.misses {
			if miss.guard != nil && miss.throttled > 0 {
				m.throttled[*miss.guard] = t.last
			}
			if miss.known && miss.class == diagnose.Cold && miss.Loss == cachestore.NotLost {
				stored++
				if miss.late {
					late++
				}
			}
		}
	}
	maps.DeleteFunc(m.throttled, func(_ guardName, at time.Time) bool { return now.Sub(at) > containedTime })

	limit := patience
	if late > stored/10 {
		limit = longPatience
	}
	contained := func(g guardName) bool { return !m.throttled[g].IsZero() }
	for _, t := range m.ticks {
		summaries = append(summaries, summarize(t.exact, t.misses, now.Sub(t.last) >= limit, contained))
	}
	return summaries
}

// lookUp holds the machine for one tick at a time, and for each key not more often
// than its fate could matter.
func (m *Monitor) lookUp(t *tick, now time.Time) {
	due := func(miss *miss) bool { return !miss.known && now.Sub(miss.lookedAt) >= diagnose.TickTime/2 }
	if !slices.ContainsFunc(t.misses, due) {
		return
	}
	m.machine.View(func(view *cachestore.Txn) {
		for _, miss := range t.misses {
			if due(miss) {
				miss.look(view, t.last, now)
			}
		}
	})
}
