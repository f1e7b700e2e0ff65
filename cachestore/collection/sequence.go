package collection

import "slices"

// A sequence is a B+tree of items in which a path is found by counting. Its
// shape depends on its history, so nothing that it reports may depend on that.
type sequence struct {
	root  node
	bytes int // the length of all packs together
}

func (s *sequence) len() int { return s.root.count }

func (s *sequence) clone() sequence {
	s.root.shared = true
	return *s
}

// A path leads to an item, or to the gap where one belongs: it has the kid to take at
// each branch, and then an offset in the leaf. It is good until the next change.
type path []int

// newPath returns an empty path that can stay on its caller's stack.
func newPath() path { return make(path, 0, 8) }

// isStart reports whether p leads to the first item, as an empty path does.
func (p path) isStart() bool { return len(p) == 0 || slices.Max(p) == 0 }

// seek extends an empty path to rank i, and returns it with its leaf.
func (s *sequence) seek(at path, i int) (path, *node) {
	n := &s.root
	for !n.isLeaf() {
		var k int
		k, i = n.locate(i)
		at, n = append(at, k), &n.kids[k]
	}
	return append(at, n.offset(i)), n
}

// at returns the item of rank i.
func (s *sequence) at(i int) []byte {
	at, n := s.seek(newPath(), i)
	item, _ := n.pack.next(at[len(at)-1])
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
	at, _ := s.seek(newPath(), i)
	s.insertAt(at, head, body)
}

func (s *sequence) insertAt(at path, head, body []byte) {
	s.bytes += framedSize(len(head) + len(body))
	if parts := s.root.insert(at, head, body); parts != nil {
		s.root = branch(parts)
		s.root.mend(0, len(parts), maxWeight-slack)
		s.root.updateLead()
	}
}

// remove deletes the items from rank from up to rank to.
func (s *sequence) remove(from, to int) {
	if from < to {
		at, _ := s.seek(newPath(), from)
		s.removeAt(at, to-from)
	}
}

func (s *sequence) removeAt(at path, count int) {
	_, freed := s.root.remove(at, count)
	s.bytes -= freed
	for len(s.root.kids) == 1 {
		s.root.own()
		s.root = s.root.kids[0]
	}
}
