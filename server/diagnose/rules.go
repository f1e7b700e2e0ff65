package diagnose

import "slices"

// A Kind is one way for a cache to let its origin down.
type Kind uint8

// The kinds, in the order in which a verdict names them.
const (
	Outage Kind = iota
	Penetration
	Breakdown
	Avalanche
	Kinds
)

func (k Kind) String() string {
	return [Kinds]string{"outage", "penetration", "breakdown", "avalanche"}[k]
}

// The least that counts, in one second. Below these no origin is in trouble, and
// chance explains the rest.
const (
	minMissing = 50  // loads of missing rows, above the usual
	minKnown   = 100 // loads of rows that exist, above the usual,
	minSpread  = 50  // and the sampled keys that they are spread over
	minHerd    = 20  // misses of one key,
	minSamples = 8   // and the samples that show them
)

// usual is the share of reads that goes to the origin when all is well.
type usual struct {
	known, missing float64
	weight         float64 // the ticks that it rests on
}

// The most that can count as usual.
const maxKnown, maxMissing = 0.35, 0.25

// assumed is what counts as usual until healthy traffic has been seen.
func assumed() usual { return usual{known: 0.25, missing: 0.25, weight: 0.2} }

// learn averages over the last minute. In an incident it takes ten, so that a
// lasting change becomes the new normal in the end; the caps keep a harmful one from that.
func (u *usual) learn(t *Tick, calm bool) {
	const memory, slowMemory, fullReads = 120, 1200, 100
	known, missing := t.known(), t.Groups[Missing].Loads
	weight := min((t.Hits+known+missing)/fullReads, 1)
	step := weight / slowMemory
	if calm {
		u.weight = min(u.weight+weight, memory)
		step = weight / u.weight
	}
	u.known = min(u.known+step*(ratio(known, t.Hits+known)-u.known), maxKnown)
	u.missing = min(u.missing+step*(ratio(missing, t.Hits+known+missing)-u.missing), maxMissing)
}

// unknown is a usual share that has only been assumed.
const unknown = -1

// seen returns one of the shares, if it rests on two seconds of traffic or more, and is not capped.
func (u *usual) seen(share, most float64) float64 {
	const minWeight = 4
	if u.weight < minWeight || share >= most {
		return unknown
	}
	return share
}

// loads is what the origin would usually get from the traffic of a second.
func (u *usual) loads(second *Tick) float64 {
	return (u.known + u.missing) * (second.Hits + second.known())
}

func (t *Tick) known() float64 { return t.Groups[Lapsed].Loads + t.Groups[Cold].Loads }

func ratio(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}

func clamp(x, low, high float64) float64 { return min(max(x, low), high) }

// A finding is one second's evidence of one kind.
type finding struct {
	kind     Kind
	rate     float64 // of misses
	share    float64 // of the reads
	usual    float64 // the share when all is well, or unknown
	cutOff   *CutOff
	examples []Example
	herds    []Herd
}

// examine judges one second. Each kind is measured with the others' misses left
// out, so that none hides behind another. The herds of an avalanche outlast its loads,
// so it matters whether one has just been seen.
func examine(second *Tick, u *usual, afterWave bool) (found []finding) {
	if second.CutOff != nil || second.Refused > 0 {
		found = append(found, finding{kind: Outage, rate: second.Refused, cutOff: second.CutOff})
	}
	if f, ok := penetration(second, u); ok {
		found = append(found, f)
	}
	herds := largeHerds(second, u)
	standouts := standingOut(herds, second)
	wave, isWave := avalanche(second, u, standouts)
	if isWave || afterWave {
		herds = standouts // every popular key has a herd then
	}
	if len(herds) > 0 {
		found = append(found, finding{kind: Breakdown, rate: herds[0].Weight, herds: herds})
	}
	if isWave {
		found = append(found, wave)
	}
	return found
}

// penetration wants loads of missing rows to add half to the origin's usual work.
func penetration(second *Tick, u *usual) (finding, bool) {
	g := second.Groups[Missing]
	reads := second.Hits + second.known() + g.Loads
	f := finding{kind: Penetration, rate: g.Loads, share: ratio(g.Loads, reads), usual: u.seen(u.missing, maxMissing), examples: g.Examples}
	rise := f.share - u.missing
	return f, rise*reads >= minMissing && rise >= clamp((u.known+u.missing)/2, 0.01, 0.125)
}

// largeHerds leaves out the herds that are lost in the origin's usual work, and those
// that a lock holds back, unless they stall a fair part of the callers.
func largeHerds(second *Tick, u *usual) []Herd {
	const stalledShare = 0.02
	least := max(minHerd, min(u.loads(second), second.Loads)/5)
	return slices.DeleteFunc(slices.Clone(second.Herds), func(h Herd) bool {
		return h.Samples < minSamples || h.Loads < least && h.Weight < max(least, stalledShare*second.Hits)
	})
}

// standingOut picks the herds that the ordinary skew of popularity does not explain.
func standingOut(herds []Herd, second *Tick) []Herd {
	const rank, factor, share = 8, 20, 0.25
	ordinary, misses := 1.0, second.Reads-second.Hits-second.Absent-second.Groups[Missing].Loads
	if len(second.Herds) >= rank {
		ordinary = second.Herds[rank-1].Weight
	}
	return slices.DeleteFunc(slices.Clone(herds), func(h Herd) bool {
		return h.Weight < factor*ordinary && h.Weight < share*misses
	})
}

// avalanche wants loads of many rows that exist to have tripled, or to have risen
// by a quarter of the reads. When many keys lapse together, doubling is enough.
func avalanche(second *Tick, u *usual, standouts []Herd) (finding, bool) {
	lapsed, cold := second.Groups[Lapsed], second.Groups[Cold]
	f := finding{kind: Avalanche, rate: second.known(), usual: u.seen(u.known, maxKnown)}
	for _, h := range standouts {
		f.rate -= h.Loads
	}
	f.share = ratio(f.rate, second.Hits+f.rate)
	excess := f.rate - u.known*(second.Hits+f.rate)

	// New and deleted keys are a cache's daily work, unless they are most of it.
	// Lapsed keys are too, unless there are many, or many went together.
	floor, growth := 0.5, 2.0
	f.examples = slices.Concat(lapsed.Examples, cold.Examples)
	if lapsed.Loads-(second.known()-f.rate) >= excess/2 {
		floor, f.examples = 0.1, slices.Clone(lapsed.Examples)
		if second.Lapses >= (second.Keys+second.Lapses)/10 {
			floor, growth = 0.01, 1
		}
	}
	f.examples = slices.DeleteFunc(f.examples, func(e Example) bool {
		return slices.ContainsFunc(standouts, func(h Herd) bool { return h.ID == e.ID })
	})
	return f, excess >= minKnown && lapsed.Keys+cold.Keys >= minSpread && f.share >= max(floor, u.known+min(growth*u.known, 0.25))
}
