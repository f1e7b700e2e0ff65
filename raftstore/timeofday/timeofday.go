// Package timeofday decides which of the voters' clocks a leader is to believe.
// It reads no clock and makes no call. Times are in microseconds.
package timeofday

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"github.com/corral-cache/corral/commands/machine"
)

// maxAge is how long a reading counts after its voter has fallen silent.
const maxAge = 10 * time.Second

// A Reading is what a voter says of the time. It is zero for a voter that cannot say.
type Reading struct {
	Clock int64 // its own time of day
	Log   int64 // a time that it knows the log's to have reached
}

// A sample is a Reading that was taken at some moment between asked and answered.
type sample struct {
	Reading
	voter           string
	asked, answered time.Time
}

// A Poll holds the other voters' latest readings. It carries them forward by the
// monotonic clock, so a step of this node's own time of day is outvoted at once.
type Poll struct {
	mu      sync.Mutex
	voters  int // this node among them
	samples []sample
	clocks  []int64 // reused by Decide
}

// Record replaces a voter's reading.
func (p *Poll) Record(voter string, r Reading, asked, answered time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.samples = slices.DeleteFunc(p.samples, func(s sample) bool { return s.voter == voter })
	p.samples = append(p.samples, sample{r, voter, asked, answered})
}

// SetVoters says how many voters there are.
func (p *Poll) SetVoters(n int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.voters = n
}

// Quorate reports whether a majority has answered, counting this node.
func (p *Poll) Quorate() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.voters > 0 && 1+len(p.samples) > p.voters/2
}

// Decide returns the time of day, given this node's own reading and the log's offset from
// the time of day. It believes a clock with which a majority agrees. If there is none, as
// when one of three nodes is down and the others differ, it believes the clock that is
// nearest to the time of day that was last agreed on, which the log knows.
func (p *Poll) Decide(at time.Time, own Reading, offset int64) int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clocks = append(p.clocks[:0], own.Clock)
	log := own.Log
	for _, s := range p.samples {
		age := at.Sub(s.answered)
		if s.Clock == 0 || age > maxAge {
			continue
		}
		// Of the times that the voter's clock may show by now, take the nearest to our own.
		earliest, latest := s.Clock+age.Microseconds(), s.Clock+at.Sub(s.asked).Microseconds()
		p.clocks = append(p.clocks, min(max(own.Clock, earliest), latest))
		log = max(log, s.Log)
	}
	best := slices.MinFunc(p.clocks, func(a, b int64) int { return cmp.Compare(distance(a, log-offset), distance(b, log-offset)) })
	if i := slices.IndexFunc(p.clocks, p.hasMajority); i >= 0 {
		best = p.clocks[i]
	}
	if agree(best, own.Clock) {
		return own.Clock
	}
	return best
}

func (p *Poll) hasMajority(clock int64) bool {
	n := 0
	for _, other := range p.clocks {
		if agree(clock, other) {
			n++
		}
	}
	return n > p.voters/2
}

func agree(a, b int64) bool { return distance(a, b) <= machine.MaxSkew.Microseconds() }

func distance(a, b int64) int64 { return max(a-b, b-a) }
