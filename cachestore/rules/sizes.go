package rules

import "math/bits"

// This file says how many bytes each thing counts for against the memory limit. Those
// counts decide which writes get OOM, so they are frozen. They are close to what the
// store takes today, but the store's layout and its allocator may change without them.

const (
	itemHeader = 16 // for every key
	itemTiming = 16 // for a value that turns stale
	indexSlot  = 12
	// A longer string, like any object, counts as a reference and a separate block.
	longestInline = 16 << 10
	reference     = 4
	blockHeader   = 64
)

// StringSize is what a key and its string count for, given their lengths.
func StringSize(key, value int, timed bool) int64 {
	if timed {
		key += itemTiming
	}
	switch {
	case value <= longestInline:
		return itemSize(key + value)
	case value <= 32<<10:
		return ObjectSize(key, roundUp(value, 4<<10))
	}
	return ObjectSize(key, roundUp(value, 8<<10))
}

// ObjectSize is what a key of this length counts for, with an object of this size.
func ObjectSize(key int, object int64) int64 { return itemSize(key+reference) + blockHeader + object }

// itemSize rounds up to 8 bytes, and past 256 to an eighth of a doubling.
func itemSize(content int) int64 {
	size := itemHeader + content
	if size <= 256 {
		return roundUp(size, 8) + indexSlot
	}
	return roundUp(size, 1<<(bits.Len(uint(size-1))-4)) + indexSlot
}

// roundUp takes a step that is a power of two.
func roundUp(n, step int) int64 { return int64((n + step - 1) &^ (step - 1)) }

// What a collection counts for besides its elements.
const (
	DictionaryHeader = 48 // of a hash or a set
	ListHeader       = 88
	SortedSetHeader  = 96
	// A collection that has outgrown its compact form also has an index.
	IndexHeader = 224
	IndexEntry  = 29
)

// BlockSize is what n bytes count for that lie together: a compact hash or set, or one
// field and its value in a large one.
func BlockSize(n int) int64 { return roundUp(n+n/16, 8) }

// SequenceSize is what n bytes of a list, or of a sorted set's order, count for.
func SequenceSize(n int) int64 { return int64(n + n/8) }

// What the other objects count for, besides the text or the bits that they hold.
const (
	FilterLayer = 128

	LoadHeader = 64
	LoadGrant  = 48

	GuardHeader      = 512
	GuardPatternByte = 128
	GuardPlace       = 24  // for each load that runs under MAXLOADS, under rules 1
	GuardLoad        = 192 // for each place that a load holds or shares, under later rules
	GuardTicket      = 32  // for each line that a plain miss waits in
	GuardBurst       = 16  // for each millisecond of grants that RATE remembers
	GuardFailure     = 8   // for each key that counts towards BREAKER
)
