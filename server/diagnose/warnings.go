package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/corral-cache/corral/server/inventory"
)

const (
	maxWarned = 10 // of one sort, but for filters

	minWave       = 500  // keys,
	minWaveShare  = 0.3  // and their share of those under the prefix,
	minWaveWidth  = 2000 // that lapse within this many milliseconds,
	waveWidthPart = 50   // or within this part of the time until then,
	waveContrast  = 5    // and this many times as densely as before
)

// comingWaves looks, under each common prefix, for the moment at which most keys lapse.
func (s *survey) comingWaves() (warnings []Advice) {
	var examples []Example
	byID := map[ID]heldKey{}
	for _, k := range s.strings {
		g := s.guardOf(k.DB, k.Key)
		canWait := k.hasWindow || g != nil && g.Auto
		if budgeted := canWait && s.budgeted(k.DB, k.Key); k.freshUntil > s.Now && !budgeted {
			examples, byID[k.ID] = append(examples, k.Example), k
		}
	}
	for _, f := range s.families(examples, false) {
		var waits []int64
		for _, e := range f.examples {
			waits = append(waits, byID[e.ID].freshUntil-s.Now)
		}
		from, to, n := densest(waits)
		keys := float64(n) * f.examples[0].Weight
		if keys < minWave || float64(n) < minWaveShare*float64(len(waits)) {
			continue
		}
		rule, advice := s.spreading(f)
		rule.MaxLoads = cmp.Or(rule.MaxLoads, maxLoads)
		warnings = append(warnings, Advice{
			Title: "a wave of expiries is coming", Subject: f.String(),
			Evidence: fmt.Sprintf("about %s keys expire within %v of each other, in %v (at %s)",
				number(keys), seconds(to-from+999), seconds(from), clock(time.UnixMilli(s.Now+from-s.machine.Clock().Offset()))),
			Steps: append(s.amend("Budget the reloads. "+advice, f.db, rule),
				Step{Text: "The keys that are held keep their ttl: write them again, or spread them with PEXPIRE."}),
		})
	}
	return warnings
}

// densest finds the narrow stretch that holds the most waits, and far more than the
// time before it: under steady traffic, keys with a short ttl are always about to expire.
func densest(waits []int64) (from, to int64, n int) {
	slices.Sort(waits)
	for i, start := range waits {
		width := max(minWaveWidth, start/waveWidthPart)
		end, _ := slices.BinarySearch(waits, start+width)
		if end-i > n && start >= minWaveWidth/2 && int64(end-i)*start >= waveContrast*int64(i)*width {
			from, to, n = start, waits[end-1], end-i
		}
	}
	return from, to, n
}

func seconds(ms int64) time.Duration { return time.Duration(ms/1000) * time.Second }

// troubles names the filters that do not gate or soon will not, and open breakers.
func (s *survey) troubles() (warnings []Advice) {
	const nearlyFull = 0.9
	for i := range s.Filters {
		f := &s.Filters[i]
		a := Advice{Subject: inDatabase("filter "+Legible(f.Name), f.DB), Steps: []Step{s.loadFilter("Load it with every id that exists:", f)}}
		switch {
		case !f.Gates():
			a.Title, a.Evidence = "a filter is "+f.State(), "it lets everything through: "+f.Trouble()
		case !f.Scales && f.Fullness() >= nearlyFull:
			a.Title, a.Evidence = "a filter is nearly full", fmt.Sprintf("it has %d items, and cannot grow past %d", f.Items, f.Capacity)
		default:
			continue
		}
		warnings = append(warnings, a)
	}
	limit := len(warnings) + maxWarned
	for _, g := range s.Guards {
		if g.Open && len(warnings) < limit {
			warnings = append(warnings, Advice{
				Title: "a breaker is open", Subject: place{g.DB, g.Prefix}.String(),
				Evidence: fmt.Sprintf("the loads of %d keys failed in a row, so only probes reach the origin", g.Breaker),
				Steps:    []Step{{Text: "Repair the origin. The first load that succeeds closes the breaker."}},
			})
		}
	}
	return warnings
}

func (j *Judgement) turnedAway() map[place]float64 {
	callers := map[place]float64{}
	for _, e := range j.recent.Contained {
		callers[place{e.DB, e.Key}] += e.Weight
	}
	return callers
}

// Ready is the state of a guard that has no trouble.
const Ready = "ready"

// GuardStates says for each guard, in a word or two, what it is doing.
func (j *Judgement) GuardStates(guards []inventory.Guard) (states []string) {
	turnedAway := j.turnedAway()
	for _, g := range guards {
		state := Ready
		switch {
		case g.Open:
			state = "breaker open"
		case g.FilterState != "":
			state = "filter " + g.FilterState
		case turnedAway[place{g.DB, g.Prefix}] > 0, g.MaxLoads != 0 && g.Running >= g.MaxLoads, g.Rate != 0 && g.Recent >= g.Rate:
			state = "budget spent"
		}
		states = append(states, state)
	}
	return states
}

// containment names the guards whose budgets are turning callers away.
func (s *survey) containment(j *Judgement) (warnings []Advice) {
	turnedAway := j.turnedAway()
	for _, g := range s.Guards {
		if p := (place{g.DB, g.Prefix}); turnedAway[p] > 0 && len(warnings) < maxWarned {
			warnings = append(warnings, Advice{
				Title: "a guard is holding loads back", Subject: p.String(),
				Evidence: fmt.Sprintf("%s reads/s get STALE or RETRY because its budget is spent", number(j.perSecond(turnedAway[p]))),
				Steps:    []Step{setGuard("Lower RATE or MAXLOADS if the origin still suffers, or raise them to warm up sooner. The rule is:", g.DB, g.Rule)},
			})
		}
	}
	return warnings
}

// steadyMisses names loads of missing rows that are too usual to be an incident.
func (s *survey) steadyMisses(j *Judgement) (warnings []Advice) {
	const minShare = 0.1
	g := j.recent.Groups[Missing]
	if j.Has(Penetration) || j.perSecond(g.Loads) < minMissing || g.Loads < minShare*j.recent.Reads {
		return nil
	}
	for _, f := range s.families(g.Examples, true) {
		warnings = append(warnings, Advice{
			Title: "many reads are for keys that are never stored", Subject: f.String(),
			Evidence: fmt.Sprintf("%s reads/s, at a steady rate; that matters only if each one goes to the origin", number(j.perSecond(f.share*g.Loads))),
			Steps:    s.curePenetration(f),
		})
	}
	return warnings
}
