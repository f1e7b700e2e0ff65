package cachestore

import (
	"bytes"
	"slices"

	"github.com/corral-cache/corral/cachestore/claims"
	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/cachestore/loads"
	"github.com/corral-cache/corral/cachestore/rules"
)

// A Hold is a reason to keep a miss back.
type Hold struct {
	Key     []byte
	Cause   Cause  // Locked or Throttled
	Round   uint64 // see claims.Claim; with GETORLOCK's lock, its token
	Until   int64  // when the hold ends, if the key is not written
	Longest int64  // the guard's HOLD
	Ticket  uint64 // with Throttled
}

// A Verdict says what AUTO makes of the misses of one plain read.
type Verdict struct {
	// Holds apply to any connection that has not been given their miss before.
	Holds []Hold
	// Claimed has the holds that this read has just begun, for the others.
	Claimed []Hold
	// Claimable names a key that the read would claim or queue for, were it inside a log entry.
	Claimable []byte
}

// A miss is a key under AUTO that has no value, and may exist.
type miss struct {
	key   []byte
	guard *guards.Guard
	claim claims.Claim
	turn  *turn
	stop  int // the gate at which its turn stops, or -1
}

func (m *miss) hold(cause Cause) Hold {
	return Hold{m.key, cause, m.claim.Round, m.claim.Until, m.guard.HoldTime(), m.claim.Place}
}

// Decide judges a read that has found these keys missing, and may reorder them. If one of them
// is being loaded the read claims none, so that two reads of several keys cannot hold each other.
func (cs Claims) Decide(keys [][]byte) (v Verdict) {
	// No reply depends on what is found here. So it is looked up in a view of its own, whose
	// deadlines do not make the read Early, and whose questions to filters are not counted.
	t := cs.t.In(cs.t.index)
	t.Checked = nil
	var free []miss
	slices.SortFunc(keys, bytes.Compare)
	for _, key := range slices.CompactFunc(keys, bytes.Equal) {
		m := miss{key: key, guard: t.Guards().Of(key)}
		if t.has(markerSpace, key) || t.Guards().screen(&m.guard.Rule, key).Cause != NoCause {
			continue
		}
		m.claim = t.Claims().inForce(key, m.guard)
		switch m.claim.At(t.Now) {
		case claims.Loading:
			v.Holds = append(v.Holds, m.hold(Locked))
		case claims.Free, claims.Queued:
			free = append(free, m)
		}
	}
	if len(v.Holds) > 0 || len(free) == 0 {
		return v
	}
	return cs.admit(free)
}

// admit lets the misses of one read start together, if the budget has room for them all.
func (cs Claims) admit(misses []miss) (v Verdict) {
	t := cs.t
	ticket := oldestTicket(misses, t.Now)
	var call uint64
	if len(misses) > 1 && t.Writable {
		call = t.NextToken()
	}
	stopped, inLine := false, true
	for i := range misses {
		m := &misses[i]
		m.turn = cs.turn(m.key, call, ticket)
		m.stop = m.turn.stop()
		if m.stop < 0 {
			continue
		}
		gate := m.turn.gates[m.stop]
		waits := gate.InLine(&m.turn.load)
		if !waits && gate.Crowded() {
			return v
		}
		stopped, inLine = true, inLine && waits
	}
	switch {
	case !t.Writable && (!stopped || !inLine):
		v.Claimable = misses[0].key
		return v
	case !stopped:
		v.Claimed = cs.start(misses)
		return v
	case !inLine:
		ticket = cs.queue(misses, ticket)
	}
	for _, m := range misses {
		if m.claim.At(t.Now) == claims.Queued {
			m.claim.Place = ticket
			v.Holds = append(v.Holds, m.hold(Throttled))
		}
	}
	return v
}

// oldestTicket returns the best ticket that any of the keys waits with, or 0.
func oldestTicket(misses []miss, now int64) (ticket uint64) {
	for _, m := range misses {
		if m.claim.At(now) == claims.Queued && (ticket == 0 || m.claim.Place < ticket) {
			ticket = m.claim.Place
		}
	}
	return ticket
}

// inForce returns key's claim. GETORLOCK's lock counts as one that was made when it was granted.
func (cs Claims) inForce(key []byte, g *guards.Guard) claims.Claim {
	t := cs.t
	c, _ := cs.get(key)
	lock := t.Loads().of(key).Holder(false, t.reached)
	if lock == nil {
		return c
	}
	locked := claims.Claim{Round: lock.Token, Until: min(lock.Until, lock.Granted+g.HoldTime()), State: claims.Loading}
	if c.At(t.Now) == claims.Loading && c.Until > locked.Until {
		return c
	}
	return locked
}

// start claims the keys, and gives them their place.
func (cs Claims) start(misses []miss) (holds []Hold) {
	place := cs.t.NextToken()
	for i := range misses {
		m := &misses[i]
		if m.claim.State == claims.Queued {
			m.turn.leave(m.claim)
		}
		cs.begin(m, claims.Loading, place)
		m.turn.Start(place, m.claim.Until)
		holds = append(holds, m.hold(Locked))
	}
	return holds
}

// queue puts the misses in line with their ticket, or with a new one, and returns it.
func (cs Claims) queue(misses []miss, ticket uint64) uint64 {
	t := cs.t
	if ticket == 0 {
		ticket = t.NextToken()
	}
	for i := range misses {
		m := &misses[i]
		if m.claim.At(t.Now) != claims.Queued {
			cs.begin(m, claims.Queued, ticket)
			if m.stop >= 0 {
				t.Guards().count(m.turn.gates[m.stop].Guard, Throttled)
			}
		}
		m.turn.join(m.stop, ticket, m.claim.Until)
	}
	return ticket
}

// begin puts a miss's claim into a state, for its guard's HOLD.
func (cs Claims) begin(m *miss, state claims.State, place uint64) {
	if m.claim.Round == 0 {
		m.claim.Round = cs.t.NextToken()
	}
	m.claim.State, m.claim.Place, m.claim.Until = state, place, cs.t.Now+m.guard.HoldTime()
	cs.put(m.key, m.claim)
}

// AgePlain applies the JITTER of a guard with AUTO to a plain SET's item, which has a deadline.
// It only shortens the ttl, by half at most, so nothing outlives the ttl that it was given.
func (gs Guards) AgePlain(key []byte, it *Item) {
	t := gs.t
	g, ttl := gs.Of(key), it.Deadline-t.Now
	switch {
	case g == nil || !g.Auto || ttl > loads.MaxDuration:
	case t.Rules() < rules.V2:
		t.KeptValues().keep(g, it)
	case g.HasJitter:
		it.Deadline -= t.Rand.Int64N(min(g.Spread(ttl), ttl/2) + 1)
	}
}
