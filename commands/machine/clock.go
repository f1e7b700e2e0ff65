package machine

import (
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/rules"
)

// MaxSkew is how far apart two clocks may be and still agree.
const MaxSkew = time.Second

const (
	// minStep is the least jump of the time of day that moves the offset. The log's time
	// follows a smaller one, so that ordinary corrections change no key's EXPIRETIME.
	minStep = int64(5 * time.Second / time.Microsecond)
	// sameOffset is how near, in milliseconds, a clock that is put right must come to an
	// earlier offset for that to be used again. Another node's clock is known only to
	// within a round trip, which is long on a busy machine.
	sameOffset = int64(MaxSkew / time.Millisecond)
)

// A Clock tells a node the log's time between entries. That is the time of day plus an
// offset, which takes up any step of the time of day, so that a ttl lasts as long as it
// should and the log's time never goes back.
//
// A leader sets its Clock with Stamp, and a follower with Follow. In between it runs by
// the monotonic clock. It is no part of the state: its readings reach that only as a Stamp.
// Its times are in microseconds, and each argument of type time.Time is a reading of time.Now.
type Clock struct {
	started time.Time
	log     *slog.Logger
	slept   func() time.Duration // how long the machine has been suspended

	logged, offset atomic.Int64 // the store's time and offset
	base           atomic.Int64 // the log's time as of started, or 0 until the Clock is set

	mu sync.Mutex
	// least is like base, but errs towards the past. It runs 1% slow, so that a time of
	// day that is a little behind catches up.
	least   int64
	leading bool          // this node has stamped the log, and no other has since
	former  int64         // the offset before the last step
	asleep  time.Duration // slept, when it was last read
}

// TimeOfDay returns what this node's own clock shows, right or wrong.
func TimeOfDay(at time.Time) int64 { return at.UnixMicro() }

// Clock returns the machine's clock.
func (m *Machine) Clock() *Clock { return &m.clock }

func (c *Clock) elapsed(at time.Time) int64 { return at.Sub(c.started).Microseconds() }

func slowly(micros int64) int64 { return micros - micros/100 }

// saw notes the log's time. The writer calls it.
func (c *Clock) saw(store *cachestore.Store) {
	c.logged.Store(store.Micros())
	c.offset.Store(store.Offset())
}

// Offset is how many milliseconds the log's time is ahead of the time of day.
func (c *Clock) Offset() int64 { return c.offset.Load() }

// Time returns the log's time, by which deadlines are judged. It takes no lock.
func (c *Clock) Time(at time.Time) time.Time {
	if base := c.base.Load(); base != 0 {
		return time.UnixMicro(base + c.elapsed(at))
	}
	return time.UnixMicro(max(c.byOwnClock(at), c.logged.Load()))
}

func (c *Clock) byOwnClock(at time.Time) int64 { return TimeOfDay(at) + c.Offset()*1000 }

// Skew is how far this node's own clock is ahead of the cluster's time of day.
func (c *Clock) Skew(at time.Time) time.Duration {
	return time.UnixMicro(c.byOwnClock(at)).Sub(c.Time(at))
}

// AtLeast returns a time that the log's has surely reached, whatever this node's own clock shows.
func (c *Clock) AtLeast(at time.Time) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.raise(at, c.logged.Load())
}

// raise notes that the log's time has reached micros, and returns what AtLeast would.
func (c *Clock) raise(at time.Time, micros int64) int64 {
	passed := slowly(c.elapsed(at))
	c.least = max(c.least, micros-passed)
	return c.least + passed
}

// Follow sets the Clock by the leader's, which showed micros at some moment between asked
// and answered. A leader of release 0.1.0 gives 0, which leaves only this node's own clock.
func (c *Clock) Follow(micros int64, asked, answered time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	least := c.raise(answered, max(micros, c.logged.Load()))
	own := max(c.byOwnClock(answered), least) - c.elapsed(answered)
	earliest, latest := micros-c.elapsed(answered), micros-c.elapsed(asked)
	switch base := c.base.Load(); {
	case earliest <= base && base <= latest:
	case micros == 0 || own <= latest && c.byOwnClock(answered) >= micros:
		c.base.Store(own)
	default:
		// To be early costs a read a tick, but to be late would show it an expired key.
		c.base.Store(latest)
	}
}

// Lead must come before a new leader's first Stamp. That one cannot tell a step forward
// from time that has passed while the node was stopped or cut off.
func (c *Clock) Lead() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leading, c.asleep = false, c.slept()
}

// Stamp sets the Clock by the cluster's time of day, and returns the next entry's stamp.
// If its Offset is new, it must be applied before Stamp is called again.
func (c *Clock) Stamp(at time.Time, timeOfDay int64, version rules.Version) Stamp {
	c.mu.Lock()
	defer c.mu.Unlock()
	least, offset := c.raise(at, c.logged.Load()), c.Offset()
	expected := least
	if c.leading {
		expected = max(least, c.base.Load()+c.elapsed(at))
	}
	step := timeOfDay + offset*1000 - expected
	if version >= rules.V2 && (step < -minStep || step > minStep && c.leading) {
		offset = c.offsetAfter(step)
	}
	micros := c.raise(at, timeOfDay+offset*1000)
	c.base.Store(micros - c.elapsed(at))
	c.leading = true
	return Stamp{Micros: micros, Offset: offset, Seed: rand.Uint64(), Rules: version}
}

// offsetAfter returns the offset that takes up a step of the time of day.
func (c *Clock) offsetAfter(step int64) int64 {
	old, asleep := c.Offset(), c.slept()
	if step > 0 {
		// The monotonic clock stops while the machine is suspended, but that time has passed.
		step = max(step-(asleep-c.asleep).Microseconds(), 0)
	}
	c.asleep = asleep
	if 0 <= step && step <= minStep {
		return old
	}
	offset := old - step/1000
	for _, known := range []int64{c.former, 0} {
		if max(offset-known, known-offset) <= sameOffset {
			offset = known
		}
	}
	// A clock that was ahead may have been put right while the node was stopped. If that
	// explains most of the offset, the rest is the time for which it was stopped.
	if !c.leading && old/2 < offset && offset < 0 {
		offset = 0
	}
	c.former = old
	c.log.Warn("the time of day has stepped against the log's time; keys keep the time that they had left",
		"step", time.Duration(old-offset)*time.Millisecond, "offset", time.Duration(offset)*time.Millisecond)
	return offset
}
