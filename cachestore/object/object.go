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
	MaxKind Kind = 63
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

// A DecodeFunc reads what a Value's Encode wrote. It reports damage through the
// Decoder, and its result is then ignored.
type DecodeFunc func(d *Decoder) Value
