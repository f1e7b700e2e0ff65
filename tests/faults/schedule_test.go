package faults

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A schedule is what one run does to its cluster. The seed fixes that and each
// client's dice, but not how their commands interleave.
type schedule struct {
	seed      uint64
	steps     []step
	snapshots bool // the nodes take them all the while
	bug       string
	focus     []string // the objects to use; all if empty
}

// A step starts some faults, lets them last, and heals them.
type step struct {
	faults []string
	victim role // of the first fault; that of a second is any node
	lasts  time.Duration
	ops    int // and for this many operations more
}

type role string

const (
	leader   role = "the leader"
	follower role = "a follower"
)

const stepsPerSchedule = 4

func newSchedule(seed uint64) schedule {
	dice := rand.New(rand.NewPCG(seed, 0))
	s := schedule{seed: seed, snapshots: dice.IntN(3) > 0}
	// Neighbouring seeds take the faults in turn, so that a few try them all.
	inTurn, overlapping := names(faults()), names(overlappingFaults())
	for i := range uint64(stepsPerSchedule) {
		first := inTurn[(seed*stepsPerSchedule+i)%uint64(len(inTurn))]
		next := step{faults: []string{first}, victim: oneOf(dice, leader, leader, follower)}
		if second := oneOf(dice, overlapping...); dice.IntN(2) == 0 {
			next.faults = append(next.faults, second)
		}
		// Around the lease, around an election, and past the 2 s of a held command.
		next.lasts = oneOf[time.Duration](dice, 250, 350, 500, 700, 1000, 2300)*time.Millisecond + upTo(dice, 100*time.Millisecond)
		s.steps = append(s.steps, next)
	}
	dice.Shuffle(len(s.steps), func(i, j int) { s.steps[i], s.steps[j] = s.steps[j], s.steps[i] })
	return s
}

func (s schedule) String() string {
	lines := []string{fmt.Sprintf("seed %d, snapshots %v", s.seed, s.snapshots)}
	for _, step := range s.steps {
		lines = append(lines, step.String())
	}
	return strings.Join(lines, "\n  ")
}

func (s step) String() string {
	return fmt.Sprintf("%s, on %s for %v", strings.Join(s.faults, " + "), s.victim, s.lasts.Round(time.Millisecond))
}

func names(faults map[string]fault) []string { return slices.Sorted(maps.Keys(faults)) }

func oneOf[V any](dice *rand.Rand, choices ...V) V { return choices[dice.IntN(len(choices))] }

func upTo(dice *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(dice.Int64N(int64(limit)))
}

func TestFourSeedsTryEveryFault(t *testing.T) {
	untried := faults()
	for seed := range uint64(4) {
		require.Equal(t, newSchedule(seed+1), newSchedule(seed+1))
		for _, step := range newSchedule(seed + 1).steps {
			delete(untried, step.faults[0])
		}
	}
	require.Empty(t, names(untried))
}
