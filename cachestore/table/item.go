package table

import (
	"encoding/binary"

	"github.com/corral-cache/corral/cachestore/object"
)

// MaxKey is the longest key, in bytes.
const MaxKey = 32 << 10

// An Item is what a key holds. Times are Unix milliseconds.
type Item struct {
	Kind  object.Kind
	Flags Flags
	// Preference is given to Put. Reading an item does not fill it in.
	Preference Preference
	// Value is a string's content. It points into the table, and is good until
	// the table next stores something or compacts.
	Value    []byte
	Label    []byte       // a string's tags, or nil; it is good for as long as Value
	Object   object.Value // any other kind's content
	Deadline int64        // when it is dropped; 0 for never

	// With the Timed flag:
	FreshUntil int64
	Window     int64 // how long it may be served stale, up to Forever
	Lead       int64 // how long before FreshUntil a refresh may start
}

// Flags say how a string was written.
type Flags uint8

// The flags of an Item. Snapshots hold these bits.
const (
	Timed     Flags = 1 << iota // it turns stale before it is dropped
	Exclusive                   // it was written with NX, as locks are
	Auto                        // a guard made it Timed, for a plain SET
	Plain                       // a plain write stored it, so it may be the only copy
	Brief                       // it looks like a lock

	// ItemFlags are all of those.
	ItemFlags = Timed | Exclusive | Auto | Plain | Brief
	// Tagged marks a record, or an item in a snapshot, that has a label. An Item never has it.
	Tagged Flags = 1 << 5
	boxed        = 1 << 6 // the record holds a box's number, not the content
	epoch        = 1 << 7 // see Walk
)

// Forever is the Window of a value that is never dropped.
const Forever = 1<<windowBits - 1

const (
	windowBits = 40
	maxLead    = 1<<(64-windowBits) - 1
)

// A record is an item in the arena:
//
//	deadline:8 keyLen:2 valueLen:2 preference,folded,kind:1 flags:1 reads:1 class:1
//	key [freshUntil:8 lead,window:8] value
//
// The slice runs on to the end of the page. A kind of None marks a hole.
//
// The part in brackets is the timing of a Timed item. Most of those have no stale window, and
// so are fresh until their deadline. Such a record is folded: it leaves the timing out, and
// keeps the lead in the top bits of the deadline.
type record []byte

const (
	keyLenAt   = 8
	valueLenAt = 10
	kindAt     = 12
	flagsAt    = 13
	readsAt    = 14
	classAt    = 15
	headerSize = 16
	timingSize = 16
	maxInline  = 16 << 10 // longer strings are boxed
)

// The byte at kindAt.
const (
	kindMask        = byte(object.MaxKind)
	foldedBit       = kindMask + 1
	preferenceShift = 6
)

// A folded deadline lasts until the year 2527, and leaves room for a lead of 17 minutes.
const (
	foldedDeadlineBits = 44
	maxFoldedDeadline  = 1<<foldedDeadlineBits - 1
	maxFoldedLead      = 1<<(64-foldedDeadlineBits) - 1
)

var le = binary.LittleEndian

// folds reports whether the item's record, which has these flags, can be folded. A boxed
// one would gain too little.
func (it *Item) folds(flags Flags) bool {
	return flags&(Timed|boxed) == Timed && it.Window == 0 && it.FreshUntil == it.Deadline &&
		uint64(it.Deadline) <= maxFoldedDeadline && uint64(it.Lead) <= maxFoldedLead
}

// timingBytes is how much lies between a record's key and its value.
func timingBytes(flags Flags, folded bool) int {
	if folded {
		return 0
	}
	return int(flags&Timed) * timingSize
}

// classFor returns the class of the record that write would make.
func classFor(key, value []byte, it *Item, flags Flags) uint8 {
	return classOf(headerSize + len(key) + timingBytes(flags, it.folds(flags)) + len(value))
}

func (r record) kind() object.Kind { return object.Kind(r[kindAt] & kindMask) }
func (r record) folded() bool      { return r[kindAt]&foldedBit != 0 }
func (r record) flags() Flags      { return Flags(r[flagsAt]) }
func (r record) keyLen() int       { return int(le.Uint16(r[keyLenAt:])) }
func (r record) valueLen() int     { return int(le.Uint16(r[valueLenAt:])) }
func (r record) valueAt() int      { return headerSize + r.keyLen() + timingBytes(r.flags(), r.folded()) }
func (r record) size() int         { return r.valueAt() + r.valueLen() }
func (r record) box() uint32       { return le.Uint32(r[r.valueAt():]) }

func (r record) deadline() int64 {
	if r.folded() {
		return int64(le.Uint64(r) & maxFoldedDeadline)
	}
	return int64(le.Uint64(r))
}

func (r record) key() []byte {
	end := headerSize + r.keyLen()
	return r[headerSize:end:end]
}

func (r record) preference() Preference { return Preference(r[kindAt] >> preferenceShift) }

func (r record) setPreference(preference Preference) {
	r[kindAt] = byte(preference)<<preferenceShift | r[kindAt]&(foldedBit|kindMask)
}

// read fills in it, but for a box's content.
func (r record) read(it *Item) {
	start := r.valueAt()
	end := start + r.valueLen()
	it.Kind, it.Flags, it.Deadline, it.Value = r.kind(), r.flags()&ItemFlags, r.deadline(), r[start:end:end]
	switch {
	case r.folded():
		it.FreshUntil, it.Window, it.Lead = it.Deadline, 0, int64(le.Uint64(r)>>foldedDeadlineBits)
	case it.Flags&Timed != 0:
		timing := r[start-timingSize:]
		packed := le.Uint64(timing[8:])
		it.FreshUntil = int64(le.Uint64(timing))
		it.Window, it.Lead = int64(packed&Forever), int64(packed>>windowBits)
	}
}

// write sets all but the reads and the class. The value goes first, since it
// may be this record's own and about to move.
func (r record) write(key, value []byte, it *Item, flags Flags) {
	folded := it.folds(flags)
	copy(r[headerSize+len(key)+timingBytes(flags, folded):], value)
	copy(r[headerSize:], key)
	deadline, kind := uint64(it.Deadline), byte(it.Kind)
	switch {
	case folded:
		deadline |= uint64(it.Lead) << foldedDeadlineBits
		kind |= foldedBit
	case flags&Timed != 0:
		timing := r[headerSize+len(key):]
		le.PutUint64(timing, uint64(it.FreshUntil))
		le.PutUint64(timing[8:], uint64(min(it.Lead, maxLead))<<windowBits|uint64(it.Window))
	}
	le.PutUint64(r, deadline)
	le.PutUint16(r[keyLenAt:], uint16(len(key)))
	le.PutUint16(r[valueLenAt:], uint16(len(value)))
	r[flagsAt] = byte(flags)
	r[kindAt] = byte(it.Preference)<<preferenceShift | kind
}
