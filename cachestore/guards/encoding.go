package guards

import (
	"slices"

	"github.com/corral-cache/corral/cachestore/loads"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/table"
)

// hasHold is a bit beside EVICT, which says that HOLD follows.
const hasHold = 1 << 3

// Kind implements object.Value.
func (g *Guard) Kind() object.Kind { return object.Guard }

// Size implements object.Value.
func (g *Guard) Size() int64 {
	return int64(rules.GuardHeader + len(g.Prefix) + len(g.Filter) + len(g.AbsentAs) + rules.GuardPatternByte*len(g.Pattern) +
		rules.GuardPlace*len(g.running) + rules.GuardBurst*len(g.recent) + rules.GuardFailure*len(g.breaker.failing))
}

// Clone implements object.Value.
func (g *Guard) Clone() object.Value {
	c := *g
	c.running, c.recent, c.breaker.failing = slices.Clone(g.running), slices.Clone(g.recent), slices.Clone(g.breaker.failing)
	return &c
}

// Encode implements object.Value.
func (g *Guard) Encode(e *object.Encoder) {
	for _, text := range []string{g.Prefix, string(g.Filter), g.Pattern, g.AbsentAs} {
		e.Text(text)
	}
	for _, flag := range []bool{g.Filter != nil, g.HasMatch(), g.HasAbsentAs, g.Auto, g.HasStale} {
		e.Bool(flag)
	}
	// EVICT shares a number with the last flag, so a guard without it has the bytes of rules 1.
	last := int(g.Evict) << 1
	if g.HasJitter {
		last |= 1
	}
	if g.Hold != 0 {
		last |= hasHold
	}
	e.Len(last)
	if g.Hold != 0 {
		e.Len(int(g.Hold))
	}
	for _, n := range []int64{int64(g.MaxLoads), int64(g.Rate), int64(g.Breaker), g.Stale, g.Jitter, g.JitterPPM} {
		e.Uint(uint64(n))
	}
	e.Uint(g.Granted)
	e.Uint(g.Failed)
	encodeAll(e, g.running, func(p place) { p.encode(e) })
	encodeAll(e, g.recent, func(b burst) { e.Int(b.at); e.Uint(b.before) })
	encodeAll(e, g.breaker.failing, e.Uint)
	g.breaker.probe.encode(e)
	g.breaker.Encode(e)
}

// Decode reads what Encode wrote.
func Decode(d *object.Decoder) object.Value {
	g := new(Guard)
	g.Prefix = d.Text()
	filter, pattern := d.Text(), d.Text()
	g.AbsentAs = d.Text()
	if d.Bool() {
		g.Filter = []byte(filter)
	}
	if d.Bool() {
		if err := g.compileMatch(pattern); err != nil {
			d.Failf("a guard's pattern: %w", err)
		}
	}
	g.HasAbsentAs, g.Auto, g.HasStale = d.Bool(), d.Bool(), d.Bool()
	last := d.Len(hasHold | int(table.EvictNever)<<1 | 1)
	if last&hasHold != 0 {
		g.Hold, last = int64(d.Len(MaxHold)), last&^hasHold
	}
	g.HasJitter, g.Evict = last&1 != 0, table.Preference(last>>1)
	g.MaxLoads, g.Rate, g.Breaker = d.Len(MaxBudget), d.Len(MaxBudget), d.Len(MaxBreaker)
	g.Stale, g.Jitter, g.JitterPPM = int64(d.Len(loads.Forever)), int64(d.Len(loads.MaxDuration)), int64(d.Len(1e6))
	g.Granted, g.Failed = d.Uint(), d.Uint()
	g.running = decodeAll(d, MaxBudget, func() place { return decodePlace(d) })
	g.recent = decodeAll(d, rateWindow, func() burst { return burst{d.Int(), d.Uint()} })
	g.breaker = breaker{decodeAll(d, MaxBreaker, d.Uint), decodePlace(d), loads.DecodeBackoff(d)}
	return g
}

func (p place) encode(e *object.Encoder) {
	e.Uint(p.Token)
	e.Uint(p.Key)
	e.Int(p.until)
}

func decodePlace(d *object.Decoder) place { return place{LoadID{d.Uint(), d.Uint()}, d.Int()} }

func encodeAll[T any](e *object.Encoder, all []T, encode func(T)) {
	e.Len(len(all))
	for _, one := range all {
		encode(one)
	}
}

func decodeAll[T any](d *object.Decoder, limit int, decode func() T) (all []T) {
	for n := d.Len(limit); n > 0 && d.Err() == nil; n-- {
		all = append(all, decode())
	}
	return all
}
