package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/server/inventory"
)

const spanTime = Span * TickTime

// perSecond turns a count over the span, whose last tick is still open, into a rate.
func (j *Judgement) perSecond(n float64) float64 {
	return n / j.Now.Sub(startOf(TickAt(j.Now)-Span+1)).Seconds()
}

// A Diagnosis is a Judgement in words. A name is Legible in its text, and whole in its commands.
type Diagnosis struct {
	Verdict []string
	// These are per second, over the span.
	Reads, Loads     float64
	Held, TagChanges float64
	HitRate          float64
	Unsettled        float64 // misses that are too recent to judge

	// RedisCLI opens the prompt at which the Commands of a Step are typed.
	RedisCLI string
	// NeedsLogin says that the Shell of a Step needs a password.
	NeedsLogin bool
	// Kept counts the queries that this node has kept from the origin, and KeptBy does so for
	// the guards that have kept most.
	Kept   uint64
	KeptBy []Kept

	Unevictable []Share
	Feeds       []inventory.Feed
	Incidents   []Advice
	Warnings    []Advice
	Earlier     []Advice // the latest first
}

// Kept counts the queries that one guard has kept from the origin.
type Kept struct {
	Name    string
	Queries uint64
}

// Advice is one trouble, and what to do about it.
type Advice struct {
	Title    string
	Subject  string // the key, prefix or filter
	When     string
	Evidence string
	Steps    []Step
}

// Explain looks at the keyspace to name what was found, and its cure.
func (j *Judgement) Explain(machine *machine.Machine, inv *inventory.Inventory, node *Node) *Diagnosis {
	s, t := takeSurvey(machine, inv, node), &j.recent
	d := &Diagnosis{
		Reads: j.perSecond(t.Reads), Loads: j.perSecond(t.Loads), HitRate: ratio(t.Hits, t.Reads-t.Absent), Unsettled: t.Unsettled,
		Held: j.perSecond(t.Held), TagChanges: j.perSecond(t.TagChanges), Kept: node.Kept, KeptBy: mostKept(inv.Guards),
		RedisCLI: node.redisCLI(), NeedsLogin: node.NeedsLogin, Unevictable: s.shares, Feeds: inv.Feeds,
		Warnings: slices.Concat(s.ailingNodes(), s.fillingMemory(j), s.comingWaves(), s.containment(j), s.steadyMisses(j), s.troubles(), s.lateFeeds()), Earlier: s.recall(j),
	}
	for kind, f := range j.current {
		if f == nil {
			continue
		}
		in := j.latest(Kind(kind))
		d.Verdict = append(d.Verdict, f.kind.String())
		for _, a := range s.advise(f, in) {
			a.When = fmt.Sprintf("since %s (%v ago)", clock(startOf(in.first)), j.Now.Sub(startOf(in.first)).Truncate(time.Second))
			d.Incidents = append(d.Incidents, a)
		}
	}
	if d.Verdict == nil {
		d.Verdict = []string{"healthy"}
	}
	return d
}

func mostKept(guards []inventory.Guard) (all []Kept) {
	for _, g := range slices.SortedStableFunc(slices.Values(guards), func(a, b inventory.Guard) int { return cmp.Compare(b.Kept, a.Kept) }) {
		if g.Kept > 0 && len(all) < maxWarned {
			all = append(all, Kept{inDatabase("guard "+Legible(g.Prefix), g.DB), g.Kept})
		}
	}
	return all
}

// recall describes the incidents that are over, each with its cure.
func (s *survey) recall(j *Judgement) (all []Advice) {
	for _, in := range slices.Backward(j.incidents) {
		if in.last > TickAt(j.Now)-Span {
			continue
		}
		began := startOf(in.first)
		for _, a := range s.advise(&in.peak, &in) {
			a.When = fmt.Sprintf("on %s at %s, for %v", began.Format(time.DateOnly), clock(began), startOf(in.last+1).Sub(began).Round(time.Second))
			all = append(all, a)
		}
	}
	return all
}

func (s *survey) advise(f *finding, in *incident) (all []Advice) {
	if f.kind == Outage {
		return s.adviseOutage(f)
	}
	if f.kind == Breakdown {
		return s.adviseHerds(f.herds)
	}
	for _, family := range s.families(f.examples, f.kind == Penetration) {
		a := Advice{Title: f.kind.String()}
		what := "keys that the origin does not have"
		if f.kind == Avalanche {
			what, a.Steps = describeLoss(family.examples), s.cureAvalanche(family, f.rate, in.usualLoads)
		} else {
			if family.prefix == "" && len(s.distinct(family.examples)) == 1 {
				family.place = s.placeOfKey(family.examples[0])
			}
			a.Steps = s.curePenetration(family)
		}
		a.Subject = family.String()
		a.Evidence = fmt.Sprintf("up to %s origin loads/s for %s, such as %s; such loads are %.0f%% of reads",
			number(f.rate*family.share), what, strings.Join(s.distinct(family.examples), ", "), 100*f.share)
		if f.usual != unknown {
			a.Evidence += fmt.Sprintf(", against a usual %.0f%%", 100*f.usual)
		}
		all = append(all, a)
	}
	return all
}

// adviseHerds names the largest few herds, and gives each cure once.
func (s *survey) adviseHerds(herds []Herd) (all []Advice) {
	const shown = 3
	given := map[string]bool{}
	for _, h := range herds[:min(len(herds), shown)] {
		steps := slices.DeleteFunc(s.cureBreakdown(h), func(step Step) bool {
			text := fmt.Sprint(step)
			defer func() { given[text] = true }()
			return given[text]
		})
		all = append(all, Advice{
			Title: Breakdown.String(), Subject: inDatabase("key "+LegibleKey(s.machine, h.ID, h.Key), h.DB), Steps: steps,
			Evidence: fmt.Sprintf("%s, and was missed %s times in one second: %s went to the origin, and %s waited or were told to retry",
				[...]string{"it held nothing", "it expired", "it was evicted", "it was deleted", "it was flushed"}[h.Loss],
				number(h.Weight), number(h.Loads), number(h.Weight-h.Loads)),
		})
	}
	return all
}

func describeLoss(examples []Example) string {
	var weights [cachestore.Flushed + 1]float64
	for _, e := range examples {
		weights[e.Loss] += e.Weight
	}
	return [len(weights)]string{
		"keys that were not cached (a cold start)", "keys that expired together", "keys that were evicted (raise maxmemory)",
		"keys that were deleted", "keys that were flushed (a cold start)",
	}[slices.Index(weights[:], slices.Max(weights[:]))]
}

// distinct returns the first few keys of the examples, heaviest first.
func (s *survey) distinct(examples []Example) (keys []string) {
	const shown = 3
	for _, e := range slices.SortedStableFunc(slices.Values(examples), func(a, b Example) int { return cmp.Compare(b.Weight, a.Weight) }) {
		if key := LegibleKey(s.machine, e.ID, e.Key); !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
		if len(keys) == shown {
			break
		}
	}
	return keys
}
