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
//	deadline:8 keyLen:2 valueLen:2 preference,kind:1 flags:1 reads:1 class:1
//	key [freshUntil:8 lead,window:8] value
//
// The slice runs on to the end of the page. A kind of None marks a hole.
type record []byte

const (
	keyLenAt   = 8
	valueLenAt = 10
	kindAt     = 12
	flagsAt    = 13
	readsAt    = 14
	classAt    = 15
	kindBits   = 6
	headerSize = 16
	timingSize = 16
	maxInline  = 16 << 10 // longer strings are boxed
)

var le = binary.LittleEndian

func recordSize(key, value int, flags Flags) int {
	return headerSize + key + int(flags&Timed)*timingSize + value
}

func (r record) kind() object.Kind { return object.Kind(r[kindAt] & (1<<kindBits - 1)) }
func (r record) flags() Flags      { return Flags(r[flagsAt]) }
func (r record) deadline() int64   { return int64(le.Uint64(r)) }
func (r record) keyLen() int       { return int(le.Uint16(r[keyLenAt:])) }
func (r record) valueLen() int     { return int(le.Uint16(r[valueLenAt:])) }
func (r record) size() int         { return recordSize(r.keyLen(), r.valueLen(), r.flags()) }
func (r record) box() uint32       { return le.Uint32(r.value()) }

func (r record) key() []byte {
	end := headerSize + r.keyLen()
	return r[headerSize:end:end]
}

func (r record) value() []byte {
	end := r.size()
	return r[end-r.valueLen() : end : end]
}

func (r record) preference() Preference { return Preference(r[kindAt] >> kindBits) }

func (r record) setKind(kind object.Kind, preference Preference) {
	r[kindAt] = byte(preference)<<kindBits | byte(kind)
}

// read fills in it, but for a box's content.
func (r record) read(it *Item) {
	it.Kind, it.Flags, it.Deadline, it.Value = r.kind(), r.flags()&ItemFlags, r.deadline(), r.value()
	if it.Flags&Timed != 0 {
		timing := r[headerSize+r.keyLen():]
		packed := le.Uint64(timing[8:])
		it.FreshUntil = int64(le.Uint64(timing))
		it.Window, it.Lead = int64(packed&Forever), int64(packed>>windowBits)
	}
}

// write sets all but the reads and the class. The value goes first, since it
// may be this record's own and about to move.
func (r record) write(key, value []byte, it *Item, flags Flags) {
	copy(r[recordSize(len(key), 0, flags):], value)
	copy(r[headerSize:], key)
	if flags&Timed != 0 {
		timing := r[headerSize+len(key):]
		le.PutUint64(timing, uint64(it.FreshUntil))
		le.PutUint64(timing[8:], uint64(min(it.Lead, maxLead))<<windowBits|uint64(it.Window))
	}
	le.PutUint64(r, uint64(it.Deadline))
	le.PutUint16(r[keyLenAt:], uint16(len(key)))
	le.PutUint16(r[valueLenAt:], uint16(len(value)))
	r[flagsAt] = byte(flags)
	r.setKind(it.Kind, it.Preference)
}
