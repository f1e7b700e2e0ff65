package monitor

import (
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands/meter"
	"github.com/corral-cache/corral/server/diagnose"
)

// A query is kept from the origin when a caller finds no fresh value, and ends without
// loading one. Most callers show that with one answer. But one who is told to retry may ask
// many times, and then ends with a hit, which must cost nothing extra. So such a caller is
// remembered until it is granted the load or gets another answer, and counts if it falls silent.

const (
	silentTicks = int64(5 * time.Second / diagnose.TickTime)
	maxPollers  = 100_000 // names, of which a caller has one or two
)

// A pollerName is a caller's connection or its ID. It is the same caller if either
// is the same, since some clients change their connection between polls and some their ID.
type pollerName struct {
	key  diagnose.ID
	conn *meter.Meter
	id   uint64
}

type poller struct {
	tally *cachestore.Tally
	heard int64 // the tick of its last poll
	ended bool
}

// kept counts the queries that this node has kept from the origin.
type kept struct {
	total atomic.Uint64
	names atomic.Int64 // the length of pollers, to be read without the lock

	mu      sync.Mutex
	ticks   int64
	pollers map[pollerName]*poller
}

// note takes in one of a connection's notes.
func (k *kept) note(conn *meter.Meter, n *meter.Note) {
	switch n.Kind {
	case meter.Spared:
		k.add(n.Caller.Tally, n.N)
	case meter.Parked: // it is heard of again when it is woken
		k.forget(conn, n)
	case meter.Decided, meter.Guarded, meter.Woken:
		if n.Status == cachestore.Retry && !n.Trouble {
			k.remember(conn, n)
			return
		}
		k.forget(conn, n)
		if n.Status != cachestore.Load && n.Status != cachestore.Refresh && n.Cause != cachestore.Overloaded {
			k.add(n.Caller.Tally, n.N)
		}
	}
}

func (k *kept) add(tally *cachestore.Tally, queries int64) {
	k.total.Add(uint64(queries))
	if tally != nil {
		tally[cachestore.Kept].Add(uint64(queries))
	}
}

// namesOf gives a caller without an ID the same name twice.
func namesOf(conn *meter.Meter, n *meter.Note) [2]pollerName {
	byConn := pollerName{key: diagnose.ID{DB: int(n.DB), Hash: n.Hash}, conn: conn}
	if n.Caller.ID == 0 {
		return [...]pollerName{byConn, byConn}
	}
	return [...]pollerName{{key: byConn.key, id: n.Caller.ID}, byConn}
}

// find needs the lock.
func (k *kept) find(names [2]pollerName) *poller {
	for _, name := range names {
		if p := k.pollers[name]; p != nil && !p.ended {
			return p
		}
	}
	return nil
}

func (k *kept) remember(conn *meter.Meter, n *meter.Note) {
	names := namesOf(conn, n)
	k.mu.Lock()
	defer k.mu.Unlock()
	p := k.find(names)
	if p == nil {
		p = &poller{tally: n.Caller.Tally}
	}
	p.heard = k.ticks
	if len(k.pollers) < maxPollers {
		k.pollers[names[0]], k.pollers[names[1]] = p, p
		k.names.Store(int64(len(k.pollers)))
	}
}

func (k *kept) forget(conn *meter.Meter, n *meter.Note) {
	if k.names.Load() == 0 {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if p := k.find(namesOf(conn, n)); p != nil {
		p.ended = true
	}
}

// tick counts the callers that have fallen silent.
func (k *kept) tick() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.ticks++
	maps.DeleteFunc(k.pollers, func(_ pollerName, p *poller) bool {
		if !p.ended && k.ticks-p.heard > silentTicks {
			p.ended = true
			k.add(p.tally, 1)
		}
		return p.ended
	})
	k.names.Store(int64(len(k.pollers)))
}

// Kept counts the queries that this node has kept from the origin, once for each caller.
func (m *Monitor) Kept() uint64 { return m.kept.total.Load() }
