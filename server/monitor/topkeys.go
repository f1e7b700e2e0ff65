package monitor

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/server/diagnose"
)

const (
	// MaxTopKeys is how many of each database's keys a node reports.
	MaxTopKeys = 100

	// HotTime is the span of the rates that follow the present.
	HotTime = hotTicks * diagnose.TickTime

	hotTicks   = 6
	sliceTime  = 5 * time.Second
	sliceCount = 12 // a minute
	keptKeys   = 1024
)

// A TopKey is a key and its reads per second.
type TopKey struct {
	diagnose.ID
	Key  string
	Rate float64
}

// A sketch sums sampled reads over the last minute. When it has twice the keys that
// it keeps, it forgets the half that were read least.
type sketch struct {
	keys  map[diagnose.ID]*tally
	since time.Time // when the first of the reads in it was made, or a little before
	slice int64     // the present one
	tick  int64     // likewise
}

type tally struct {
	key    string
	total  int64
	slices [sliceCount]int64
	ticks  [hotTicks + 1]tickCount
}

type tickCount struct{ tick, reads int64 }

func (t *tally) count(tick, reads int64) {
	c := &t.ticks[tick%int64(len(t.ticks))]
	if c.tick != tick {
		*c = tickCount{tick: tick}
	}
	c.reads += reads
}

// advance forgets the reads that are over a minute old.
func (s *sketch) advance(now time.Time) {
	slice := now.UnixMilli() / sliceTime.Milliseconds()
	for i := max(s.slice+1, slice-sliceCount+1); i <= slice; i++ {
		for id, t := range s.keys {
			t.total, t.slices[i%sliceCount] = t.total-t.slices[i%sliceCount], 0
			if t.total == 0 {
				delete(s.keys, id)
			}
		}
	}
	s.slice = max(s.slice, slice)
	s.tick = diagnose.TickAt(now)
	if oldest := time.UnixMilli((s.slice - sliceCount + 1) * sliceTime.Milliseconds()); len(s.keys) == 0 {
		s.since = now
	} else if s.since.Before(oldest) {
		s.since = oldest
	}
}

func (s *sketch) add(draws []draw) {
	for _, d := range draws {
		t := s.keys[d.ID]
		if t == nil {
			t = &tally{key: string(d.key)}
			s.keys[d.ID] = t
		}
		t.total += d.weight
		t.count(s.tick, d.weight)
		t.slices[s.slice%sliceCount] += d.weight
	}
	if len(s.keys) > 2*keptKeys {
		s.prune()
	}
}

func (s *sketch) prune() {
	totals := make([]int64, 0, len(s.keys))
	for _, t := range s.keys {
		totals = append(totals, t.total)
	}
	slices.Sort(totals)
	least := totals[len(totals)-keptKeys]
	maps.DeleteFunc(s.keys, func(_ diagnose.ID, t *tally) bool { return t.total < least })
	maps.DeleteFunc(s.keys, func(_ diagnose.ID, t *tally) bool { return t.total == least && len(s.keys) > keptKeys })
}

func (s *sketch) top(now time.Time) []TopKey {
	seconds := max(now.Sub(s.since).Seconds(), 1)
	all := make([]TopKey, 0, len(s.keys))
	for id, t := range s.keys {
		all = append(all, TopKey{id, t.key, float64(t.total) / seconds})
	}
	return mostRead(all)
}

// hot is top for the last whole ticks.
func (s *sketch) hot() (all []TopKey) {
	for id, t := range s.keys {
		var reads int64
		for _, c := range t.ticks {
			if age := s.tick - c.tick; age > 0 && age <= hotTicks {
				reads += c.reads
			}
		}
		if reads > 0 {
			all = append(all, TopKey{id, t.key, float64(reads) / HotTime.Seconds()})
		}
	}
	return mostRead(all)
}

// mostRead sorts keys, and keeps the first MaxTopKeys of each database.
func mostRead(keys []TopKey) []TopKey {
	slices.SortFunc(keys, func(a, b TopKey) int { return cmp.Or(cmp.Compare(b.Rate, a.Rate), cmp.Compare(a.Hash, b.Hash)) })
	var taken [cachestore.Databases]int
	return slices.DeleteFunc(keys, func(k TopKey) bool {
		taken[k.DB]++
		return taken[k.DB] > MaxTopKeys
	})
}

func mergeTop(keys []TopKey) []TopKey {
	merged := map[diagnose.ID]TopKey{}
	for _, k := range keys {
		k.Rate += merged[k.ID].Rate
		merged[k.ID] = k
	}
	return mostRead(slices.Collect(maps.Values(merged)))
}
