package cachestore

import "github.com/corral-cache/corral/cachestore/eviction"

// A Victim is a key that the leader has chosen to drop.
type Victim struct {
	DB    int
	Space Space
	Key   []byte
}

func (s *Store) holds(v Victim) (it Item, ok bool) {
	ok = v.DB < Databases && v.Space < spaces && s.dbs[v.DB].tables[v.Space].Get(v.Key, &it, false)
	return it, ok
}

// Expired gives the keys whose deadline is not after now to take, until that
// returns false. It may run beside readers.
func (s *Store) Expired(now int64, take func(Victim) bool) {
	for db := range s.dbs {
		for space, t := range &s.dbs[db].tables {
			if t.Expiring() == 0 {
				continue
			}
			for key := range t.Expired(now) {
				if !take(Victim{db, Space(space), key}) {
					return
				}
			}
		}
	}
}

// Expire drops a key that Expired gave, unless it has been written since.
func (s *Store) Expire(v Victim) {
	if it, ok := s.holds(v); ok && it.Deadline != 0 && it.Deadline <= s.Now() {
		s.expire(v.DB, v.Space, v.Key)
	}
}

func (s *Store) expire(db int, space Space, key []byte) {
	if space == valueSpace {
		s.Counts.Expired++
	}
	s.drop(db, space, key, ExpiredEvent)
}

// markerShare lets absent markers take a tenth of the memory.
const markerShare = 10

// Victims gives take the keys to evict so that incoming more bytes fit, beside those that are
// reserved. It may run beside readers.
func (s *Store) Victims(incoming int64, take func(Victim) bool) {
	limit := s.Settings.MaxMemory
	need := s.Used() + incoming - limit
	need = min(need+s.reserved(), max(need, 0)+reservationStep)
	if limit == 0 || need <= 0 && s.Used() < limit/markerShare {
		return
	}
	marked := s.markerBytes()
	if need <= 0 && marked <= limit/markerShare {
		return
	}
	shortage := eviction.Shortage{
		Values: s.tablesOf(valueSpace), Markers: s.tablesOf(markerSpace), Usage: s.valueUsage(),
		Need: need, MarkerBytes: marked, MarkerLimit: limit / markerShare,
	}
	shortage.Allowed, _ = s.evictable(&shortage.Usage)
	s.evictor.Choose(shortage, func(db int, marker bool, key []byte) bool {
		if marker {
			return take(Victim{db, markerSpace, key})
		}
		return take(Victim{db, valueSpace, key})
	})
}

// markerBytes is what the markers take, with their share of the tags. Junk ids bring junk tags.
func (s *Store) markerBytes() (bytes int64) {
	for i := range s.dbs {
		tables := &s.dbs[i].tables
		bytes += tables[markerSpace].Usage().Total()
		if labels := tables[markerSpace].LabelBytes(); labels > 0 {
			share := float64(labels) / float64(labels+tables[valueSpace].LabelBytes())
			bytes += int64(share * float64(tables[tagSpace].Usage().Total()))
		}
	}
	return bytes
}

// Evict drops a key that Victims gave, unless it has become one that must stay.
func (s *Store) Evict(v Victim) {
	if _, ok := s.holds(v); !ok {
		return
	}
	if v.Space == valueSpace {
		if entry, _ := s.dbs[v.DB].tables[valueSpace].Entry(v.Key); !s.Settings.Evict.evicts().Has(entry.Tier()) {
			return
		}
		s.Counts.Evicted++
		keys, _ := s.sum(valueSpace)
		s.evictor.Resize(keys, s.Used())
	}
	s.drop(v.DB, v.Space, v.Key, EvictedEvent)
}

// nearLimit reports whether it is time to prepare for eviction.
func (s *Store) nearLimit() bool {
	return s.Settings.MaxMemory != 0 && s.Used() >= s.Settings.MaxMemory/4*3
}

// TakeReads returns a report of some of this node's reads, for the leader's AddReads. Counts
// matter only near the limit, and add up until then. It may run beside readers.
func (s *Store) TakeReads() []byte {
	if !s.nearLimit() {
		return nil
	}
	return s.evictor.TakeReads(s.tablesOf(valueSpace))
}

// AddReads counts a follower's report. It may run beside readers.
func (s *Store) AddReads(report []byte) { eviction.AddReads(s.tablesOf(valueSpace), report) }
