package collection

import "github.com/corral-cache/corral/cachestore/object"

// A Hash maps fields to values. A small one keeps the order of insertion.
type Hash struct{ dictionary }

// NewHash returns an empty Hash.
func NewHash() *Hash { return &Hash{dictionary{valued: true}} }

// Kind implements [object.Value].
func (*Hash) Kind() object.Kind { return object.Hash }

// Clone implements [object.Value].
func (h *Hash) Clone() object.Value { return &Hash{h.clone()} }

// Set gives a field its value, and reports whether the field is new.
func (h *Hash) Set(field, value []byte) bool { return h.put(field, value) }

// DecodeHash reads what Encode wrote.
func DecodeHash(d *object.Decoder) object.Value {
	h := NewHash()
	h.decode(d)
	return h
}
