package guards

import (
	"slices"

	"github.com/corral-cache/corral/cachestore/loads"
)

// A key that has failed may probe only after the others have had their chance.
// Together these let loading resume within five seconds of a recovery.
const (
	maxBreakerDelay = 4_000
	failedKeyDelay  = 500
)

// A breaker opens when enough different keys have failed in a row. It then lets one load
// through after each delay, as a probe, and closes when any load succeeds.
type breaker struct {
	failing []uint64 // the hashes of the keys that have failed in a row
	probe   places   // one at most
	loads.Backoff
}

// finish counts the end of a load. Once the breaker is open only probes lengthen its delay:
// other loads began before it opened, and tell nothing new. Nor do the other keys of a probe
// that has failed.
func (b *breaker) finish(threshold int, id LoadID, now int64, outcome Outcome, message []byte) {
	probed := b.probe.holds(wholeGuard, id)
	b.probe.release(wholeGuard, id)
	if outcome == Succeeded {
		*b = breaker{}
	}
	if outcome != Failed || threshold == 0 || b.Active() && !probed {
		return
	}
	if !probed && !slices.Contains(b.failing, id.Key) {
		b.failing = append(b.failing, id.Key)
	}
	if len(b.failing) >= threshold {
		b.probe = places{}
		b.Fail(now, maxBreakerDelay, message)
	}
}

// Open reports whether the breaker has tripped.
func (g *Guard) Open() bool { return g.breaker.Active() }

// BreakerRefuses reports whether the breaker is open, and it is not l's turn to probe. A load
// shares the turn of its batch, and can borrow that of a load around it.
func (g *Guard) BreakerRefuses(l *Load, now int64, keyHasFailed bool) bool {
	if !g.Open() || g.breaker.probe.shares(wholeGuard, l, now) {
		return false
	}
	next := g.breaker.Ends()
	if keyHasFailed {
		next += failedKeyDelay
	}
	return now < next || g.breaker.probe.count(wholeGuard, now) > 0
}

// BreakerMessage is what Finish was told of the failure that last delayed the breaker.
func (g *Guard) BreakerMessage() string { return g.breaker.Message }
