package table

import (
	"bytes"
	"iter"
	"math"
	"slices"

	"github.com/corral-cache/corral/cachestore/rules"
)

// An Entry is a key in place, good until the table next changes.
type Entry struct {
	t   *Table
	rec record
}

// MaxReads is where the count of an entry's reads stops.
const MaxReads = 31

// Key returns the entry's key.
func (e Entry) Key() []byte { return e.rec.key() }

// ID tells the entry from all others, for as long as it is good.
func (e Entry) ID() *byte { return &e.rec[0] }

// Item returns what the entry holds.
func (e Entry) Item() (it Item) {
	e.t.read(e.rec, &it)
	return it
}

// Tier says how safe the entry is to evict.
func (e Entry) Tier() Tier { return e.rec.tier() }

// Size is the entry's share of the table's Usage.
func (e Entry) Size() int64 {
	length := e.rec.valueLen()
	if e.rec.flags()&boxed != 0 {
		b := e.t.boxes.at(e.rec.box())
		if b.object != nil {
			return rules.ObjectSize(e.rec.keyLen(), b.size)
		}
		length = int(b.size)
	}
	size := rules.StringSize(e.rec.keyLen(), length, e.rec.flags()&Timed != 0)
	if e.rec.flags()&Tagged != 0 {
		size += rules.MembersSize(len(e.Item().Label))
	}
	return size
}

// Reads counts recent reads on this node. It is a hint, outside the replicated
// state, and the one thing that readers write: a race loses a count at worst.
//
//go:norace
func (e Entry) Reads() int { return int(e.rec[readsAt]) }

// AddReads adds to Reads. A hot entry is at MaxReads, and its line stays clean.
//
//go:norace
func (e Entry) AddReads(n int) {
	n = min(e.Reads()+n, MaxReads)
	if n != e.Reads() {
		e.rec[readsAt] = byte(max(n, 0))
	}
}

// Entry finds key.
func (t *Table) Entry(key []byte) (Entry, bool) {
	rec := t.lookup(key)
	return Entry{t, rec}, rec != nil
}

// From yields each entry whose hash is not below cursor, with that hash, in
// order of hash and then of key. The table must not change meanwhile.
func (t *Table) From(cursor uint64) iter.Seq2[uint64, Entry] {
	return func(yield func(uint64, Entry) bool) {
		var (
			space [2]record
			tied  = space[:0]
			hash  uint64
		)
		flush := func() bool {
			if len(tied) > 1 {
				slices.SortFunc(tied, func(a, b record) int { return bytes.Compare(a.key(), b.key()) })
			}
			for _, rec := range tied {
				if !yield(hash, Entry{t, rec}) {
					return false
				}
			}
			tied = tied[:0]
			return true
		}
		for next, at := range t.index.from(cursor) {
			if next != hash && !flush() {
				return
			}
			hash, tied = next, append(tied, t.arena.at(at))
		}
		flush()
	}
}

// Around yields every entry once, starting at a place that random chooses.
func (t *Table) Around(random uint64) iter.Seq[Entry] {
	start := random >> (64 - HashBits)
	return func(yield func(Entry) bool) {
		for _, e := range t.From(start) {
			if !yield(e) {
				return
			}
		}
		for hash, e := range t.From(0) {
			if hash >= start || !yield(e) {
				return
			}
		}
	}
}

// Expired yields the keys whose deadline is not after now. It may run beside readers.
func (t *Table) Expired(now int64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		t.group.hints.Lock()
		defer t.group.hints.Unlock()
		for _, p := range t.arena.pages {
			for n := 0; p != nil && n < len(p.earliest); n++ {
				if p.earliest[n] <= now && !t.expiredIn(p, n, now, yield) {
					return
				}
			}
		}
	}
}

func (t *Table) expiredIn(p *page, block int, now int64, yield func([]byte) bool) bool {
	earliest := int64(math.MaxInt64)
	for rec := range t.arena.block(p, block) {
		if deadline := rec.deadline(); deadline != 0 {
			earliest = min(earliest, deadline)
			if deadline <= now && !yield(rec.key()) {
				return false
			}
		}
	}
	p.earliest[block] = earliest
	return true
}
