package guards

import (
	"slices"

	"github.com/corral-cache/corral/cachestore/loads"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/table"
)

// These bits lie beside EVICT.
const (
	hasHold   = 1 << 3 // HOLD follows
	hasRules2 = 1 << 4 // the state of the loads is not as under rules 1
)

// Kind implements object.Value.
func (g *Guard) Kind() object.Kind { return object.Guard }

// Size implements object.Value.
func (g *Guard) Size() int64 {
	size := rules.GuardHeader + len(g.Prefix) + len(g.Filter) + len(g.AbsentAs) + rules.GuardPatternByte*len(g.Pattern)
	size += rules.GuardBurst*(len(g.tokens.starts.bursts)+len(g.plain.starts.bursts)) + rules.GuardFailure*len(g.breaker.failing)
	size += rules.GuardTicket * g.lines.tickets
	if g.fitsRules1() {
		return int64(size + rules.GuardPlace*len(g.tokens.places.byLoad))
	}
	return int64(size + rules.GuardLoad*(len(g.tokens.places.byLoad)+len(g.plain.places.byLoad)+len(g.breaker.probe.byLoad)))
}

// Clone implements object.Value.
func (g *Guard) Clone() object.Value {
	c := *g
	c.tokens, c.plain, c.lines = g.tokens.clone(), g.plain.clone(), g.lines.clone()
	c.breaker.failing, c.breaker.probe = slices.Clone(g.breaker.failing), g.breaker.probe.clone()
	return &c
}

func (l *ledger) clone() ledger {
	return ledger{l.places.clone(), starts{l.starts.total, slices.Clone(l.starts.bursts)}}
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
	if !g.fitsRules1() {
		last |= hasRules2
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
	g.encodeState(e)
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
	last := d.Len(hasRules2<<1 - 1)
	if last&hasHold != 0 {
		g.Hold = int64(d.Len(MaxHold))
	}
	g.HasJitter, g.Evict = last&1 != 0, table.Preference(last>>1&3)
	if g.Evict > table.EvictNever {
		d.Failf("a guard has an unknown EVICT")
	}
	g.MaxLoads, g.Rate, g.Breaker = d.Len(MaxBudget), d.Len(MaxBudget), d.Len(MaxBreaker)
	g.Stale, g.Jitter, g.JitterPPM = int64(d.Len(loads.Forever)), int64(d.Len(loads.MaxDuration)), int64(d.Len(1e6))
	g.Granted, g.Failed = d.Uint(), d.Uint()
	g.decodeState(d, last&hasRules2 == 0)
	return g
}
