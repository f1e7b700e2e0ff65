package collection

import (
	"bytes"
	"iter"
	"slices"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
)

// A List is a run of elements, numbered from 0. Indexes must be in range; a
// range includes from and excludes to.
type List struct{ items sequence }

// NewList returns an empty List.
func NewList() *List { return &List{} }

// Kind implements [object.Value].
func (*List) Kind() object.Kind { return object.List }

// Size implements [object.Value].
func (l *List) Size() int64 { return rules.ListHeader + rules.SequenceSize(l.items.bytes) }

// Clone implements [object.Value].
func (l *List) Clone() object.Value { return &List{l.items.clone()} }

// Encoding returns Redis's name for a list of this size.
func (l *List) Encoding() string {
	if l.items.bytes > compactListSize {
		return "quicklist"
	}
	return "listpack"
}

// Len returns the number of elements.
func (l *List) Len() int { return l.items.len() }

// At returns element i.
func (l *List) At(i int) []byte { return l.items.at(i) }

// Range yields a range of elements, from its end if reverse is set.
func (l *List) Range(from, to int, reverse bool) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) { l.items.walk(from, to, reverse, yield) }
}

// Find yields the indexes in a range that hold element, from its end if
// reverse is set.
func (l *List) Find(element []byte, from, to int, reverse bool) iter.Seq[int] {
	return func(yield func(int) bool) {
		i, step := from, 1
		if reverse {
			i, step = to-1, -1
		}
		for held := range l.Range(from, to, reverse) {
			if bytes.Equal(held, element) && !yield(i) {
				return
			}
			i += step
		}
	}
}

// Distance counts the elements up to and with element i, from the end if reverse is set.
func (l *List) Distance(i int, reverse bool) int {
	if reverse {
		return l.Len() - i
	}
	return i + 1
}

// Insert adds an element so that its index is i, which may be Len.
func (l *List) Insert(i int, element []byte) { l.items.insert(i, nil, element) }

// Set replaces element i.
func (l *List) Set(i int, element []byte) {
	l.DeleteRange(i, i+1)
	l.Insert(i, element)
}

// DeleteRange removes a range of elements.
func (l *List) DeleteRange(from, to int) { l.items.remove(from, to) }

// DeleteEqual removes the first limit copies of element, or the last if reverse
// is set, and returns how many elements it passed. The limit is at least 1.
func (l *List) DeleteEqual(element []byte, limit int, reverse bool) int {
	var found []int
	passed := l.Len()
	for i := range l.Find(element, 0, l.Len(), reverse) {
		found = append(found, i)
		if len(found) == limit {
			passed = l.Distance(i, reverse)
			break
		}
	}
	if !reverse {
		slices.Reverse(found)
	}
	for _, i := range found {
		l.DeleteRange(i, i+1)
	}
	return passed
}

// Encode implements [object.Value].
func (l *List) Encode(e *object.Encoder) {
	e.Len(l.Len())
	for element := range l.Range(0, l.Len(), false) {
		e.Bytes(element)
	}
}

// DecodeList reads what Encode wrote.
func DecodeList(d *object.Decoder) object.Value {
	var items sequenceBuilder
	var element []byte
	decodeEach(d, func() {
		element = d.Bytes(element)
		items.add(nil, element)
	})
	return &List{items.finish()}
}
