package collection

import "slices"

// A node is a leaf, which has a pack, or a branch, which has kids. All leaves
// are equally deep, and only the root may be empty.
type node struct {
	pack   pack
	kids   []node
	count  int     // the items at and under this node
	lead   float64 // the score of the first of them, which spares a search the way down
	shared bool    // a clone can see pack or kids, so they must not be written
}

const (
	// maxWeight bounds the bytes of a leaf, and so what one change reads and
	// moves. An item that is heavier has a leaf to itself, and is never moved.
	maxWeight = 2048
	kidWeight = maxWeight / 32
	// slack is what pushes of short items leave free in a leaf. Without it, a sorted set
	// that was filled in order would have to split a leaf for each later arrival.
	slack = maxWeight / 16
)

func branch(kids []node) node {
	n := node{kids: slices.Clone(kids), lead: kids[0].lead}
	for i := range kids {
		n.count += kids[i].count
	}
	return n
}

func leaf(items pack, count int) node {
	n := node{pack: items, count: count}
	n.updateLead()
	return n
}

// updateLead follows a change to n. In a list the lead means nothing.
func (n *node) updateLead() {
	if len(n.kids) > 0 {
		n.lead = n.kids[0].lead
	} else if len(n.pack) > 0 && n.pack[0] >= scoreSize {
		n.lead = unpackScore(n.first())
	}
}

func (n *node) isLeaf() bool { return n.kids == nil }

func (n *node) weight() int { return len(n.pack) + len(n.kids)*kidWeight }

// own makes n safe to write. Its kids then have two parents.
func (n *node) own() {
	if n.shared {
		n.pack, n.kids, n.shared = slices.Clone(n.pack), slices.Clone(n.kids), false
		for i := range n.kids {
			n.kids[i].shared = true
		}
	}
}

func (n *node) first() []byte {
	for !n.isLeaf() {
		n = &n.kids[0]
	}
	item, _ := n.pack.next(0)
	return item
}

// locate returns the kid that holds rank i, and the rank within that kid. The
// rank past the end falls to the last kid.
func (n *node) locate(i int) (k, within int) {
	if i <= n.count/2 {
		for k < len(n.kids)-1 && i >= n.kids[k].count {
			i -= n.kids[k].count
			k++
		}
		return k, i
	}
	for k, i = len(n.kids), i-n.count; ; {
		k--
		i += n.kids[k].count
		if i >= 0 {
			return k, i
		}
	}
}

// offset returns where a leaf's item of rank i starts.
func (n *node) offset(i int) (off int) {
	if i <= n.count/2 {
		for range i {
			_, off = n.pack.next(off)
		}
		return off
	}
	off = len(n.pack)
	for range n.count - i {
		_, off = n.pack.previous(off)
	}
	return off
}

func (n *node) forward(from, to int, yield func([]byte) bool) bool {
	left := to - from
	if n.isLeaf() {
		for off := n.offset(from); left > 0; left-- {
			var item []byte
			item, off = n.pack.next(off)
			if !yield(item) {
				return false
			}
		}
		return true
	}
	for k, i := n.locate(from); left > 0; k, i = k+1, 0 {
		take := min(left, n.kids[k].count-i)
		if !n.kids[k].forward(i, i+take, yield) {
			return false
		}
		left -= take
	}
	return true
}

func (n *node) backward(from, to int, yield func([]byte) bool) bool {
	left := to - from
	if n.isLeaf() {
		for off := n.offset(to); left > 0; left-- {
			var item []byte
			item, off = n.pack.previous(off)
			if !yield(item) {
				return false
			}
		}
		return true
	}
	for k, last := n.locate(to - 1); ; k, last = k-1, n.kids[k-1].count-1 {
		take := min(left, last+1)
		if !n.kids[k].backward(last+1-take, last+1, yield) {
			return false
		}
		left -= take
		if left == 0 {
			return true
		}
	}
}

// insert returns the nodes that take n's place, if n could not hold the item.
func (n *node) insert(at path, head, body []byte) (parts []node) {
	if n.isLeaf() {
		return n.insertInLeaf(at[0], head, body)
	}
	n.own()
	k := at[0]
	n.count++
	parts = n.kids[k].insert(at[1:], head, body)
	if parts != nil {
		n.kids = slices.Replace(n.kids, k, k+1, parts...)
		n.mend(k, k+len(parts), maxWeight-slack)
	}
	n.updateLead()
	if n.weight() <= maxWeight {
		return nil
	}
	half := len(n.kids) / 2
	return []node{branch(n.kids[:half]), branch(n.kids[half:])}
}

func (n *node) insertInLeaf(off int, head, body []byte) (parts []node) {
	size, limit := framedSize(len(head)+len(body)), maxWeight
	isPush := off == 0 || off == len(n.pack)
	if isPush && size <= slack {
		limit -= slack
	}
	if n.count == 0 || len(n.pack)+size <= limit {
		n.own()
		n.pack = n.pack.insert(off, head, body)
		n.count++
		if off == 0 {
			n.updateLead()
		}
		return nil
	}
	var room pack
	if isPush { // more items of this size are likely to follow
		room = make(pack, 0, maxWeight/size*size)
	}
	added, before := leaf(room.insert(0, head, body), 1), n.pack[:off].count()
	return []node{n.part(n.pack[:off], before), added, n.part(n.pack[off:], n.count-before)}
}

// part returns a leaf that holds count of n's items, without idle room.
func (n *node) part(items pack, count int) node {
	if count == n.count && len(items) > maxWeight*7/8 {
		return *n
	}
	return leaf(append(pack(nil), items...), count)
}

// remove deletes count items from a place on, or as many as follow it. It returns how
// many it deleted, and the bytes of packs that it freed.
func (n *node) remove(from path, count int) (removed, freed int) {
	if count >= n.count && from.isStart() {
		removed, freed, *n = n.count, n.bytes(), node{}
		return removed, freed
	}
	n.own()
	start := 0
	if len(from) > 0 {
		start, from = from[0], from[1:]
	}
	if n.isLeaf() {
		removed, freed = n.removeInLeaf(start, count)
	} else {
		removed, freed = n.removeInKids(start, from, count)
	}
	n.count -= removed
	if start == 0 {
		n.updateLead()
	}
	return removed, freed
}

func (n *node) removeInLeaf(start, count int) (removed, freed int) {
	end := start
	for ; removed < count && end < len(n.pack); removed++ {
		_, end = n.pack.next(end)
	}
	n.pack = n.pack.cut(start, end)
	return removed, end - start
}

func (n *node) removeInKids(first int, from path, count int) (removed, freed int) {
	k := first
	for ; removed < count && k < len(n.kids); k, from = k+1, nil {
		items, bytes := n.kids[k].remove(from, count-removed)
		removed, freed = removed+items, freed+bytes
	}
	// Joining only at half weight keeps a push and a pop from undoing each other.
	if k > first+1 || n.kids[first].weight() < maxWeight/2 {
		n.mend(first, k, maxWeight/2)
	}
	return removed, freed
}

func (n *node) bytes() int {
	total := len(n.pack)
	for i := range n.kids {
		total += n.kids[i].bytes()
	}
	return total
}

// mend follows a change to the kids from from up to to. It drops the empty
// ones, and joins neighbours that weigh no more than limit together.
func (n *node) mend(from, to, limit int) {
	from, to = max(from-1, 0), min(to+1, len(n.kids))
	kept := from
	for k := from; k < to; k++ {
		switch kid := &n.kids[k]; {
		case kid.count == 0:
		case kept > from && n.kids[kept-1].weight()+kid.weight() <= limit:
			n.kids[kept-1].join(kid)
		default:
			if kept != k {
				n.kids[kept] = *kid
			}
			kept++
		}
	}
	n.kids = slices.Delete(n.kids, kept, to)
}

func (n *node) join(right *node) {
	n.own()
	right.own()
	n.pack, n.kids = slices.Concat(n.pack, right.pack), slices.Concat(n.kids, right.kids)
	n.count += right.count
}
