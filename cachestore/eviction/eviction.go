// Package eviction chooses the keys to drop when the memory is full. All that it knows is one
// node's own, so the leader chooses the victims and logs them.
//
// It takes one rank of keys after another: copies, markers, keys with a ttl, and the rest.
// Within a rank it follows S3-FIFO. A new key is on probation, in a short queue, and goes if it
// reaches the end unread, so a scan pushes out only its own keys. Over the other keys a hand
// goes round, which halves their counts of reads and takes those that have none.
package eviction

import (
	"sync"

	"github.com/corral-cache/corral/cachestore/table"
)

// Databases is how many databases a store has.
const Databases = 16

// Tables has one table from each database.
type Tables [Databases]*table.Table

// The ranks of values, in the order in which they go.
const (
	Copies   table.Tiers = 1<<table.Copies | 1<<table.BriefCopies
	Expiring table.Tiers = 1<<table.Expiring | 1<<table.BriefLocks
	Lasting  table.Tiers = 1 << table.Lasting
)

const (
	// The hand takes the least read of this many entries, if all have been read.
	maxSpared   = 32
	maxExamined = 1 << 18
)

// An Evictor is what a node remembers from one choice of victims to the next. Admit and Resize
// are for the store's writer. The other methods may run beside readers and each other.
type Evictor struct {
	probation

	mu                                 sync.Mutex // guards the rest, while there is no writer
	copies, markers, expiring, lasting rank
	chosen                             map[*byte]bool
	reported                           address // where the next TakeReads starts
}

// A rank is where eviction has got to among one sort of keys.
type rank struct {
	queue queue // of those on probation
	db    int   // the one that the hand is in
	hand  table.Place
}

// rankOf returns the rank in whose queue a new key waits.
func (e *Evictor) rankOf(tier table.Tier) *rank {
	switch {
	case Copies.Has(tier):
		return &e.copies
	case Expiring.Has(tier):
		return &e.expiring
	}
	return &e.lasting
}

// A Shortage says how much has to go, and what may.
type Shortage struct {
	Values, Markers          Tables
	Usage                    table.Usage // of the values
	Allowed                  table.Tiers // the values that may go
	Need                     int64       // bytes
	MarkerBytes, MarkerLimit int64       // markers over their limit go first, even with no Need
}

// Choose gives take the victims, until they are enough or it returns false.
func (e *Evictor) Choose(s Shortage, take func(db int, marker bool, key []byte) bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.chosen == nil {
		e.chosen = map[*byte]bool{}
	}
	clear(e.chosen)
	e.bound(s.Usage.In(s.Allowed))

	c := choice{Evictor: e, Shortage: s, take: take}
	surplus := c.freeMarkers(s.MarkerBytes - s.MarkerLimit)
	need := s.Need - surplus
	need -= c.freeValues(&e.copies, Copies&s.Allowed, need)
	need -= c.freeMarkers(min(need, s.MarkerBytes-surplus))
	need -= c.freeValues(&e.expiring, Expiring&s.Allowed, need)
	c.freeValues(&e.lasting, Lasting&s.Allowed, need)
}

// A choice is one call of Choose.
type choice struct {
	*Evictor
	Shortage
	take     func(db int, marker bool, key []byte) bool
	examined int
}

// A candidate is an entry and its place.
type candidate struct {
	table.Entry
	address
}

func (e *choice) freeMarkers(need int64) (freed int64) {
	return e.free(true, need, func() (candidate, bool) { return e.turn(&e.markers, &e.Markers, table.AllTiers) })
}

func (e *choice) freeValues(r *rank, tiers table.Tiers, need int64) (freed int64) {
	held := e.Usage.In(tiers)
	return e.free(false, min(need, held), func() (candidate, bool) {
		if c, found := e.unread(&r.queue, tiers, held/4*3); found {
			return c, true
		}
		c, found := e.turn(r, &e.Values, tiers)
		if found {
			e.lostByHand.add(c.address)
		}
		return c, found
	})
}

func (e *choice) free(marker bool, need int64, next func() (candidate, bool)) (freed int64) {
	for freed < need && e.examined < maxExamined {
		c, found := next()
		if !found {
			break
		}
		if !e.take(c.db(), marker, c.Key()) {
			e.examined = maxExamined
		}
		e.chosen[c.ID()], freed = true, freed+c.Size()
	}
	return freed
}

// unread ends the probation of keys until one of them has not been read, or the queue
// is down to its target and to most bytes. Readers move the target meanwhile, even below zero.
func (e *choice) unread(q *queue, tiers table.Tiers, most int64) (candidate, bool) {
	for ; q.bytes > min(max(e.target.Load(), 0), most) && e.examined < maxExamined; e.examined++ {
		c, held := e.Values.at(q.pop())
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
func (e *choice) turn(r *rank, tables *Tables, tiers table.Tiers) (least candidate, found bool) {
	spared, fewest := 0, table.MaxReads+1
	for range Databases + 1 {
		t := tables[r.db]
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

func (e *choice) mayGo(entry table.Entry, tiers table.Tiers) bool {
	return tiers.Has(entry.Tier()) && !e.chosen[entry.ID()]
}
