package collection

// A sequence is a B+tree of items in which a path is found by counting. Its
// shape depends on its history, so nothing that it reports may depend on that.
type sequence struct {
	root  node
	bytes int // the length of all packs together
}

func (s *sequence) len() int { return s.root.count }

// size allows an eighth for branches and for the allocator's rounding.
func (s *sequence) size() int64 { return int64(s.bytes + s.bytes/8) }

func (s *sequence) clone() sequence {
	s.root.shared = true
	return *s
}

// at returns the item of rank i.
func (s *sequence) at(i int) []byte {
	n := &s.root
	for !n.isLeaf() {
		var k int
		k, i = n.locate(i)
		n = &n.kids[k]
	}
	item, _ := n.pack.next(n.offset(i))
	return item
}

// walk yields the items from rank from up to rank to, or the same ones from
// the last down.
func (s *sequence) walk(from, to int, reverse bool, yield func([]byte) bool) {
	switch {
	case from >= to:
	case reverse:
		s.root.backward(from, to, yield)
	default:
		s.root.forward(from, to, yield)
	}
}

// insert gives rank i to a new item, which is head followed by body.
func (s *sequence) insert(i int, head, body []byte) {
	s.bytes += framedSize(len(head) + len(body))
	if parts := s.root.insert(i, head, body); parts != nil {
		s.root = branch(parts)
		s.root.mend(0, len(parts), maxWeight)
		s.root.updateLead()
	}
}

// remove deletes the items from rank from up to rank to.
func (s *sequence) remove(from, to int) {
	if from >= to {
		return
	}
	s.bytes -= s.root.remove(from, to)
	for len(s.root.kids) == 1 {
		s.root.own()
		s.root = s.root.kids[0]
	}
}
