// Package collection holds the hash, the set, the sorted set and the list.
//
// They are made of three parts. A pack is a run of items in one byte slice,
// and is all that a small collection needs. A sequence is a tree of packs that
// is addressed by rank. A table is a dense array with a hash index.
//
// Methods that only read may run concurrently. The byte slices that they hand
// out belong to the collection and are good until its next change; those that
// are passed in are copied, and must not come from the same collection.
//
// Clone shares memory with its source, and whichever side writes first copies
// the small piece that it touches. So Clone counts as a change of the source.
package collection

import (
	"math"

	"github.com/corral-cache/corral/cachestore/object"
)

// A collection is compact within these bounds. They are Redis's defaults,
// because users can see them in the order of replies and in OBJECT ENCODING.
const (
	compactItemSize = 64
	compactFields   = 512
	compactIntegers = 512
	compactMembers  = 128
	compactListSize = 8 << 10
)

// New returns an empty collection of one of the four kinds.
func New(kind object.Kind) object.Value {
	switch kind {
	case object.Hash:
		return NewHash()
	case object.Set:
		return NewSet()
	case object.SortedSet:
		return NewSortedSet()
	}
	return NewList()
}

var empty = [...]object.Value{
	object.Hash:      NewHash(),
	object.Set:       NewSet(),
	object.SortedSet: NewSortedSet(),
	object.List:      NewList(),
}

// Empty is New without the allocation. Its result is shared, and may only be read.
func Empty(kind object.Kind) object.Value { return empty[kind] }

// decodeEach reads a count, and calls read that many times or until the data
// proves damaged.
func decodeEach(d *object.Decoder, read func()) {
	for n := d.Len(math.MaxInt32); n > 0 && d.Err() == nil; n-- {
		read()
	}
}
