package guards

import (
	"maps"
	"math"
	"slices"

	"github.com/corral-cache/corral/cachestore/loads"
	"github.com/corral-cache/corral/cachestore/object"
)

// A guard is encoded as under rules 1 until it has something that those cannot hold. Until
// then each of its places is one load.

func (g *Guard) fitsRules1() bool { return g.swept == 0 && g.Each == 0 && !g.HasStars() }

func (g *Guard) encodeState(e *object.Encoder) {
	if g.fitsRules1() {
		encodeAll(e, g.tokens.places.taken[wholeGuard], func(p *place) { p.queries[0].loads[0].encode(e) })
		g.tokens.starts.encodeBursts(e)
		encodeAll(e, g.breaker.failing, e.Uint)
		var probe running
		for _, p := range g.breaker.probe.taken[wholeGuard] {
			probe = p.queries[0].loads[0]
		}
		probe.encode(e)
	} else {
		e.Bool(g.Literal)
		e.Len(g.Each)
		e.Int(g.swept)
		g.tokens.encode(e)
		g.plain.encode(e)
		g.lines.encode(e)
		encodeAll(e, g.breaker.failing, e.Uint)
		g.breaker.probe.encode(e)
	}
	g.breaker.Encode(e)
}

func (g *Guard) decodeState(d *object.Decoder, fitsRules1 bool) {
	if fitsRules1 {
		g.KeepStarsLiteral()
		for range times(d, MaxBudget) {
			g.tokens.places.restore(decodeRunning(d))
		}
		g.tokens.starts = starts{g.Granted, decodeBursts(d)}
		g.breaker.failing = decodeAll(d, MaxBreaker, d.Uint)
		g.breaker.probe.restore(decodeRunning(d))
	} else {
		g.Literal, g.Each, g.swept = d.Bool(), d.Len(MaxBudget), d.Int()
		g.tokens, g.plain, g.lines = decodeLedger(d), decodeLedger(d), decodeLines(d)
		g.breaker.failing = decodeAll(d, MaxBreaker, d.Uint)
		g.breaker.probe = decodePlaces(d)
		if g.fitsRules1() || g.HasStars() && CheckStars(g.Prefix) != nil {
			d.Failf("the guard of %q is malformed", g.Prefix)
		}
	}
	g.breaker.Backoff = loads.DecodeBackoff(d)
}

// restore gives a place to a load that rules 1 stored, unless it is the zero that stands for none.
func (ps *places) restore(r running) {
	if r != (running{}) {
		ps.take(wholeGuard, &Load{ID: r.id, Until: r.until}, 0, 0)
	}
}

func (l *ledger) encode(e *object.Encoder) {
	l.places.encode(e)
	e.Uint(l.starts.total)
	l.starts.encodeBursts(e)
}

func decodeLedger(d *object.Decoder) ledger {
	return ledger{decodePlaces(d), starts{d.Uint(), decodeBursts(d)}}
}

func (s *starts) encodeBursts(e *object.Encoder) {
	encodeAll(e, s.bursts, func(b burst) {
		e.Int(b.at)
		e.Uint(b.before)
	})
}

func decodeBursts(d *object.Decoder) []burst {
	return decodeAll(d, rateWindow, func() burst { return burst{d.Int(), d.Uint()} })
}

func (ps *places) encode(e *object.Encoder) {
	encodeAll(e, slices.Sorted(maps.Keys(ps.taken)), func(s scope) {
		e.Uint(uint64(s))
		encodeAll(e, ps.taken[s], func(p *place) {
			encodeAll(e, p.queries, func(q *query) { q.encode(e) })
		})
	})
}

func decodePlaces(d *object.Decoder) (ps places) {
	for range times(d, math.MaxInt32) {
		s := scope(d.Uint())
		for range times(d, math.MaxInt32) {
			p := ps.addPlace(s)
			for range times(d, math.MaxInt32) {
				ps.addQuery(s, decodeQuery(d, p))
			}
		}
	}
	return ps
}

func (q *query) encode(e *object.Encoder) {
	encodeAll(e, q.loads, func(r running) { r.encode(e) })
	e.Uint(q.call)
	if q.call != 0 {
		e.Int(q.joinUntil)
		e.Len(q.keys)
	}
}

func decodeQuery(d *object.Decoder, p *place) *query {
	q := &query{place: p, loads: decodeAll(d, MaxBatch, func() running { return decodeRunning(d) }), call: d.Uint()}
	if q.call != 0 {
		q.joinUntil, q.keys = d.Int(), d.Len(MaxBatch)
	}
	return q
}

func (r running) encode(e *object.Encoder) {
	e.Uint(r.id.Token)
	e.Uint(r.id.Key)
	e.Int(r.until)
}

func decodeRunning(d *object.Decoder) running { return running{LoadID{d.Uint(), d.Uint()}, d.Int()} }

func encodeAll[T any](e *object.Encoder, all []T, encode func(T)) {
	e.Len(len(all))
	for _, one := range all {
		encode(one)
	}
}

func decodeAll[T any](d *object.Decoder, limit int, decode func() T) (all []T) {
	for range times(d, limit) {
		all = append(all, decode())
	}
	return all
}

// times reads a count, and yields that often or until the decoder fails.
func times(d *object.Decoder, limit int) func(yield func() bool) {
	return func(yield func() bool) {
		for n := d.Len(limit); n > 0 && d.Err() == nil; n-- {
			if !yield() {
				return
			}
		}
	}
}
