package guards

import (
	"bytes"
	"maps"
	"slices"
)

// An Index maps the prefixes of rules to values. It is a radix tree, so a lookup follows the
// key and never comes to the prefixes that part from it. The zero value of V stands for none.
type Index[V comparable] struct {
	root    node[V]
	entries map[string]entry[V]
	lengths map[int]int // how many prefixes have each length
}

type entry[V comparable] struct {
	value  V
	pieces []string
}

type node[V comparable] struct {
	text     string // what leads here from the parent
	value    V
	firsts   []byte // of the children's texts, in order
	children []*node[V]
	star     *node[V] // its children follow a star that stands here
}

// Get returns the value of exactly this prefix.
func (x *Index[V]) Get(prefix string) V { return x.entries[prefix].value }

// MostSpecific returns the value of the prefix that reaches furthest into key. Of two that
// reach as far, it takes the one that has text where the other first has a star.
func (x *Index[V]) MostSpecific(key []byte) (best V) {
	if len(x.entries) == 0 {
		return best
	}
	furthest := -1
	x.root.walk(key, 0, func(v V, end int) {
		if end > furthest {
			best, furthest = v, end
		}
	})
	return best
}

// All returns the values of all the prefixes that cover key, in an order that they alone decide.
func (x *Index[V]) All(key []byte) (all []V) {
	x.root.walk(key, 0, func(v V, _ int) { all = append(all, v) })
	return all
}

// walk visits the values that cover key, given that it has matched up to n, which ends at this position.
func (n *node[V]) walk(key []byte, at int, visit func(v V, end int)) {
	var none V
	if n.value != none {
		visit(n.value, at)
	}
	if at == len(key) {
		return
	}
	if i := bytes.IndexByte(n.firsts, key[at]); i >= 0 {
		if end, ok := skipText(key, at, n.children[i].text); ok {
			n.children[i].walk(key, end, visit)
		}
	}
	if n.star == nil {
		return
	}
	for _, child := range n.star.children {
		if end, ok := skipSegment(key, at, child.text); ok {
			child.walk(key, end, visit)
		}
	}
}

// Set replaces the value of a rule's prefix. The zero value removes it.
func (x *Index[V]) Set(r *Rule, v V) {
	if x.entries == nil {
		x.entries, x.lengths = map[string]entry[V]{}, map[int]int{}
	}
	var none V
	length := len(r.Prefix)
	if old, ok := x.entries[r.Prefix]; ok {
		x.root.set(old.pieces[0], old.pieces[1:], none)
		delete(x.entries, r.Prefix)
		x.lengths[length]--
	}
	if v != none {
		pieces := r.pieces()
		x.root.set(pieces[0], pieces[1:], v)
		x.entries[r.Prefix] = entry[V]{v, pieces}
		x.lengths[length]++
	}
	if x.lengths[length] == 0 {
		delete(x.lengths, length)
	}
}

// set stores v at the end of text and of the pieces that follow it, each after a star.
// It drops the nodes that this leaves empty.
func (n *node[V]) set(text string, afterStars []string, v V) {
	switch {
	case text != "":
		i := n.branch(text)
		child := n.children[i]
		child.set(text[len(child.text):], afterStars, v)
		if child.empty() {
			n.firsts = slices.Delete(n.firsts, i, i+1)
			n.children = slices.Delete(n.children, i, i+1)
		}
	case len(afterStars) > 0:
		if n.star == nil {
			n.star = new(node[V])
		}
		n.star.set(afterStars[0], afterStars[1:], v)
		if n.star.empty() {
			n.star = nil
		}
	default:
		n.value = v
	}
}

// branch returns the position of the child with whose text this one begins. It adds or splits a child if it must.
func (n *node[V]) branch(text string) int {
	i, found := slices.BinarySearch(n.firsts, text[0])
	if !found {
		n.firsts = slices.Insert(n.firsts, i, text[0])
		n.children = slices.Insert(n.children, i, &node[V]{text: text})
	}
	child, common := n.children[i], 0
	for common < min(len(text), len(child.text)) && text[common] == child.text[common] {
		common++
	}
	if common < len(child.text) {
		child.text = child.text[common:]
		n.children[i] = &node[V]{text: text[:common], firsts: []byte{child.text[0]}, children: []*node[V]{child}}
	}
	return i
}

func (n *node[V]) empty() bool {
	var none V
	return n.value == none && len(n.children) == 0 && n.star == nil
}

// Lookups is what the rules charge for finding a key's guard: one lookup for each length
// of prefix. It is 0 for an empty Index.
func (x *Index[V]) Lookups() int { return len(x.lengths) }

// Equal reports whether both have the same prefixes and values.
func (x *Index[V]) Equal(other *Index[V]) bool {
	return maps.EqualFunc(x.entries, other.entries, func(a, b entry[V]) bool {
		return a.value == b.value && slices.Equal(a.pieces, b.pieces)
	})
}
