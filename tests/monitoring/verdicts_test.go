package monitoring

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/server/diagnose"
	"github.com/corral-cache/corral/tests/harness"
)

var (
	familiar  = flag.Bool("familiar", false, "judge the seeds and key shapes that the rules were developed on")
	firstSeed = flag.Uint64("seed", 9000, "the first seed of the verdict tests")
)

func newPlot(t *testing.T, s story, run int) *plot {
	seed, shapes := *firstSeed+uint64(run), heldOutShapes()
	if *familiar {
		seed, shapes = uint64(run), familiarShapes()
	}
	r := rand.New(rand.NewPCG(seed, 1))
	p := &plot{world: newWorld(t, r, 1+2*r.IntN(2)), shape: shapes[r.IntN(len(shapes))], want: map[string]string{}}
	p.plain, p.rate = p.chance(0.5), p.between(400, 6000)
	p.delay, p.onset = time.Duration(p.between(5e6, 1.5e9)), time.Duration(p.between(3e9, 6e9))
	p.tell("seed %d, %s: plain %v, %d nodes, %.0f reads/s, origin %v, onset %v", seed, s.name, p.plain, len(p.nodes), p.rate, p.delay, p.onset)
	s.play(p)
	return p
}

func (p *plot) describe(d *diagnose.Diagnosis) string {
	return fmt.Sprintf("%s; wants %v\n%s", strings.Join(p.details, "; "), p.want, d.Text(len(p.nodes), len(p.nodes)))
}

// isRight wants just the kinds that were played, each with its own subject first.
func (p *plot) isRight(d *diagnose.Diagnosis) bool {
	got := map[string]string{}
	for _, a := range slices.Backward(d.Incidents) {
		got[a.Title] = a.Subject
	}
	return maps.Equal(got, p.want)
}

// runs is a fifth under the race detector, which finds nothing in one goroutine.
func runs(full int) int {
	if harness.Raced {
		return full / 5
	}
	return full
}

func TestIncidentsGetTheRightVerdictWithinFiveSeconds(t *testing.T) {
	t.Parallel()
	var total, right, misled = runs(100), 0, 0
	for run := range total {
		t.Run(fmt.Sprint(run), func(t *testing.T) {
			p := newPlot(t, incidents()[run%len(incidents())], run)
			p.run(p.onset)
			var d *diagnose.Diagnosis
			wrongKind := false
			for range 5 {
				p.run(time.Second)
				d = p.diagnose()
				wrongKind = wrongKind || slices.ContainsFunc(d.Incidents, func(a diagnose.Advice) bool { return p.want[a.Title] == "" })
				if p.isRight(d) {
					right++
					break
				}
			}
			if !p.isRight(d) {
				t.Logf("wrong: %s", p.describe(d))
			} else if wrongKind {
				misled++
				t.Logf("misled: %s", p.details)
			}
		})
	}
	t.Logf("right in %d runs of %d; in %d of those a wrong kind was named first", right, total, misled)
	require.LessOrEqual(t, total-right, max(total/20, 2))
}

func TestHealthyTrafficRaisesNoAlarm(t *testing.T) {
	t.Parallel()
	for run := range runs(40) {
		t.Run(fmt.Sprint(run), func(t *testing.T) {
			p := newPlot(t, calms()[run%len(calms())], run)
			p.run(p.onset + 5*time.Second)
			for kind, seen := range p.nodes[0].Incidents() {
				assert.Zero(t, seen.Begun, "%v in %s", diagnose.Kind(kind), p.describe(p.diagnose()))
			}
		})
	}
}
