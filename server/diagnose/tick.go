// Package diagnose tells penetration, breakdown and avalanche, and its own outages, from healthy traffic,
// and says what would cure them. It reads no clock and takes no measurements: it
// judges the Ticks that the nodes report.
package diagnose

import (
	"cmp"
	"slices"
	"time"

	"github.com/corral-cache/corral/cachestore"
)

const (
	// TickTime is the length of a Tick. Two in a row are judged together, so a
	// burst is seen whole, and their counts are rates per second.
	TickTime = 500 * time.Millisecond
	// Span is how many ticks a verdict covers. Until it is that old, a tick is
	// judged anew as the fate of its misses becomes known.
	Span = 10
)

// TickAt numbers the ticks.
func TickAt(at time.Time) int64 { return at.UnixMilli() / TickTime.Milliseconds() }

func startOf(tick int64) time.Time { return time.UnixMilli(tick * TickTime.Milliseconds()).UTC() }

// A Class sorts origin loads by what is known of their keys.
type Class uint8

// The classes.
const (
	Lapsed  Class = iota // the key expired, went stale or was evicted
	Cold                 // it is new or was removed, and the origin has it
	Missing              // the origin does not have it
	Classes
)

// A Tick is what one node, or several, saw in one TickTime.
type Tick struct {
	Index int64
	// These are exact.
	Reads, Hits, Loads float64
	Absent, Commands   float64
	Keys, Lapses       float64 // the keys held, and those that expired or were evicted
	Held, TagChanges   float64
	Refused            float64 // writes that got OOM because the memory is full
	CutOff             *CutOff // nil while the node has quorum

	// These are estimates, from a sample of the misses.
	Groups    [Classes]Group
	Herds     []Herd
	Unsettled float64   // loads whose keys may be stored yet
	Contained []Example // guards, by prefix, whose budgets turned callers away
}

// A Group is the loads of one Class.
type Group struct {
	Loads    float64
	Keys     int // how many different ones the sample has
	Examples []Example
}

// An ID tells keys apart, even those whose names were cut to the same text.
type ID struct {
	DB   int
	Hash uint64
}

// An Example is a key that was missed.
type Example struct {
	ID
	Key    string
	Weight float64 // how many misses it stands for
	Loss   cachestore.Loss
	Plain  bool // it was read with GET, and not with GETORLOCK
	// Guarded says that it was missed despite AUTO or, if it is not Plain, despite STALE.
	Guarded bool
	Library string // of one client that missed it
	// With StoresNull, the application stored Null to say that there is no such row.
	StoresNull bool
	Null       string
}

// A Herd is the misses of one key that exists. Its Weight counts them all.
type Herd struct {
	Example
	Loads   float64 // those that went to the origin; the rest were held back
	Samples int
}

// Merge adds another node's tick, or the next one.
func (t Tick) Merge(other Tick) Tick {
	t.Index, t.Keys, t.Lapses = other.Index, max(t.Keys, other.Keys), max(t.Lapses, other.Lapses)
	t.Reads, t.Hits, t.Loads = t.Reads+other.Reads, t.Hits+other.Hits, t.Loads+other.Loads
	t.Absent, t.Commands, t.Unsettled = t.Absent+other.Absent, t.Commands+other.Commands, t.Unsettled+other.Unsettled
	t.Held, t.TagChanges, t.Refused = t.Held+other.Held, t.TagChanges+other.TagChanges, t.Refused+other.Refused
	t.CutOff = deeper(t.CutOff, other.CutOff)
	for class, g := range t.Groups {
		o := other.Groups[class]
		t.Groups[class] = Group{g.Loads + o.Loads, g.Keys + o.Keys, slices.Concat(g.Examples, o.Examples)}
	}
	t.Herds, t.Contained = mergeHerds(t.Herds, other.Herds), slices.Concat(t.Contained, other.Contained)
	return t
}

func mergeHerds(a, b []Herd) []Herd {
	merged := slices.Clone(a)
	for _, h := range b {
		i := slices.IndexFunc(merged, func(m Herd) bool { return m.ID == h.ID })
		if i < 0 {
			merged = append(merged, h)
			continue
		}
		m := &merged[i]
		m.Weight, m.Loads, m.Samples, m.Plain = m.Weight+h.Weight, m.Loads+h.Loads, m.Samples+h.Samples, m.Plain || h.Plain
	}
	SortHerds(merged)
	return merged
}

// SortHerds puts the largest first.
func SortHerds(herds []Herd) {
	slices.SortFunc(herds, func(a, b Herd) int { return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(a.Key, b.Key)) })
}
