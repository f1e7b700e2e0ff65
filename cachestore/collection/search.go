package collection

import (
	"bytes"
	"math"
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
	return z.place(nil, score)
}

// SearchMember is like SearchScore for a member's bytes. It looks only among the
// members with the lowest score, since it is meant for sets that have just one.
func (z *SortedSet) SearchMember(member []byte, past bool) int {
	if past {
		member = append(append(make([]byte, 0, compactItemSize), member...), 0)
	}
	return z.place(member, z.order.root.lead)
}

// place returns the rank that a member has, or would have, with this score.
func (z *SortedSet) place(member []byte, score float64) (rank int) {
	n := &z.order.root
	for !n.isLeaf() {
		k := n.kidFor(member, score)
		for i := range k {
			rank += n.kids[i].count
		}
		n = &n.kids[k]
	}
	for off := 0; off < len(n.pack); rank++ {
		var item []byte
		item, off = n.pack.next(off)
		if held := unpackScore(item); held >= score && (held > score || bytes.Compare(item[scoreSize:], member) >= 0) {
			break
		}
	}
	return rank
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
		return rest[i].lead > score || bytes.Compare(rest[i].first()[scoreSize:], member) >= 0
	})
}

// findMember reads a compact set from its start. It returns the member's item, or
// nil, and how many came before that.
func (n *node) findMember(member []byte) (item []byte, rank int) {
	for i := range n.kids {
		item, before := n.kids[i].findMember(member)
		if rank += before; item != nil {
			return item, rank
		}
	}
	for off := 0; off < len(n.pack); rank++ {
		if item, off = n.pack.next(off); sameItem(item[scoreSize:], member) {
			return item, rank
		}
	}
	return nil, rank
}
