package object

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"slices"
)

// A Decoder reads what an Encoder wrote. After the first error every field
// reads as zero, so a loop over a count must also check Err.
type Decoder struct {
	r   *bufio.Reader
	err error
}

// NewDecoder returns a Decoder that reads from r.
func NewDecoder(r io.Reader) *Decoder { return &Decoder{r: bufio.NewReaderSize(r, 64<<10)} }

// Err returns the first error.
func (d *Decoder) Err() error { return d.err }

// Failf records that the data is damaged, unless an error came first.
func (d *Decoder) Failf(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf(format, args...)
	}
}

// Raw fills b.
func (d *Decoder) Raw(b []byte) {
	if d.err == nil {
		_, d.err = io.ReadFull(d.r, b)
	}
}

// Uint reads a varint.
func (d *Decoder) Uint() uint64 {
	// To read a byte at a time is slow, and is needed only at the buffer's end.
	buffered, _ := d.r.Peek(d.r.Buffered())
	if n, size := binary.Uvarint(buffered); size > 0 && d.err == nil {
		_, _ = d.r.Discard(size)
		return n
	}
	return varint(d, binary.ReadUvarint)
}

// Int reads a signed varint.
func (d *Decoder) Int() int64 { return varint(d, binary.ReadVarint) }

func varint[T any](d *Decoder, read func(io.ByteReader) (T, error)) (zero T) {
	if d.err != nil {
		return zero
	}
	n, err := read(d.r)
	d.err = err
	if err != nil {
		return zero
	}
	return n
}

// Len reads a count of at most limit.
func (d *Decoder) Len(limit int) int {
	n := d.Uint()
	if n > uint64(limit) {
		d.Failf("a count of %d is over its limit of %d", n, limit)
		return 0
	}
	return int(n)
}

// Float reads a float.
func (d *Decoder) Float() float64 { return math.Float64frombits(d.Uint()) }

// Bool reads a bool.
func (d *Decoder) Bool() bool { return d.Len(1) == 1 }

// Bytes reads a byte string into buf, which may be nil. It allocates as the
// data arrives, so that a damaged length cannot exhaust memory.
func (d *Decoder) Bytes(buf []byte) []byte {
	buf = buf[:0]
	for n := d.Len(math.MaxInt); n > 0 && d.err == nil; {
		step := min(n, max(len(buf), 1<<20))
		buf = slices.Grow(buf, step)[:len(buf)+step]
		d.Raw(buf[len(buf)-step:])
		n -= step
	}
	return buf
}

// Text reads a string.
func (d *Decoder) Text() string { return string(d.Bytes(nil)) }
