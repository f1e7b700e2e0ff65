package table

// ByHash finds a key that has this hash. Keys can share one, so it is for
// statistics only.
func (t *Table) ByHash(hash uint64) (it Item, ok bool) {
	s, tag := t.index.shard(hash), tagOf(hash)
	if s.count == 0 {
		return it, false
	}
	i := s.seek(tag)
	ok = s.matches(i, tag)
	if ok {
		t.read(t.arena.at(ref(s.slots[i]&refMask)), &it)
	}
	return it, ok
}
