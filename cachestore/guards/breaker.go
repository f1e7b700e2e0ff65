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
	probe   place
	loads.Backoff
}

func (b *breaker) isProbe(id LoadID) bool { return b.Active() && b.probe.LoadID == id }

// finish counts the end of a load. Once the breaker is open only probes lengthen its delay:
// other loads began before it opened, and tell nothing new.
func (b *breaker) finish(threshold int, id LoadID, now int64, outcome Outcome, message []byte) {
	probed := b.isProbe(id)
	if probed {
		b.probe = place{}
	}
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
		b.Fail(now, maxBreakerDelay, message)
	}
}

// Open reports whether the breaker has tripped.
func (g *Guard) Open() bool { return g.breaker.Active() }

// BreakerRefuses reports whether the breaker is open, and it is not this key's turn to probe.
func (g *Guard) BreakerRefuses(now int64, keyHasFailed bool) bool {
	next := g.breaker.Ends()
	if keyHasFailed {
		next += failedKeyDelay
	}
	return g.Open() && (now < next || now < g.breaker.probe.until)
}

// BreakerMessage is what Finish was told of the failure that last delayed the breaker.
func (g *Guard) BreakerMessage() string { return g.breaker.Message }
