package commands

import (
	"math/rand/v2"

	"github.com/corral-cache/corral/cachestore/rules"
)

// Random is the source of a log entry's random numbers.
type Random struct {
	rand.PCG
	seed     uint64
	commands uint64 // how many the entry has run, those of its scripts included
}

// BeginEntry takes the seed and the time from an entry's stamp.
func (r *Random) BeginEntry(seed uint64, micros int64) {
	r.seed, r.commands = seed, 0
	r.Seed(seed, uint64(micros))
}

// beginCommand gives a command numbers of its own, so that they do not depend on how many
// the commands before it drew. Under rules 1 an entry has only one series.
func (r *Random) beginCommand(version rules.Version) {
	if version >= rules.V2 {
		r.commands++
		r.Seed(r.seed, r.commands)
	}
}
