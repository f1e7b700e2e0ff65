package monitor

import (
	"math/rand/v2"

	"github.com/corral-cache/corral/server/diagnose"
)

// A role is what a caller did about its miss.
type role uint8

const (
	loaded    role = iota // it was granted a load
	refreshed             // it was granted a reload of a value that is held
	gotNull               // it used a plain read, and so went to the origin unasked
	claimed               // it used a plain read, which AUTO let go to the origin
	waited                // another caller held the lock
	throttled             // a guard's budget was spent
)

// A draw is one sampled event, which stands for weight of them.
type draw struct {
	diagnose.ID
	key     []byte
	weight  int64
	role    role
	plain   bool
	library string
}

// A sample is a bounded, unbiased selection from a stream of events. When it is
// full it drops about half, and from then on takes half as many.
type sample struct {
	draws  []draw // those past its length have buffers to reuse
	stride int64  // the least weight that a draw has
}

func newSample(size int) sample { return sample{make([]draw, 0, size), 1} }

// survives gives a draw that is lighter than the stride its fair chance.
func (s *sample) survives(d *draw) bool {
	if d.weight < s.stride && rand.Int64N(s.stride) >= d.weight {
		return false
	}
	d.weight = max(d.weight, s.stride)
	return true
}

// add copies the key, if it takes the draw.
func (s *sample) add(d draw) {
	for len(s.draws) == cap(s.draws) {
		s.thin()
	}
	if s.survives(&d) {
		s.draws = s.draws[:len(s.draws)+1]
		slot := &s.draws[len(s.draws)-1]
		d.key = append(slot.key[:0], d.key...)
		*slot = d
	}
}

func (s *sample) thin() {
	s.stride *= 2
	kept := 0
	for i := range s.draws {
		if s.survives(&s.draws[i]) {
			s.draws[kept], s.draws[i] = s.draws[i], s.draws[kept]
			kept++
		}
	}
	s.draws = s.draws[:kept]
}

// restart empties the sample, and has it take everything again.
func (s *sample) restart() { s.draws, s.stride = s.draws[:0], 1 }

// moveTo passes the draws on. The stride stays, since more of the same is to come.
func (s *sample) moveTo(other *sample) {
	for _, d := range s.draws {
		other.add(d)
	}
	s.draws = s.draws[:0]
}
