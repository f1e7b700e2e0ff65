package guards

import (
	"slices"

	"github.com/corral-cache/corral/cachestore/rules"
)

// MaxBatch bounds the keys that share one place and one start.
const MaxBatch = 10_000

// A scope is what one cap applies to: the whole guard, or one value of its stars.
type scope uint64

const wholeGuard scope = 0

// places says who holds the places under a cap. The zero value has none taken.
//
// A place is held by a query, which is the loads that were granted under one ID. It may be
// lent to a query inside that one, and by that to a third. It is free once every load of them
// all has reported or has come to the end of its lock.
type places struct {
	taken map[scope][]*place // oldest first
	// These are derived from taken.
	byLoad map[loadInScope]*query
	byCall map[callInScope]*query
}

type loadInScope struct {
	scope scope
	id    LoadID
}

type callInScope struct {
	scope scope
	call  uint64
}

// A place lists its holder, and then each borrower in turn.
type place struct{ queries []*query }

// A query takes more keys until one of its loads reports, since it has then been run. It also
// stops at MaxBatch keys and at the end of its first lock, so that an ID is no way around a budget.
type query struct {
	place     *place
	loads     []running
	call      uint64 // 0 once it takes no more keys
	joinUntil int64
	keys      int // granted so far
}

type running struct {
	id    LoadID
	until int64
}

func (q *query) live(now int64) bool {
	return slices.ContainsFunc(q.loads, func(r running) bool { return now < r.until })
}

func (q *query) index(id LoadID) int {
	return slices.IndexFunc(q.loads, func(r running) bool { return r.id == id })
}

// user returns the query that has the place now, or nil if it is free.
func (p *place) user(now int64) *query {
	for _, q := range slices.Backward(p.queries) {
		if q.live(now) {
			return q
		}
	}
	return nil
}

// count returns how many places are in use.
func (ps *places) count(s scope, now int64) (n int) {
	for _, p := range ps.taken[s] {
		if p.user(now) != nil {
			n++
		}
	}
	return n
}

// batch returns the query that l would be one more key of, or nil.
func (ps *places) batch(s scope, l *Load, now int64) *query {
	q := ps.byCall[callInScope{s, l.Call}]
	if q == nil || now >= q.joinUntil || q.keys >= MaxBatch || !q.live(now) {
		return nil
	}
	return q
}

// loan returns the place of the nearest load around l that has one and has not lent it, or nil.
func (ps *places) loan(s scope, l *Load, now int64) *place {
	for _, id := range l.Inside {
		if q := ps.byLoad[loadInScope{s, id}]; q != nil && q.place.user(now) == q {
			return q.place
		}
	}
	return nil
}

// shares reports whether l can run in a place that is already taken.
func (ps *places) shares(s scope, l *Load, now int64) bool {
	return ps.batch(s, l, now) != nil || ps.loan(s, l, now) != nil
}

// take gives l the place of its batch, or else a free one, or else one on loan. A limit of 0 is none.
func (ps *places) take(s scope, l *Load, limit int, now int64) {
	if q := ps.batch(s, l, now); q != nil {
		q.loads = append(q.loads, running{l.ID, l.Until})
		q.keys++
		ps.byLoad[loadInScope{s, l.ID}] = q
		return
	}
	var p *place
	if limit != 0 && len(ps.taken[s]) >= limit {
		ps.prune(s, now)
		if len(ps.taken[s]) >= limit {
			p = ps.loan(s, l, now)
		}
	}
	if p == nil {
		p = ps.addPlace(s)
	}
	ps.addQuery(s, &query{place: p, loads: []running{{l.ID, l.Until}}, call: l.Call, joinUntil: l.Until, keys: 1})
}

func (ps *places) addPlace(s scope) *place {
	if ps.taken == nil {
		*ps = places{map[scope][]*place{}, map[loadInScope]*query{}, map[callInScope]*query{}}
	}
	p := new(place)
	ps.taken[s] = append(ps.taken[s], p)
	return p
}

func (ps *places) addQuery(s scope, q *query) {
	q.place.queries = append(q.place.queries, q)
	for _, r := range q.loads {
		ps.byLoad[loadInScope{s, r.id}] = q
	}
	if q.call == 0 {
		return
	}
	if earlier := ps.byCall[callInScope{s, q.call}]; earlier != nil {
		earlier.call = 0
	}
	ps.byCall[callInScope{s, q.call}] = q
}

// seal makes a query take no more keys.
func (ps *places) seal(s scope, q *query) {
	delete(ps.byCall, callInScope{s, q.call})
	q.call = 0
}

func (ps *places) holds(s scope, id LoadID) bool { return ps.byLoad[loadInScope{s, id}] != nil }

func (ps *places) extend(s scope, id LoadID, until int64) {
	if q := ps.byLoad[loadInScope{s, id}]; q != nil {
		q.loads[q.index(id)].until = until
	}
}

// release ends a load's share of its place, if it has one. It returns the steps that this took.
func (ps *places) release(s scope, id LoadID) (steps int) {
	q := ps.byLoad[loadInScope{s, id}]
	if q == nil {
		return 0
	}
	ps.seal(s, q)
	delete(ps.byLoad, loadInScope{s, id})
	i := q.index(id)
	q.loads = slices.Delete(q.loads, i, i+1)
	if len(q.loads) > 0 {
		return len(q.loads) / rules.PlacesMoved
	}
	p, all := q.place, ps.taken[s]
	p.queries = slices.DeleteFunc(p.queries, func(other *query) bool { return other == q })
	if len(p.queries) > 0 {
		return 0
	}
	i = slices.Index(all, p)
	ps.keep(s, slices.Delete(all, i, i+1))
	return (len(all) - i) / rules.PlacesMoved
}

// prune forgets the queries whose locks have all ended.
func (ps *places) prune(s scope, now int64) {
	forget := func(q *query) bool {
		if q.live(now) {
			return false
		}
		ps.seal(s, q)
		for _, r := range q.loads {
			delete(ps.byLoad, loadInScope{s, r.id})
		}
		return true
	}
	ps.keep(s, slices.DeleteFunc(ps.taken[s], func(p *place) bool {
		p.queries = slices.DeleteFunc(p.queries, forget)
		return len(p.queries) == 0
	}))
}

func (ps *places) pruneAll(now int64) {
	for s := range ps.taken {
		ps.prune(s, now)
	}
}

func (ps *places) keep(s scope, taken []*place) {
	if len(taken) == 0 {
		delete(ps.taken, s)
	} else {
		ps.taken[s] = taken
	}
}

func (ps *places) clone() (c places) {
	for s, taken := range ps.taken {
		for _, p := range taken {
			copied := c.addPlace(s)
			for _, q := range p.queries {
				c.addQuery(s, &query{copied, slices.Clone(q.loads), q.call, q.joinUntil, q.keys})
			}
		}
	}
	return c
}
