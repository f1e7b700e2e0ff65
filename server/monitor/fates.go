package monitor

import (
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/server/diagnose"
)

// Whether the origin has a key shows in what follows the miss. Every node applies
// every write, so a node need only look its own misses up again a little later.

const (
	// A missed key that is still not stored after this long is taken not to exist.
	// Where the origin has lately been slower than that, it gets longer.
	patience     = time.Second
	longPatience = 3 * time.Second

	// A guard that has turned callers away is in control of its loads, and is taken
	// to be so for this long.
	containedTime = time.Minute

	maxHerds    = 12
	maxExamples = 16
)

// A miss is all the sampled misses of one key in one tick.
type miss struct {
	diagnose.Herd
	refreshed bool
	throttled float64
	// unasked says that a plain read went to the origin without a place in any budget.
	unasked bool

	guard    *guardName
	class    diagnose.Class
	known    bool // its class is beyond doubt
	loading  bool
	late     bool // it was stored after its patience had run out
	lookedAt time.Time
}

type guardName struct {
	db     int
	prefix string
}

// sumByKey sums a tick's draws by key.
func sumByKey(draws []draw) []*miss {
	var all []*miss
	byID := make(map[diagnose.ID]*miss, len(draws))
	for _, d := range draws {
		m := byID[d.ID]
		if m == nil {
			m = &miss{Herd: diagnose.Herd{Example: diagnose.Example{ID: d.ID, Key: string(d.key), Library: d.library}}}
			byID[d.ID], all = m, append(all, m)
		}
		weight := float64(d.weight)
		m.Plain, m.unasked = m.Plain || d.plain, m.unasked || d.role == gotNull
		if d.role == throttled {
			m.throttled += weight
			continue
		}
		m.Weight, m.Samples, m.refreshed = m.Weight+weight, m.Samples+1, m.refreshed || d.role == refreshed
		if d.role != waited {
			m.Loads += weight
		}
	}
	return all
}

// look finds out what has become of a key, which was last missed at the given time.
func (m *miss) look(view *cachestore.Txn, missed, now time.Time) {
	fate := view.Store().Fate(m.DB, m.Hash)
	g := view.In(m.DB).Guards().Of([]byte(m.Key))
	if limiting := view.In(m.DB).Guards().Limiting([]byte(m.Key)); limiting != nil {
		m.guard = &guardName{m.DB, limiting.Prefix}
	}
	if m.lookedAt.IsZero() && g != nil {
		m.Guarded = m.Plain && g.Auto || !m.Plain && g.Stale != 0
	}
	m.Loss = fate.Loss
	if m.refreshed {
		m.Loss = cachestore.Expired
	}
	held, value := fate.Item.Kind != object.None, fate.Item.Value
	m.known, m.loading = true, fate.Loading
	switch {
	case fate.Marked:
		m.class = diagnose.Missing
	case m.Loss == cachestore.Expired || m.Loss == cachestore.Evicted:
		m.class = diagnose.Lapsed
	case m.Plain && fate.Item.Kind == object.String && (diagnose.IsNull(value) || g != nil && g.HasAbsentAs && g.AbsentAs == string(value)):
		m.class, m.StoresNull, m.Null = diagnose.Missing, true, string(value)
	case held && fate.Item.Deadline != 0 && fate.Item.Deadline <= missed.UnixMilli()+view.Store().Offset():
		m.class, m.Loss = diagnose.Lapsed, cachestore.Expired // and is yet to be swept
	case held || m.Loss != cachestore.NotLost:
		m.class, m.late = diagnose.Cold, m.lookedAt.Sub(missed) >= patience/2
	default:
		m.known = false
	}
	m.lookedAt = now
}

// classify returns a key's class, unless it is too early to say. A load that has
// been granted says itself whether the origin has the row, however long it takes.
func (m *miss) classify(overdue bool) (diagnose.Class, bool) {
	switch {
	case m.known:
		return m.class, true
	case m.loading:
		return diagnose.Cold, overdue || m.Weight > m.Loads
	}
	return diagnose.Missing, overdue
}

// summarize adds to a tick what its misses show.
func summarize(t diagnose.Tick, misses []*miss, overdue bool, contained func(guardName) bool) diagnose.Tick {
	var byClass [diagnose.Classes][]*miss
	throttles := map[guardName]float64{}
	for _, m := range misses {
		if m.guard != nil && m.throttled > 0 {
			throttles[*m.guard] += m.throttled
		}
		class, ok := m.classify(overdue)
		if !ok {
			t.Unsettled += m.Loads
			continue
		}
		if class != diagnose.Missing && m.Samples > 1 {
			t.Herds = append(t.Herds, m.Herd)
		}
		if m.Loads > 0 && (class == diagnose.Missing || m.guard == nil || m.unasked || !contained(*m.guard)) {
			byClass[class] = append(byClass[class], m)
		}
	}
	for class, members := range byClass {
		t.Groups[class] = group(members)
	}
	diagnose.SortHerds(t.Herds)
	t.Herds = t.Herds[:min(len(t.Herds), maxHerds)]
	for g, weight := range throttles {
		if len(t.Contained) < maxExamples {
			t.Contained = append(t.Contained, diagnose.Example{ID: diagnose.ID{DB: g.db}, Key: g.prefix, Weight: weight})
		}
	}
	return t
}

// group takes its examples at even steps through the loads.
func group(members []*miss) diagnose.Group {
	g := diagnose.Group{Keys: len(members)}
	for _, m := range members {
		g.Loads += m.Loads
	}
	step := g.Loads / maxExamples
	ahead := step / 2
	for _, m := range members {
		e := m.Example
		for e.Weight, ahead = 0, ahead-m.Loads; ahead < 0; ahead += step {
			e.Weight += step
		}
		if e.Weight > 0 {
			g.Examples = append(g.Examples, e)
		}
	}
	return g
}
