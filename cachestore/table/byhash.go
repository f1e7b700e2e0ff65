package table

import "iter"

// ByHash finds a key that has this hash. Keys can share one, so it is for
// statistics only.
func (t *Table) ByHash(hash uint64) (it Item, ok bool) {
	for e := range t.WithHash(hash) {
		return e.Item(), true
	}
	return it, false
}

// WithHash yields the entries whose keys have this hash, in an order that differs from node to node.
func (t *Table) WithHash(hash uint64) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		s, tag := t.index.shard(hash), tagOf(hash)
		if s.count == 0 {
			return
		}
		for i := s.seek(tag); s.matches(i, tag); i++ {
			if !yield(Entry{t, t.arena.at(ref(s.slots[i] & refMask))}) {
				return
			}
		}
	}
}
