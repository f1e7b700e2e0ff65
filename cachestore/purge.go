package cachestore

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/corral-cache/corral/cachestore/guards"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/table"
	"github.com/corral-cache/corral/cachestore/tags"
)

// A Purge is one run of PREFIX.DEL or PREFIX.INVALIDATE. It searches the database a stretch
// of hashes at a time, which only reads, and gathers what it finds into steps for the log.
// Other clients may read and write in between.
//
// A load that began before the purge must not be stored after it. Values, markers and loads
// are in tables with one hash, and each stretch is searched in all three at one moment. If
// the load has ended by then, its value or marker is found. If not, the load itself is
// found, and the step then fences it, or removes what it has stored in the meantime.
type Purge struct {
	// Spares, if set, leaves some of the keys under the prefix alone. It is told whether the
	// key holds data of its own, and not a copy, a marker or a load.
	Spares func(key []byte, isData bool, work func(steps int)) bool

	prefix     []byte
	invalidate bool
	cursor     uint64 // the least hash that is yet to be searched

	// These are for the next steps.
	found []foundKey
	work  int // the sum of that of the keys
	flush bool
}

type foundKey struct {
	key  []byte
	work int // about what it takes to purge it, at the prices of the rules
}

// A PurgeStep is some of the keys that a Purge has found.
type PurgeStep struct {
	Invalidate bool // the keys are invalidated, and not deleted
	// Flush tells tracking clients to drop everything. They may have cached an ABSENT from a
	// guard's filter, which DEL of the key would end, but which leaves no record to be found.
	Flush bool
	Keys  [][]byte
}

// NewPurge starts a purge of the keys under prefix, which it keeps.
func NewPurge(prefix []byte, invalidate bool) *Purge {
	return &Purge{prefix: prefix, invalidate: invalidate}
}

const allHashes = 1 << table.HashBits

var purgedSpaces = []Space{valueSpace, markerSpace, loadSpace}

// Done reports whether every stretch has been searched, and all that it held is in a step.
func (p *Purge) Done() bool { return p.cursor == allHashes && len(p.found) == 0 }

// Next does a little more of the search. It returns a step once it has found enough for one,
// and at the end for what is left. That must be applied before the next call.
func (p *Purge) Next(t *Txn) (step PurgeStep, due bool) {
	if p.cursor < allHashes && p.work < rules.PurgeSteps {
		p.search(t)
	}
	if p.cursor < allHashes && p.work < rules.PurgeSteps {
		return step, false
	}
	step = PurgeStep{Invalidate: p.invalidate, Flush: p.flush}
	work := 0
	for ; len(p.found) > 0 && work < rules.PurgeSteps; p.found = p.found[1:] {
		step.Keys = append(step.Keys, p.found[0].key)
		work += p.found[0].work
	}
	t.Work(work)
	p.work, p.flush = p.work-work, false
	return step, len(step.Keys) > 0 || step.Flush
}

// search looks through the next stretch.
func (p *Purge) search(t *Txn) {
	if p.cursor == 0 {
		p.flush = t.Guards().filterAnyUnder(string(p.prefix))
	}
	entries, stretches := p.measure(t)
	t.Work(entries / stretches * (rules.EntrySteps + len(p.prefix)/rules.BytesCopied))
	end := min(p.cursor+allHashes/uint64(stretches)+1, allHashes)
	var found []foundKey
	for _, space := range purgedSpaces {
		for e := range t.db.tables[space].Under(p.prefix, p.cursor, end) {
			if !p.spares(t, space, e) {
				found = append(found, foundKey{bytes.Clone(e.Key()), p.workFor(e)})
			}
		}
	}
	p.cursor = end

	// In a transaction every node searches, and must come to the same order. A key that was
	// found in two tables is kept once, with the greater work.
	slices.SortFunc(found, func(a, b foundKey) int { return cmp.Or(bytes.Compare(a.key, b.key), b.work-a.work) })
	for _, f := range slices.CompactFunc(found, func(a, b foundKey) bool { return bytes.Equal(a.key, b.key) }) {
		p.found, p.work = append(p.found, f), p.work+f.work
	}
}

func (p *Purge) spares(t *Txn, space Space, e table.Entry) bool {
	if p.Spares == nil {
		return false
	}
	it := e.Item()
	return p.Spares(e.Key(), space == valueSpace && !it.IsCopy(), t.Work)
}

// workFor allows for the key's tags, and for a string that is stored anew to make it stale.
func (p *Purge) workFor(e table.Entry) int {
	it, size := e.Item(), len(e.Key())
	if p.invalidate {
		size += len(it.Value)
	}
	return rules.RankSteps + size/rules.BytesStored + rules.TagSteps*tags.Label(it.Label).Len()
}

// measure says how many entries there are to search, and into how many stretches to cut them.
// No client can predict a hash, so stretches of one width hold about the same.
func (p *Purge) measure(t *Txn) (entries, stretches int) {
	var size int64
	for _, space := range purgedSpaces {
		entries += t.db.tables[space].Len()
		size += t.db.tables[space].Usage().Total()
	}
	return entries, 1 + max(entries/rules.PurgeStretchKeys, int(size/rules.PurgeStretchBytes))
}

// filterAnyUnder reports whether a guard's filter may decide on a key under prefix.
func (gs Guards) filterAnyUnder(prefix string) bool {
	for _, it := range gs.t.all(guardSpace) {
		g := it.Object.(*guards.Guard)
		if g.Filter != nil && g.Overlaps(prefix) {
			return true
		}
	}
	return false
}

// Apply deletes or invalidates the keys, and returns how many held a value.
func (s *PurgeStep) Apply(t *Txn) (count int) {
	var hints [table.WarmBatch]table.Hint
	for keys := range slices.Chunk(s.Keys, table.WarmBatch) {
		t.Warm(keys, &hints)
		for i, key := range keys {
			t.Hint = hints[i]
			if s.purge(t, key) {
				count++
			}
		}
	}
	if s.Flush {
		t.notify(nil, FlushEvent)
	}
	return count
}

// purge spares a filter and its rebuild. It deletes a collection even if it is to invalidate,
// since only a string can be stale.
func (s *PurgeStep) purge(t *Txn, key []byte) bool {
	it, held := t.Get(key)
	switch {
	case it.Kind == object.Filter:
		return false
	case s.Invalidate && it.Object == nil:
		return t.Loads().Invalidate(key)
	}
	t.store.drop(t.index, valueSpace, key, DelEvent)
	t.fenceAndNotify(key)
	return held
}
