package cachestore

import "github.com/corral-cache/corral/cachestore/table"

// Eviction takes one rank of keys after another: copies, markers, keys with a ttl, and
// the rest. Within a rank it follows S3-FIFO. A new key is on probation, in a short queue,
// and goes if it reaches the end unread, so a scan pushes out only its own keys. Over the
// other keys a hand goes round, which halves their counts of reads and takes those that
// have none. The counts are each node's own, so the leader chooses the victims and logs them.

const (
	markerShare = 10 // absent markers may take a tenth of the memory

	// The hand takes the least read of this many entries, if all have been read.
	maxSpared   = 32
	maxExamined = 1 << 18
)

// An evictor is what a node remembers from one choice of victims to the next.
type evictor struct {
	probation
	copies, markers, expiring, lasting rank

	chosen map[*byte]bool
}

// A rank is where eviction has got to among one sort of keys.
type rank struct {
	queue queue // of those on probation
	db    int   // the one that the hand is in
	hand  table.Place
}

// rankOf returns the rank in whose queue a new key waits.
func (e *evictor) rankOf(tier table.Tier) *rank {
	switch {
	case copyTiers.Has(tier):
		return &e.copies
	case expiringTiers.Has(tier):
		return &e.expiring
	}
	return &e.lasting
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
	if s.evictor.chosen == nil {
		s.evictor.chosen = map[*byte]bool{}
	}
	clear(s.evictor.chosen)
	e := eviction{evictor: &s.evictor, store: s, take: take, usage: s.valueUsage()}
	allowed, _ := s.evictable(&e.usage)
	e.bound(e.usage.In(allowed))

	surplus := e.freeMarkers(marked - limit/markerShare)
	need -= surplus
	need -= e.freeValues(&e.copies, copyTiers&allowed, need)
	need -= e.freeMarkers(min(need, marked-surplus))
	need -= e.freeValues(&e.expiring, expiringTiers&allowed, need)
	e.freeValues(&e.lasting, lastingTiers&allowed, need)
}

// An eviction is one choice of victims.
type eviction struct {
	*evictor
	store    *Store
	take     func(Victim) bool
	usage    table.Usage // of the values in all databases
	examined int
}

// A candidate is an entry and its place.
type candidate struct {
	table.Entry
	address
}

func (e *eviction) freeMarkers(need int64) (freed int64) {
	return e.free(markers, need, func() (candidate, bool) { return e.turn(&e.markers, markers, table.AllTiers) })
}

func (e *eviction) freeValues(r *rank, tiers table.Tiers, need int64) (freed int64) {
	held := e.usage.In(tiers)
	return e.free(values, min(need, held), func() (candidate, bool) {
		if c, found := e.unread(&r.queue, tiers, held/4*3); found {
			return c, true
		}
		c, found := e.turn(r, values, tiers)
		if found {
			e.lostByHand.add(c.address)
		}
		return c, found
	})
}

func (e *eviction) free(space Space, need int64, next func() (candidate, bool)) (freed int64) {
	for freed < need && e.examined < maxExamined {
		c, found := next()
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

// unread ends the probation of keys until one of them has not been read, or the queue
// is down to its target and to most bytes. Readers move the target meanwhile, even below zero.
func (e *eviction) unread(q *queue, tiers table.Tiers, most int64) (candidate, bool) {
	for ; q.bytes > min(max(e.target.Load(), 0), most) && e.examined < maxExamined; e.examined++ {
		c, held := e.store.at(q.pop())
		if !held {
			continue
		}
		if c.Reads() <= headStart && e.mayGo(c.Entry, tiers) {
			e.lostUnread.add(c.address)
			e.lostLately.add(c.address)
			return c, true
		}
		c.AddReads(headStart - c.Reads()) // a burst of reads says little of what follows
	}
	return candidate{}, false
}

// turn moves a rank's hand on to its next victim, through every database at most.
func (e *eviction) turn(r *rank, space Space, tiers table.Tiers) (least candidate, found bool) {
	spared, fewest := 0, table.MaxReads+1
	for range Databases + 1 {
		t := e.store.dbs[r.db].tables[space]
		for entry := range t.Near(tiers, &r.hand) {
			e.examined++
			if e.mayGo(entry, tiers) {
				spared++
				reads := entry.Reads()
				if reads < fewest {
					least, fewest = candidate{entry, addressOf(r.db, t.Hash(entry.Key()))}, reads
				}
				entry.AddReads(-(reads + 1) / 2)
			}
			if fewest == 0 || spared == maxSpared || e.examined >= maxExamined {
				return least, spared > 0
			}
		}
		r.db, r.hand = (r.db+1)%Databases, table.Place{}
	}
	return least, spared > 0
}

func (e *eviction) mayGo(entry table.Entry, tiers table.Tiers) bool {
	return tiers.Has(entry.Tier()) && !e.chosen[entry.ID()]
}

// Evict drops a key that Victims gave, unless it has become one that must stay.
func (s *Store) Evict(v Victim) {
	if _, ok := s.holds(v); !ok {
		return
	}
	if v.Space == values {
		if entry, _ := s.dbs[v.DB].tables[values].Entry(v.Key); !s.Settings.Evict.evicts().Has(entry.Tier()) {
			return
		}
		s.Counts.Evicted++
		keys, _ := s.sum(values)
		s.evictor.fit(keys, s.Used())
	}
	s.drop(v.DB, v.Space, v.Key, "evicted")
}
