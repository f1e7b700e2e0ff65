package collection

import (
	"math"
	"runtime"
	"sort"
)

// SearchScore returns the rank of the first member that has at least this score
// or, if past is set, a higher one. With no such member, that is Len.
func (z *SortedSet) SearchScore(score float64, past bool) int {
	switch {
	case past && math.IsInf(score, 1):
		return z.Len()
	case past:
		score = math.Nextafter(score, math.Inf(1))
	}
	return z.rankOf(nil, score)
}

// SearchMember is like SearchScore for a member's bytes. It looks only among the
// members with the lowest score, since it is meant for sets that have just one.
func (z *SortedSet) SearchMember(member []byte, past bool) int {
	if past {
		member = append(append(make([]byte, 0, compactItemSize), member...), 0)
	}
	return z.rankOf(member, z.order.root.lead)
}

// rankOf returns the rank that a member has, or would have, with this score.
func (z *SortedSet) rankOf(member []byte, score float64) int {
	at, rank := z.seek(newPath(), member, score)
	n := &z.order.root
	for _, k := range at[:len(at)-1] {
		for i := range k {
			rank += n.kids[i].count
		}
		n = &n.kids[k]
	}
	return rank
}

// seek extends an empty path to where a member is, or would be, with this score. It
// also counts the items before that in the leaf.
func (z *SortedSet) seek(at path, member []byte, score float64) (_ path, before int) {
	n, next := &z.order.root, math.NaN()
	for !n.isLeaf() {
		k := n.kidFor(member, score)
		if k+1 < len(n.kids) {
			next = n.kids[k+1].lead
		}
		at, n = append(at, k), &n.kids[k]
	}
	// Scores are mostly spread evenly, so they tell which end of the leaf is nearer.
	// That half is touched first, or each of its cache lines would be a miss in turn.
	half := len(n.pack) / 2
	if score-n.lead > next-score {
		runtime.KeepAlive(n.pack[half:].touch())
		off, after := n.pack.seekBack(member, score)
		return append(at, off), n.count - after
	}
	runtime.KeepAlive(n.pack[:half].touch())
	off, before := n.pack.seek(member, score)
	return append(at, off), before
}

func (p pack) seek(member []byte, score float64) (off, passed int) {
	for ; off < len(p); passed++ {
		item, end := p.next(off)
		if !precedes(item, member, score) {
			break
		}
		off = end
	}
	return off, passed
}

func (p pack) seekBack(member []byte, score float64) (off, passed int) {
	for off = len(p); off > 0; passed++ {
		item, start := p.previous(off)
		if precedes(item, member, score) {
			break
		}
		off = start
	}
	return off, passed
}

// precedes reports whether an item ranks before a member with this score.
func precedes(item, member []byte, score float64) bool {
	held := unpackScore(item)
	return held < score || held == score && string(item[scoreSize:]) < string(member)
}

// kidFor returns the last kid that starts before a member, or else the first.
// The leads are read in turn, which the processor does sooner than it bisects them.
func (n *node) kidFor(member []byte, score float64) (k int) {
	for k+1 < len(n.kids) && n.kids[k+1].lead < score {
		k++
	}
	rest := n.kids[k+1:]
	if len(rest) == 0 || rest[0].lead > score {
		return k
	}
	return k + sort.Search(len(rest), func(i int) bool {
		return rest[i].lead > score || !precedes(rest[i].first(), member, score)
	})
}

// findMember reads a compact set from its start. It returns the member's item, or
// nil, and how many came before that.
func (n *node) findMember(member []byte) (item []byte, rank int) {
	for i := range n.kids {
		item, before := n.kids[i].findMember(member)
		rank += before
		if item != nil {
			return item, rank
		}
	}
	for off := 0; off < len(n.pack); rank++ {
		item, off = n.pack.next(off)
		if sameItem(item[scoreSize:], member) {
			return item, rank
		}
	}
	return nil, rank
}
