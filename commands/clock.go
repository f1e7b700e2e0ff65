package commands

import (
	"sync/atomic"
	"time"
)

// A clock is a node's time of day or, while that is behind the log's time, the log's
// time carried forward. The log's cannot go back, so after a leader whose clock was
// ahead nothing would otherwise expire until the time of day had caught up.
// It is no part of the state: its readings reach that only as a leader's Stamp.
type clock struct {
	started time.Time
	// base is the log's time as of started, in microseconds. An entry is applied
	// after it was stamped, so this errs towards the past and cannot creep ahead.
	base atomic.Int64
}

// elapsed is monotonic, and 1% slow so that the time of day does catch up.
func (c *clock) elapsed(at time.Time) int64 {
	micros := at.Sub(c.started).Microseconds()
	return micros - micros/100
}

// saw notes the log's time. The writer calls it.
func (c *clock) saw(micros int64) {
	if base := micros - c.elapsed(time.Now()); base > c.base.Load() {
		c.base.Store(base)
	}
}

// Time turns a reading of time.Now into the time by which deadlines are judged.
func (m *Machine) Time(at time.Time) time.Time {
	return time.UnixMicro(max(at.UnixMicro(), m.clock.base.Load()+m.clock.elapsed(at)))
}

// Now is the present Time, with which a leader stamps the log.
func (m *Machine) Now() time.Time { return m.Time(time.Now()) }
