// Package faults runs clients against real nodes under seeded faults, and has
// Porcupine check what they saw against the manual's model.
package faults

import (
	"flag"
	"fmt"
	"testing"

	"github.com/corral-cache/corral/tests/harness"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first schedule")
	seeds     = flag.Uint64("seeds", 0, "how many schedules to run (default 4, or 2 under the race detector)")
)

func TestSchedules(t *testing.T) {
	t.Parallel()
	count := *seeds
	if count == 0 {
		if count = 4; harness.Raced {
			count = 2
		}
	}
	for i := range count {
		s := newSchedule(*firstSeed + i)
		t.Run(fmt.Sprint("seed ", s.seed), func(t *testing.T) {
			t.Parallel()
			t.Logf("%v\nto repeat: go test ./tests/faults -run Schedules -seed %d -seeds 1", s, s.seed)
			play(t, s).requireLinearizable(t)
		})
	}
}
