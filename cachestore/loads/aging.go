package loads

import (
	"math/rand/v2"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/table"
)

const (
	// Forever is the stale window of a value that is never dropped, and the ttl of one that stays fresh.
	Forever = table.Forever
	// Never is when a value with the ttl Forever turns stale.
	Never = 1 << 62
	// MaxDuration is the longest ttl, stale window or jitter: ten years.
	MaxDuration = 3653 * 24 * 3600 * 1000
)

// Aging says how a value ages after its ttl. What is not set falls to a default.
type Aging struct {
	HasStale, HasJitter bool
	Stale               int64
	Jitter              int64 // a time, or
	JitterPPM           int64 // parts per million of the ttl
}

// Or fills in what a does not set.
func (a Aging) Or(defaults Aging) Aging {
	if !a.HasStale {
		a.HasStale, a.Stale = defaults.HasStale, defaults.Stale
	}
	if !a.HasJitter {
		a.HasJitter, a.Jitter, a.JitterPPM = defaults.HasJitter, defaults.Jitter, defaults.JitterPPM
	}
	return a
}

// OrStale fills in the stale window, if a has none.
func (a Aging) OrStale(window int64) Aging { return a.Or(Aging{HasStale: true, Stale: window}) }

// Spread is the most that jitter changes a ttl by.
func (a Aging) Spread(ttl int64) int64 { return a.Jitter + ttl*a.JitterPPM/1e6 }

// NewItem makes an item that is fresh for ttl, plus its jitter, and then stale.
func (a Aging) NewItem(value []byte, now, ttl int64, random *rand.Rand) table.Item {
	it := table.Item{Kind: object.String, Flags: table.Timed, Value: value, FreshUntil: now + ttl, Window: a.Stale}
	if ttl == Forever {
		it.FreshUntil = Never
		return it
	}
	if jitter := a.Spread(ttl); jitter > 0 {
		it.FreshUntil += random.Int64N(jitter + 1)
	}
	if it.Window != Forever {
		it.Deadline = it.FreshUntil + it.Window
	}
	return it
}
