package link

import (
	"bytes"
	"iter"

	"github.com/tidwall/redcon"
)

// Items are bulk strings, still encoded. A reply's elements are encoded as a command's
// arguments are, so they pass from one server to the other as one run of bytes.
type Items struct {
	Raw []byte
	Len int
	// Size is the bytes of the strings together, and Longest those of the longest.
	Size, Longest int
	// Dropped says that they were over the reader's limit. They are counted, but Raw is empty.
	Dropped bool
}

// Add appends a string.
func (it *Items) Add(item []byte) {
	it.Raw = redcon.AppendBulk(it.Raw, item)
	it.Len++
}

// AddText is Add for a string.
func (it *Items) AddText(item string) {
	it.Raw = redcon.AppendBulkString(it.Raw, item)
	it.Len++
}

// Join appends other's strings.
func (it *Items) Join(other Items) {
	it.Raw = append(it.Raw, other.Raw...)
	it.Len += other.Len
}

// Reset empties it, and keeps its memory.
func (it *Items) Reset() { *it = Items{Raw: it.Raw[:0]} }

// First returns the first string, or nil.
func (it Items) First() []byte {
	first, _ := cut(it.Raw)
	return first
}

// All yields the strings.
func (it Items) All() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for item, rest := cut(it.Raw); item != nil && yield(item); {
			item, rest = cut(rest)
		}
	}
}

// Pairs yields the strings two at a time.
func (it Items) Pairs() iter.Seq2[[]byte, []byte] {
	return func(yield func(first, second []byte) bool) {
		for rest := it.Raw; len(rest) > 0; {
			var first, second []byte
			first, rest = cut(rest)
			second, rest = cut(rest)
			if !yield(first, second) {
				return
			}
		}
	}
}

// Texts returns a copy of the strings.
func (it Items) Texts() []string {
	texts := make([]string, 0, it.Len)
	for item := range it.All() {
		texts = append(texts, string(item))
	}
	return texts
}

// cut splits off the first string. This package has encoded or checked raw.
func cut(raw []byte) (item, rest []byte) {
	if len(raw) == 0 {
		return nil, nil
	}
	start := bytes.IndexByte(raw, '\n') + 1
	n, _ := number(raw[1 : start-2])
	end := start + int(n)
	return raw[start:end], raw[end+2:]
}
