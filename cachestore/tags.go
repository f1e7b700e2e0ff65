package cachestore

import (
	"bytes"
	"slices"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/table"
	"github.com/corral-cache/corral/cachestore/tags"
)

// Tags deletes and invalidates the values and markers of a database by their tags.
//
// A command fences the tag, tells those who depend on its keys, and marks it. From then on every
// lookup sees the keys as gone or as stale. To bring the records into line is then a matter of
// memory alone, which nobody is told of. See reclaim.go.
type Tags struct{ t *Txn }

// Tags returns the tags of the selected database.
func (t *Txn) Tags() Tags { return Tags{t} }

// taggedSpaces hold the items that can have tags.
var taggedSpaces = [...]Space{valueSpace, markerSpace}

// linkTags gives new, empty tables an index of their tags.
func (db *database) linkTags() {
	db.tags = tags.NewIndex(db.tables[tagSpace], db.tables[tagMarkSpace])
	for _, space := range taggedSpaces {
		db.tables[space].OnRetag(db.tags.Retag)
	}
}

// linkFences indexes the table of fences, as it is now.
func (s *Store) linkFences() { s.fences = tags.NewFences(s.dbs[0].tables[tagFenceSpace]) }

// Of returns the tags of key's value or marker, in order.
func (ts Tags) Of(key []byte) [][]byte {
	for _, space := range taggedSpaces {
		var it Item
		if ts.t.find(space, key, &it, false) {
			return ts.On(&it)
		}
	}
	return nil
}

// On returns the tags of an item that has just been read.
func (ts Tags) On(it *Item) [][]byte {
	ts.t.Work(rules.VisitSteps * tags.Label(it.Label).Len())
	return ts.t.db.tags.Names(it.Label)
}

// label returns the label for an item that is about to be stored.
func (ts Tags) label(names [][]byte) []byte {
	ts.t.Work(rules.TagSteps * len(names))
	return ts.t.db.tags.Label(names, ts.t.store.lastToken)
}

// since returns the strongest effect that any of these tags has had since token was granted.
func (ts Tags) since(token uint64, names [][]byte) tags.Effect {
	return ts.t.store.fences.Since(token, ts.t.index, names)
}

// Apply deletes or invalidates all that carries one of these tags, or is being loaded and will
// name one. An empty name stands for every tag.
func (ts Tags) Apply(effect tags.Effect, names ...[]byte) {
	t, s := ts.t, ts.t.store
	reclaim := reclaimer{store: s, db: t.index, steps: rules.ReclaimSteps}
	flush := false
	for _, name := range names {
		t.Work(rules.TagSteps)
		if t.db.tables[loadSpace].Len() > 0 {
			s.fences.Add(t.index, name, effect, s.lastToken, rules.FenceLimit(s.Settings.MaxMemory))
		}
		ref, carried := tags.All, t.db.tables[tagSpace].Len() > 0
		if len(name) > 0 {
			ref, carried = t.db.tags.Find(name)
		}
		if !carried {
			continue
		}
		hashes, small := t.db.tags.Keys(ref, rules.SmallTag)
		if !small {
			hashes, flush = ts.inUse(), true
		}
		for _, hash := range hashes {
			ts.announce(hash, ref, effect)
		}
		t.db.tags.Mark(ref, effect, t.NextToken(), t.Now)
		if small {
			reclaim.tag(ref)
		}
	}
	t.Work(rules.ReclaimSteps - reclaim.steps)
	if flush {
		t.notify(nil, FlushEvent)
	}
}

// inUse returns the hashes of the keys that are being loaded or watched. A flush tells neither
// a token nor a watch, so these are announced one by one however large their tag is.
func (ts Tags) inUse() (hashes []uint64) {
	for _, space := range []Space{loadSpace, watchSpace} {
		for hash := range ts.t.db.tables[space].From(0) {
			hashes = append(hashes, hash)
		}
	}
	ts.t.Work(rules.EntrySteps * rules.SmallTag) // for having found the tag to be large
	slices.Sort(hashes)
	return slices.Compact(hashes)
}

// announce does all that DEL or INVALIDATE would do to the keys with this hash that carry the
// tag, but for changing their records.
func (ts Tags) announce(hash uint64, ref tags.Ref, effect tags.Effect) {
	t := ts.t
	t.Work(rules.VisitSteps)
	for _, space := range taggedSpaces {
		for _, key := range taggedKeys(t.db.tables[space], hash, ref) {
			var it Item
			t.db.tables[space].Get(key, &it, false)
			if !t.visible(space, &it) {
				continue
			}
			t.Work(rules.TagSteps + rules.EntrySteps*tags.Label(it.Label).Len())
			kind, event := object.None, DelEvent
			if effect == tags.Delete {
				t.Loads().fence(key)
			} else {
				kind, event = object.String, InvalidateEvent
				t.Loads().invalidate(key)
			}
			if space == markerSpace {
				t.notify(key, AbsenceEvent)
			} else {
				t.Announce(key, kind, event)
			}
		}
	}
}

// taggedKeys returns copies of the keys that have this hash and carry this tag, in order.
func taggedKeys(tab *table.Table, hash uint64, ref tags.Ref) (keys [][]byte) {
	for e := range tab.WithHash(hash) {
		if tags.Label(e.Item().Label).Has(ref) {
			keys = append(keys, bytes.Clone(e.Key()))
		}
	}
	slices.SortFunc(keys, bytes.Compare)
	return keys
}

// applyMarks changes an item that has just been read as the marks of its tags say, and returns
// what they did to it. A marker cannot be stale, so any mark deletes it.
func (db *database) applyMarks(space Space, it *Item) tags.Effect {
	if it.Label == nil || !db.tags.Pending() {
		return tags.None
	}
	effect, since := db.tags.Judge(it.Label)
	if effect != tags.Invalidate {
		return effect
	}
	if space == markerSpace {
		return tags.Delete
	}
	makeStale(it, since)
	return effect
}
