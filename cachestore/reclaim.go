package cachestore

import (
	"math/rand/v2"

	"github.com/corral-cache/corral/cachestore/loads"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/tags"
)

// This file gives back the memory of deleted tags and of old fences. It changes nothing that a
// lookup can see, so it fences no token, fails no watch and sends no event.

// A reclaimer settles the keys of marked tags until it has spent its steps.
type reclaimer struct {
	store *Store
	db    int
	steps int
}

func (r *reclaimer) tag(ref tags.Ref) {
	if r.steps <= 0 {
		return
	}
	db := &r.store.dbs[r.db]
	r.steps -= rules.TagSteps
	db.tags.Reclaim(ref, func(hash uint64) bool {
		for _, space := range taggedSpaces {
			for _, key := range taggedKeys(db.tables[space], hash, ref) {
				r.steps -= r.store.settle(r.db, space, key)
			}
		}
		return r.steps > 0
	})
}

// settle does to key's record what the marks of its tags say, and returns the steps that it took.
func (s *Store) settle(index int, space Space, key []byte) (steps int) {
	db := &s.dbs[index]
	if !db.tags.Pending() {
		return 0
	}
	var it Item
	tab := db.tables[space]
	tab.Get(key, &it, false)
	carried := tags.Label(it.Label).Len()
	steps = rules.TagSteps + rules.EntrySteps*carried
	switch db.applyMarks(space, &it) {
	case tags.None:
	case tags.Invalidate:
		it.Label, it.Preference = tags.Label(it.Label).Renewed(s.lastToken), db.preferences.MostSpecific(key)
		tab.Put(key, &it)
		steps += len(it.Value) / rules.BytesStored
	case tags.Delete:
		tab.Delete(key)
		if space == valueSpace {
			s.losses.add(s.Now(), index, tab.Hash(key), Deleted)
		}
		steps += rules.TagSteps * carried
	}
	return steps
}

// HasMarkedTags reports whether ReclaimTags has work to do. It may run beside readers.
func (s *Store) HasMarkedTags() bool {
	count, _ := s.sum(tagMarkSpace)
	return count > 0
}

// ReclaimTags settles up to a thousand or so keys of marked tags.
func (s *Store) ReclaimTags() {
	random := rand.NewPCG(s.seed, uint64(s.micros))
	r, first := reclaimer{store: s, steps: rules.ReclaimSteps}, random.Uint64()
	for i := range uint64(Databases) {
		r.db = int((first + i) % Databases)
		for r.steps > 0 {
			ref, found := s.dbs[r.db].tags.AnyMarked(random.Uint64())
			if !found {
				break
			}
			r.tag(ref)
		}
	}
}

// HasFences reports whether any tag is fenced. It may run beside readers.
func (s *Store) HasFences() bool { return s.fences.Len() > 0 }

// OldestToken returns a number that no token which can still fill is below, now or later. It
// reads every load, and may run beside readers.
func (s *Store) OldestToken() uint64 {
	oldest := s.lastToken + 1
	for _, tab := range s.tablesOf(loadSpace) {
		for _, e := range tab.From(0) {
			for _, g := range e.Item().Object.(*loads.Load).Grants {
				if g.Expires() > s.Now() {
					oldest = min(oldest, g.Token)
				}
			}
		}
	}
	return oldest
}

// HasFencesBefore reports whether PruneFences has work to do. It may run beside readers.
func (s *Store) HasFencesBefore(oldestToken uint64) bool { return s.fences.Obsolete(oldestToken) }

// PruneFences drops a few thousand of the fences that a result of OldestToken has made needless.
func (s *Store) PruneFences(oldestToken uint64) { s.fences.Prune(oldestToken, rules.PrunedFences) }
