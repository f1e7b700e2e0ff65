package table

import "math/bits"

// A strip has eight spots.
const spotSize = stripSize / 8

// A stripHint covers the records that start in one strip of a page. It may say too much.
type stripHint struct {
	tiers Tiers
	// spots has a bit for each spot with a record of the first of those tiers. That is the one
	// to be evicted first, so the few copies among keys that must stay are found without
	// reading their neighbours.
	spots uint8
}

func (s Tiers) first() Tiers { return s & -s }

func (h *stripHint) note(tier Tier, offset int) {
	was := h.tiers.first()
	h.tiers |= 1 << tier
	if h.tiers.first() != was {
		h.spots = 0
	}
	if h.tiers.first() == 1<<tier {
		h.spots |= 1 << (offset / spotSize % 8)
	}
}

// yieldStrip yields what a strip has from the place on. If that is all of the strip, it
// also forgets the tiers that have left it.
func (t *Table) yieldStrip(p *page, strip int, set Tiers, at *Place, yield func(Entry) bool) bool {
	if tiers := p.strips[strip].tiers; tiers&set == tiers.first() && tiers&^set != 0 {
		return t.yieldSpots(p, strip, at, yield)
	}
	start := max(strip*stripSize, at.offset)
	var held stripHint
	for rec := range t.arena.between(p, start, (strip+1)*stripSize) {
		held.note(rec.tier(), p.offsetOf(rec))
		at.offset = p.offsetOf(rec) + 1
		if !yield(Entry{t, rec}) {
			return false
		}
	}
	if start == strip*stripSize {
		p.strips[strip] = held
	}
	return true
}

// yieldSpots is yieldStrip for the strip's first tier alone.
func (t *Table) yieldSpots(p *page, strip int, at *Place, yield func(Entry) bool) bool {
	hint := &p.strips[strip]
	for left := hint.spots; left != 0; left &= left - 1 {
		spot := bits.TrailingZeros8(left)
		start := strip*stripSize + spot*spotSize
		stale := start >= at.offset // only a spot that is read whole can prove so
		for rec := range t.arena.between(p, max(start, at.offset), start+spotSize) {
			stale = stale && !hint.tiers.first().Has(rec.tier())
			at.offset = p.offsetOf(rec) + 1
			if !yield(Entry{t, rec}) {
				return false
			}
		}
		if stale {
			hint.spots &^= 1 << spot
		}
	}
	if hint.spots == 0 {
		*hint = stripHint{hint.tiers &^ hint.tiers.first(), 0xff}
	}
	return true
}
