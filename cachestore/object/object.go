// Package object defines the values that live on the Go heap instead of in the
// flat table, and the binary encoding that snapshots use for them.
package object

// Kind names the type of a stored value. Snapshots hold these numbers, so a new kind
// goes at the end. For a key to hold it, it also needs a row in the package kinds.
type Kind uint8

// The kinds of value.
const (
	None Kind = iota
	String
	Hash
	Set
	SortedSet
	List
	Filter
	Build
	Load
	Guard

	// MaxKind is the highest number that a table can store.
	MaxKind Kind = 31
)

// A Value is a mutable structure that is stored under a key.
//
// Every node must take the same decisions from it, whether it replayed the log
// or started from a snapshot. So Size, Encode and every order that a command
// can observe must survive Encode and decoding unchanged, and may depend on
// neither Go's map order nor a slice's spare capacity.
type Value interface {
	Kind() Kind
	// Size estimates the bytes held, in constant time.
	Size() int64
	// Clone returns a copy that later changes to either side do not reach.
	// It runs under the write lock, so it should be quick.
	Clone() Value
	Encode(e *Encoder)
}

// A Freezer is a Value that has a cheaper way than Clone to give a snapshot its state.
type Freezer interface {
	// Freeze returns the present state, which may only be encoded, and only once. That may
	// run beside changes to the source. It must be over before the next Freeze.
	Freeze() Value
}

// A Relocator is a Value that can move to newly allocated memory, a part at a time.
type Relocator interface {
	// Relocate moves the part at the cursor, which starts at 0. It returns the Value that
	// takes this one's place, and the next cursor, or 0 after the last part.
	Relocate(cursor int) (moved Value, next int)
}

// Freeze returns the state of v for a snapshot.
func Freeze(v Value) Value {
	if f, ok := v.(Freezer); ok {
		return f.Freeze()
	}
	return v.Clone()
}

// A DecodeFunc reads what a Value's Encode wrote. It reports damage through the
// Decoder, and its result is then ignored.
type DecodeFunc func(d *Decoder) Value

// MaxShared is the size up to which Go's allocator puts several values into one block of
// memory. A larger value has a block to itself, and gains nothing from being relocated.
const MaxShared = 32 << 10
