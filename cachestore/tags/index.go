package tags

import (
	"bytes"
	"slices"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/table"
)

// An Index holds the tags of one database. Readers may share it; a writer must have it alone.
type Index struct {
	names   *table.Table // from a tag's name to the last bits of its Ref
	marks   *table.Table // from a Ref to its mark
	members members
}

// NewIndex returns an Index that keeps its state in two tables, so that it is counted and
// saved as all else is. Retag must hear of every label that is stored or removed.
func NewIndex(names, marks *table.Table) *Index { return &Index{names, marks, newMembers()} }

// Label returns the label for a value that is stored after token. The value must be stored
// before any other is removed, since a tag is kept only while something carries it.
func (x *Index) Label(names [][]byte, token uint64) Label {
	if len(names) == 0 {
		return nil
	}
	refs := make([]Ref, len(names))
	for i, name := range names {
		ref, known := x.Find(name)
		if !known {
			ref = x.addName(name)
		}
		refs[i] = ref
	}
	return newLabel(token, refs)
}

// Find returns the Ref of a tag, if anything carries it.
func (x *Index) Find(name []byte) (Ref, bool) {
	var it table.Item
	if !x.names.Get(name, &it, false) {
		return 0, false
	}
	return Ref(x.names.Hash(name)<<ordinalBits) | Ref(it.Value[0]), true
}

// addName gives a name the first free Ref of its hash. The hash has a secret seed, so no
// client can bring the sixteen names that it takes to use them up.
func (x *Index) addName(name []byte) Ref {
	ref := Ref(x.names.Hash(name) << ordinalBits)
	for x.name(ref) != nil {
		ref++
	}
	x.names.Put(name, &table.Item{Kind: object.String, Value: []byte{ref.ordinal()}})
	return ref
}

func (ref Ref) ordinal() byte { return byte(ref % (1 << ordinalBits)) }

// name returns a tag's name, which is good until the Index next changes, or nil.
func (x *Index) name(ref Ref) []byte {
	for e := range x.names.WithHash(uint64(ref >> ordinalBits)) {
		if e.Item().Value[0] == ref.ordinal() {
			return e.Key()
		}
	}
	return nil
}

// Names returns copies of the names of a label's tags, in order.
func (x *Index) Names(l Label) (names [][]byte) {
	for ref := range l.refs() {
		names = append(names, bytes.Clone(x.name(ref)))
	}
	slices.SortFunc(names, bytes.Compare)
	return names
}

// Retag follows a change of the label of the key with this hash. Either label may be empty.
// A tag that loses its last key is forgotten, with its mark.
func (x *Index) Retag(hash uint64, was, now []byte) {
	for ref := range Label(now).refs() {
		if !Label(was).Has(ref) {
			x.members.add(ref, hash)
		}
	}
	for ref := range Label(was).refs() {
		if Label(now).Has(ref) {
			continue
		}
		carried := x.members.remove(ref, hash)
		if !carried {
			x.names.Delete(x.name(ref))
			x.marks.Delete(markKey(ref, new([8]byte)))
		}
	}
}

// Keys returns the hashes of the keys that carry a tag, in order, unless there are more than
// limit. With All, a key counts towards that once for each of its tags.
func (x *Index) Keys(ref Ref, limit int) (hashes []uint64, ok bool) {
	for m := range x.members.from(ref, firstOf(ref)) {
		if len(hashes) == limit {
			return nil, false
		}
		hashes = append(hashes, m.hash())
	}
	slices.Sort(hashes)
	return slices.Compact(hashes), true
}

// Valid reports whether the names from a snapshot are those of the tags that keys carry.
func (x *Index) Valid() bool {
	carried, last := 0, All
	for m := range x.members.from(All, firstOf(All)) {
		if m.ref() == last {
			continue
		}
		carried, last = carried+1, m.ref()
		if x.name(last) == nil {
			return false
		}
	}
	return carried == x.names.Len()
}

// ValidName reports whether an entry from a snapshot can be in the table of names.
func ValidName(key, value []byte) bool {
	return len(key) > 0 && len(value) == 1 && value[0] < 1<<ordinalBits
}

// Size is about the most that these tags add to the memory in use, when a value gets them.
func Size(names [][]byte) (size int) {
	for _, name := range names {
		size += int(rules.StringSize(len(name), 1, false)) + rules.TagRef + rules.TagMember
	}
	return size
}
