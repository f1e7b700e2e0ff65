package tags

import (
	"slices"
	"sort"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/table"
)

// A mark is what has happened to a tag, and has yet to be done to all its keys:
//
//	deleted:8 latest:8 covered:8 cursor:10 [token:8 time:8]...
//
// Deleted is the token of the last deletion, or 0, and the pairs are the invalidations, oldest
// first. Each applies to the labels with an older stamp. Latest is the newest of all the tokens.
//
// Reclaiming goes through the tag's keys in passes, and the cursor says how far it has come. A
// pass settles all that had happened when it began, which is up to the token covered. If the
// tag is marked again meanwhile, another pass follows.
type mark []byte

const (
	deletedAt = 0
	latestAt  = 8
	coveredAt = 16
	cursorAt  = 24
	pairsAt   = cursorAt + memberSize
	pairSize  = 16

	// maxPairs bounds a mark. Further invalidations take the time of the last that fitted,
	// which can only shorten a stale window.
	maxPairs = 1000
)

func (m mark) get(at int) uint64    { return be.Uint64(m[at:]) }
func (m mark) set(at int, n uint64) { be.PutUint64(m[at:], n) }

// after returns the invalidations that are newer than token.
func (m mark) after(token uint64) (pairs []byte) {
	n := sort.Search((len(m)-pairsAt)/pairSize, func(i int) bool { return m.get(pairsAt+i*pairSize) > token })
	return m[pairsAt+n*pairSize:]
}

func (m mark) invalidate(token uint64, now int64) mark {
	last := len(m) - pairSize
	if len(m) > pairsAt && (int64(m.get(last+8)) == now || len(m) == pairsAt+maxPairs*pairSize) {
		m.set(last, token)
		return m
	}
	return be.AppendUint64(be.AppendUint64(m, token), uint64(now))
}

func (m mark) beginPass(ref Ref) {
	first := firstOf(ref)
	copy(m[cursorAt:], first[:])
	m.set(coveredAt, m.get(latestAt))
}

// ValidMark reports whether an entry from a snapshot can be in the table of marks.
func ValidMark(key, value []byte) bool {
	return len(key) == 8 && Ref(be.Uint64(key)) <= All && len(value) >= pairsAt && (len(value)-pairsAt)%pairSize == 0
}

func markKey(ref Ref, space *[8]byte) []byte { return be.AppendUint64(space[:0], uint64(ref)) }

// mark returns a tag's mark in place, or nil.
func (x *Index) mark(ref Ref) mark {
	var it table.Item
	x.marks.Get(markKey(ref, new([8]byte)), &it, false)
	return it.Value
}

func (x *Index) putMark(ref Ref, m mark) {
	x.marks.Put(markKey(ref, new([8]byte)), &table.Item{Kind: object.String, Value: m})
}

// Mark deletes or invalidates a tag, or All, at the time now. The token must be above
// the stamp of every label.
func (x *Index) Mark(ref Ref, effect Effect, token uint64, now int64) {
	m := slices.Clone(x.mark(ref))
	if m == nil {
		m = make(mark, pairsAt)
		m.set(latestAt, token)
		m.beginPass(ref)
	}
	m.set(latestAt, token)
	if effect == Delete {
		m.set(deletedAt, token)
	} else {
		m = m.invalidate(token, now)
	}
	x.putMark(ref, m)
}

// Pending reports whether any tag has a mark.
func (x *Index) Pending() bool { return x.marks.Len() > 0 }

// Judge says what the marks have done to the value with this label. With Invalidate it also
// returns the time of the first invalidation.
func (x *Index) Judge(l Label) (effect Effect, since int64) {
	judge := func(ref Ref) {
		m := x.mark(ref)
		if m == nil {
			return
		}
		if m.get(deletedAt) > l.stamp() {
			effect = Delete
		} else if pairs := m.after(l.stamp()); len(pairs) > 0 {
			at := int64(be.Uint64(pairs[8:]))
			if effect == None || at < since {
				effect, since = Invalidate, at
			}
		}
	}
	judge(All)
	for i := 0; i < l.Len() && effect != Delete; i++ {
		judge(l.ref(i))
	}
	return effect, since
}

// AnyMarked returns a tag that has a mark, if there is one. The random number chooses it, so
// that a tag which is marked all the time does not keep the others waiting.
func (x *Index) AnyMarked(random uint64) (Ref, bool) {
	for e := range x.marks.Around(random) {
		return Ref(be.Uint64(e.Key())), true
	}
	return 0, false
}

// Reclaim gives settle the hashes of a marked tag's next keys, until that returns false or the
// pass ends. Settle must remove those that Judge finds deleted, and renew the labels of those that
// it finds invalidated.
func (x *Index) Reclaim(ref Ref, settle func(hash uint64) (more bool)) {
	m := slices.Clone(x.mark(ref))
	if m == nil {
		return
	}
	next, found := x.members.first(ref, member(m[cursorAt:]), false)
	for more := true; found && more; {
		more = settle(next.hash())
		next, found = x.members.first(ref, next, true)
	}
	switch {
	case found:
		copy(m[cursorAt:], next[:])
		x.putMark(ref, m)
	case m.get(latestAt) > m.get(coveredAt) && x.members.has(ref):
		m = append(m[:pairsAt], m.after(m.get(coveredAt))...)
		m.beginPass(ref)
		x.putMark(ref, m)
	default:
		x.marks.Delete(markKey(ref, new([8]byte)))
	}
}
