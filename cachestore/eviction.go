package cachestore

import "github.com/corral-cache/corral/cachestore/table"

// Eviction follows S3-FIFO. A new key is on probation, in a short queue, and goes
// if it reaches the end unread, so a scan pushes out only its own keys. Over the
// other keys a hand goes round, which halves their counts of reads and takes those
// that have none. The counts are each node's own, so the leader chooses the
// victims and logs them.

const (
	markerShare = 10 // absent markers may take a tenth of the memory

	// The hand takes the least read of this many entries, if all have been read.
	maxSpared   = 32
	maxExamined = 1 << 18
)

// An evictor is what a node remembers from one choice of victims to the next.
type evictor struct {
	probation
	valueHand, markerHand Cursor
	chosen                map[*byte]bool
}

// Victims gives take the keys to evict so that incoming more bytes fit. It may
// run beside readers, but not beside itself.
func (s *Store) Victims(incoming int64, take func(Victim) bool) {
	limit := s.Settings.MaxMemory
	if limit == 0 || s.Used() < limit/markerShare && s.Used()+incoming <= limit {
		return
	}
	need := s.Used() + incoming - limit
	_, marked := s.sum(markers)
	if need <= 0 && marked <= limit/markerShare {
		return
	}
	if clear(s.evictor.chosen); s.evictor.chosen == nil {
		s.evictor.chosen = map[*byte]bool{}
	}
	e := eviction{evictor: &s.evictor, store: s, take: take}
	surplus := e.free(markers, marked-limit/markerShare)
	need -= surplus
	evictable := s.evictable()
	e.bound(evictable)
	need -= e.free(values, min(need, evictable))
	e.free(markers, min(need, marked-surplus))
}

// An eviction is one choice of victims.
type eviction struct {
	*evictor
	store    *Store
	take     func(Victim) bool
	examined int
}

// A candidate is an entry and its place.
type candidate struct {
	table.Entry
	address
}

func (e *eviction) free(space Space, need int64) (freed int64) {
	for freed < need && e.examined < maxExamined {
		c, found := e.next(space)
		if !found {
			break
		}
		if !e.take(Victim{c.db(), space, c.Key()}) {
			e.examined = maxExamined
		}
		e.chosen[c.ID()], freed = true, freed+c.Size()
	}
	return freed
}

func (e *eviction) next(space Space) (c candidate, found bool) {
	if space == markers {
		return e.turn(markers, &e.markerHand)
	}
	if c, found = e.unread(); found {
		return c, true
	}
	if c, found = e.turn(values, &e.valueHand); found {
		e.lostByHand.add(c.address)
	}
	return c, found
}

// unread ends the probation of keys until one of them has not been read, or the
// queue is down to its target. Readers move that meanwhile, even below zero.
func (e *eviction) unread() (candidate, bool) {
	for ; e.queue.bytes > max(e.target.Load(), 0) && e.examined < maxExamined; e.examined++ {
		c, held := e.store.at(e.queue.pop())
		if !held {
			continue
		}
		if c.Reads() <= headStart && e.mayGo(values, c) {
			e.lostUnread.add(c.address)
			e.lostLately.add(c.address)
			return c, true
		}
		c.AddReads(headStart - c.Reads()) // a burst of reads says little of what follows
	}
	return candidate{}, false
}

// turn moves a hand on to its next victim.
func (e *eviction) turn(space Space, hand *Cursor) (least candidate, found bool) {
	spared, fewest := 0, table.MaxReads+1
	e.store.sweep(space, hand, func(c candidate) bool {
		if e.examined++; e.mayGo(space, c) {
			reads := c.Reads()
			if spared++; reads < fewest {
				least, fewest = c, reads
			}
			c.AddReads(-(reads + 1) / 2)
		}
		return fewest > 0 && spared < maxSpared && e.examined < maxExamined
	})
	return least, spared > 0
}

func (e *eviction) mayGo(space Space, c candidate) bool {
	return (space == markers || e.store.Settings.Evict.allows(c.Tier())) && !e.chosen[c.ID()]
}

// Evict drops a key that Victims gave, unless it has become one that must stay.
func (s *Store) Evict(v Victim) {
	if _, ok := s.holds(v); !ok {
		return
	}
	if v.Space == values {
		if entry, _ := s.dbs[v.DB].tables[values].Entry(v.Key); !s.Settings.Evict.allows(entry.Tier()) {
			return
		}
		s.Counts.Evicted++
		keys, _ := s.sum(values)
		s.evictor.fit(keys, s.Used())
	}
	s.drop(v.DB, v.Space, v.Key, "evicted")
}
