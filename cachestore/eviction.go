package cachestore

import (
	"cmp"
	"encoding/binary"
	"math/rand/v2"
	"slices"

	"github.com/corral-cache/corral/cachestore/table"
)

// Eviction samples entries and drops those that were read least. A new key starts
// at no reads, so a scan pushes out only its own keys; a key that comes back
// starts with the reads that it left with. The counts are each node's own, so the
// leader chooses the victims and logs them.

const (
	markerShare = 10 // absent markers may take a tenth of the memory

	runLength   = 64 // the entries sampled from one place,
	runVictims  = 4  // and how many of them go
	maxExamined = 1 << 18
	agingOdds   = 64 // one sampled survivor in this many has its reads halved
)

// Victims gives take the keys to evict so that incoming more bytes fit. It may
// run beside readers, but not beside itself.
func (s *Store) Victims(incoming int64, r *rand.Rand, take func(Victim) bool) {
	limit := s.Settings.MaxMemory
	if limit == 0 || s.Used() < limit/markerShare && s.Used()+incoming <= limit {
		return
	}
	need := s.Used() + incoming - limit
	_, marked := s.sum(markers)
	if need <= 0 && marked <= limit/markerShare {
		return
	}
	e := eviction{store: s, rand: r, take: take, chosen: map[*byte]bool{}}
	need -= e.free(markers, marked-limit/markerShare)
	need -= e.free(values, need)
	e.free(markers, need)
}

// An eviction is one choice of victims.
type eviction struct {
	store    *Store
	rand     *rand.Rand
	take     func(Victim) bool
	chosen   map[*byte]bool
	examined int
	run      []table.Entry
}

func (e *eviction) free(space Space, need int64) (freed int64) {
	var left [Databases]int64
	var total int64
	for db := range left {
		t := e.store.dbs[db].tables[space]
		if left[db] = t.Usage().Total(); space == values {
			left[db] = e.store.evictable(t)
		}
		total += left[db]
	}
	for freed < min(need, total) && e.examined < maxExamined {
		db := 0
		for at := e.rand.Int64N(total - freed); at >= left[db]; db++ {
			at -= left[db]
		}
		run := e.sample(e.store.dbs[db].tables[space], space)
		if len(run) == 0 {
			break
		}
		for _, entry := range run[:1+(len(run)-1)*runVictims/runLength] {
			if freed >= need || !e.take(Victim{db, space, entry.Key()}) {
				return freed
			}
			e.chosen[entry.ID()] = true
			left[db], freed = left[db]-entry.Size(), freed+entry.Size()
		}
	}
	return freed
}

// sample returns a run of entries that may go, the least read first.
func (e *eviction) sample(t *table.Table, space Space) []table.Entry {
	e.run = e.run[:0]
	for entry := range t.Around(e.rand.Uint64()) {
		if (space == markers || e.store.Settings.Evict.allows(entry.Tier())) && !e.chosen[entry.ID()] {
			e.run = append(e.run, entry)
		}
		if e.examined++; len(e.run) == runLength || e.examined >= maxExamined {
			break
		}
	}
	slices.SortStableFunc(e.run, func(a, b table.Entry) int { return cmp.Compare(a.Reads(), b.Reads()) })
	if i := e.rand.IntN(agingOdds); i < len(e.run) {
		e.run[i].AddReads(-(e.run[i].Reads() + 1) / 2)
	}
	return e.run
}

// Evict drops a key that Victims gave, unless it has become one that must stay.
func (s *Store) Evict(v Victim) {
	if _, ok := s.holds(v); !ok {
		return
	}
	if v.Space == values {
		t := s.dbs[v.DB].tables[values]
		if entry, _ := t.Entry(v.Key); !s.Settings.Evict.allows(entry.Tier()) {
			return
		}
		s.Counts.Evicted++
		s.ghosts.fit(t.Len())
	}
	s.drop(v.DB, v.Space, v.Key, "evicted")
}

// ghosts remembers how often keys were read that have since gone. Each cell has
// a few bits of a hash above a count; a collision only misjudges one key.
type ghosts struct{ cells []uint16 }

const countBits = 5

// fit sizes the cells for a table of n keys. Until the first eviction there are none.
func (g *ghosts) fit(n int) {
	if len(g.cells) < 2*n {
		g.cells = make([]uint16, 3*n)
	}
}

func (g *ghosts) cell(t *table.Table, key []byte) (cell *uint16, tag uint16) {
	hash := t.Hash(key)
	return &g.cells[hash%uint64(len(g.cells))], uint16(hash>>(table.HashBits-16)) >> countBits
}

func (g *ghosts) remember(t *table.Table, key []byte, reads int) {
	if g.cells != nil {
		cell, tag := g.cell(t, key)
		*cell = tag<<countBits | uint16(min(reads+1, table.MaxReads))
	}
}

func (g *ghosts) recall(t *table.Table, key []byte) {
	if g.cells == nil {
		return
	}
	if cell, tag := g.cell(t, key); *cell>>countBits == tag {
		entry, _ := t.Entry(key)
		entry.AddReads(int(*cell & table.MaxReads))
	}
}

// A ReadCursor is how far a follower has come in reporting its reads.
type ReadCursor struct {
	db   int
	hash uint64
}

const reportStep = 1 << 16

// TakeReads moves the counts of the next stretch of keys into a report for the
// leader. Counts matter only near the limit, and add up until then. It may run
// beside readers.
func (s *Store) TakeReads(c *ReadCursor) (report []byte) {
	if s.Used() < s.Settings.MaxMemory/4*3 {
		return nil
	}
	left := reportStep
	for range Databases {
		for hash, entry := range s.dbs[c.db].tables[values].From(c.hash) {
			if left--; left < 0 {
				c.hash = hash
				return report
			}
			if reads := entry.Reads(); reads > 0 {
				entry.AddReads(-reads)
				report = binary.LittleEndian.AppendUint64(report, hash<<16|uint64(c.db<<8|reads))
			}
		}
		c.db, c.hash = (c.db+1)%Databases, 0
	}
	return report
}

// AddReads counts a follower's report. It may run beside readers.
func (s *Store) AddReads(report []byte) {
	for ; len(report) >= 8; report = report[8:] {
		word := binary.LittleEndian.Uint64(report)
		for hash, entry := range s.dbs[word>>8%Databases].tables[values].From(word >> 16) {
			if hash == word>>16 {
				entry.AddReads(int(uint8(word)))
			}
			break
		}
	}
}
