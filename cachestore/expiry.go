package cachestore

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
// returns false. It may run beside readers, but not beside itself.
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
	if space == values {
		s.Counts.Expired++
	}
	s.drop(db, space, key, "expired")
}
