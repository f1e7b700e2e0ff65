package table

import (
	"iter"

	"github.com/corral-cache/corral/cachestore/kinds"
	"github.com/corral-cache/corral/cachestore/object"
)

// A Tier groups the items that are equally safe to evict. It follows from an item and
// its Preference alone, so the bytes in each tier are the same on every node.
type Tier uint8

// The tiers.
const (
	Copies      Tier = iota // can be loaded again
	BriefCopies             // would be Copies, but look like locks
	Expiring                // have a ttl, and may be the only copy
	BriefLocks              // would be Expiring, but look like locks
	Lasting                 // have no ttl
	Pinned                  // are never evicted
	tiers
)

// Tiers is a set of tiers, with a bit for each.
type Tiers uint8

// AllTiers has every tier.
const AllTiers Tiers = 1<<tiers - 1

// Has reports whether the tier is in the set.
func (s Tiers) Has(tier Tier) bool { return s&(1<<tier) != 0 }

// In sums the bytes of some tiers.
func (u *Usage) In(set Tiers) (bytes int64) {
	for tier := range tiers {
		if set.Has(tier) {
			bytes += u[tier]
		}
	}
	return bytes
}

// Total sums the tiers.
func (u *Usage) Total() int64 {
	return u[Copies] + u[BriefCopies] + u[Expiring] + u[BriefLocks] + u[Lasting] + u[Pinned]
}

// A Preference is what a guard's EVICT says of the keys under it.
type Preference uint8

// The preferences. Snapshots hold these numbers.
const (
	NoPreference Preference = iota
	EvictFirst
	EvictNever
)

// IsCopy reports whether the item is a copy by the way in which it was written,
// whatever its guard says.
func (it *Item) IsCopy() bool { return isCopy(it.Kind, it.Flags, it.Deadline) }

// isCopy needs no flag for a copy. So every string that release 0.1.0 could evict is
// one, and an upgrade has nothing to rewrite.
func isCopy(kind object.Kind, flags Flags, deadline int64) bool {
	return kind == object.String && flags&(Exclusive|Plain) == 0 && expires(flags, deadline)
}

func expires(flags Flags, deadline int64) bool { return deadline != 0 || flags&Timed != 0 }

func (r record) tier() Tier {
	kind, flags, deadline, preference := r.kind(), r.flags(), r.deadline(), r.preference()
	switch {
	case !kinds.Table[kind].Evictable || preference == EvictNever:
		return Pinned
	case !expires(flags, deadline):
		return Lasting
	case flags&Brief != 0 && preference == EvictFirst:
		return BriefCopies
	case flags&Brief != 0:
		return BriefLocks
	case preference == EvictFirst || isCopy(kind, flags, deadline):
		return Copies
	}
	return Expiring
}

// Prefer gives each entry the Preference that of returns for its key, if that also
// returns true. It reads the whole table. A Walk does not save preferences, so it
// needs no copy of what is changed.
func (t *Table) Prefer(of func(key []byte) (Preference, bool)) {
	for _, p := range t.arena.pages {
		for block := 0; p != nil && block < blocksPerPage; block++ {
			for rec := range t.arena.block(p, block) {
				if preference, ok := of(rec.key()); ok && preference != rec.preference() {
					t.tally(rec, -1)
					rec.setPreference(preference)
					p.noteTier(p.offsetOf(rec), t.tally(rec, 1))
				}
			}
		}
	}
}

// noteTier makes Near look at one of the page's records.
func (p *page) noteTier(offset int, tier Tier) {
	p.strips[offset/stripSize].note(tier, offset)
	p.tiers |= 1 << tier
}

func (p *page) offsetOf(rec record) int { return len(p.mem) - len(rec) }

// A Place is a position among a table's records. The zero Place is the first.
type Place struct{ page, offset int }

// Near yields, in the order of memory, the entries of each strip that may hold one of
// the tiers. It starts at the place, and moves that past each entry. It may run beside readers.
func (t *Table) Near(set Tiers, at *Place) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		t.group.hints.Lock()
		defer t.group.hints.Unlock()
		for ; at.page < len(t.arena.pages); *at = (Place{page: at.page + 1}) {
			p := t.arena.pages[at.page]
			if p == nil || p.tiers&set == 0 {
				continue
			}
			for strip := at.offset / stripSize; strip < stripsPerPage; strip++ {
				if p.strips[strip].tiers&set != 0 && !t.yieldStrip(p, strip, set, at, yield) {
					return
				}
			}
			p.tiers = 0
			for _, hint := range &p.strips {
				p.tiers |= hint.tiers
			}
		}
	}
}
