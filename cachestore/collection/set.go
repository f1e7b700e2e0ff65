package collection

import "github.com/corral-cache/corral/cachestore/object"

// A Set holds distinct members, as fields without values. A small one is in
// ascending order while it has held only integers, and then keeps the order of
// insertion.
type Set struct{ dictionary }

// NewSet returns an empty Set.
func NewSet() *Set { return &Set{dictionary{integers: true}} }

// Kind implements [object.Value].
func (*Set) Kind() object.Kind { return object.Set }

// Clone implements [object.Value].
func (s *Set) Clone() object.Value { return &Set{s.clone()} }

// Add adds a member, and reports whether it is new.
func (s *Set) Add(member []byte) bool { return s.put(member, nil) }

// Has reports whether the set holds a member.
func (s *Set) Has(member []byte) bool {
	_, ok := s.Get(member)
	return ok
}

// DecodeSet reads what Encode wrote.
func DecodeSet(d *object.Decoder) object.Value {
	s := NewSet()
	s.decode(d)
	return s
}
