// Package tags knows which keys carry which tags, and which tags have been deleted or
// invalidated. It reads no clock, and knows keys only by their hashes.
//
// A tagged value holds a [Label], which refers to its tags. An [Index] stores each tag's name
// once, and lists the tag's keys. A tag can have millions of them, so to delete or invalidate it
// only leaves a mark. From then on [Index.Judge] tells readers what has become of a value, until
// [Index.Reclaim] has visited every key and the mark can go.
//
// A value that is still being loaded has no label yet. [Fences] are there for those.
package tags

import (
	"encoding/binary"
	"iter"
	"slices"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/table"
)

const (
	// MaxName is the length of the longest tag.
	MaxName = 1 << 10
	// MaxPerValue is how many tags a value can carry.
	MaxPerValue = 10_000
)

// An Effect is what a command does to the values that carry a tag.
type Effect uint8

// The effects, from the weakest to the strongest.
const (
	None Effect = iota
	Invalidate
	Delete
)

// A Ref stands for a tag while some value carries it. It is the hash of the tag's name,
// followed by a few bits that tell apart the names with that hash.
type Ref uint64

const (
	refSize     = rules.TagRef
	ordinalBits = 8*refSize - table.HashBits

	// All stands for every tag at once.
	All Ref = 1 << (8 * refSize)
)

var be = binary.BigEndian

// A Label is what a tagged value holds: the last token before it was stored, and then the
// Ref of each tag, in ascending order. An untagged value has an empty one.
type Label []byte

const stampSize = rules.TagStamp

func newLabel(token uint64, refs []Ref) Label {
	slices.Sort(refs)
	refs = slices.Compact(refs)
	l := be.AppendUint64(make(Label, 0, stampSize+refSize*len(refs)), token)
	for _, ref := range refs {
		l = be.AppendUint32(append(l, byte(ref>>32)), uint32(ref))
	}
	return l
}

// Len counts the tags.
func (l Label) Len() int { return max(len(l)-stampSize, 0) / refSize }

// Has reports whether the label has this tag.
func (l Label) Has(ref Ref) bool {
	low, high := 0, l.Len()
	for low < high {
		middle := (low + high) / 2
		switch found := l.ref(middle); {
		case found == ref || ref == All:
			return true
		case found < ref:
			low = middle + 1
		default:
			high = middle
		}
	}
	return false
}

// Renewed returns a copy of the label that the marks up to token no longer apply to.
func (l Label) Renewed(token uint64) Label {
	return append(be.AppendUint64(make(Label, 0, len(l)), token), l[stampSize:]...)
}

// Valid reports whether a label from a snapshot is well formed.
func (l Label) Valid() bool {
	return l.Len() > 0 && l.Len() <= MaxPerValue && slices.Equal(l, newLabel(l.stamp(), slices.Collect(l.refs())))
}

func (l Label) stamp() uint64 { return be.Uint64(l) }

func (l Label) ref(i int) Ref {
	b := l[stampSize+i*refSize:]
	return Ref(b[0])<<32 | Ref(be.Uint32(b[1:]))
}

func (l Label) refs() iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		for i := range l.Len() {
			if !yield(l.ref(i)) {
				return
			}
		}
	}
}
