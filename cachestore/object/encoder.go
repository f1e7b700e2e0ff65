package object

import (
	"bufio"
	"encoding/binary"
	"io"
	"math"
)

// An Encoder writes fields to a stream. The first error sticks, and Flush
// returns it.
type Encoder struct{ w *bufio.Writer }

// NewEncoder returns an Encoder that writes to w.
func NewEncoder(w io.Writer) *Encoder { return &Encoder{bufio.NewWriter(w)} }

// Raw writes b without its length.
func (e *Encoder) Raw(b []byte) { _, _ = e.w.Write(b) }

// Uint writes a varint.
func (e *Encoder) Uint(n uint64) { e.Raw(binary.AppendUvarint(e.w.AvailableBuffer(), n)) }

// Int writes a signed varint.
func (e *Encoder) Int(n int64) { e.Raw(binary.AppendVarint(e.w.AvailableBuffer(), n)) }

// Len writes a count, for [Decoder.Len].
func (e *Encoder) Len(n int) { e.Uint(uint64(n)) }

// Float writes f exactly.
func (e *Encoder) Float(f float64) { e.Uint(math.Float64bits(f)) }

// Bool writes b.
func (e *Encoder) Bool(b bool) {
	if b {
		e.Uint(1)
	} else {
		e.Uint(0)
	}
}

// Bytes writes b with its length.
func (e *Encoder) Bytes(b []byte) {
	e.Len(len(b))
	e.Raw(b)
}

// Text writes s with its length.
func (e *Encoder) Text(s string) {
	e.Len(len(s))
	_, _ = e.w.WriteString(s)
}

// Flush writes out what is buffered, and returns the first error.
func (e *Encoder) Flush() error { return e.w.Flush() }
