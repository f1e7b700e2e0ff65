// Package resp encodes replies in RESP2 or RESP3, on redcon's encoders.
package resp

import (
	"bytes"
	"math"
	"strconv"

	"github.com/tidwall/redcon"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands/spare"
)

// MaxReply bounds one reply. It leaves room for the longest string.
const MaxReply = 513 << 20

const maxFraming = len("$536870912\r\n\r\n")

// A Writer appends replies to Buf.
type Writer struct {
	Buf   []byte
	RESP3 bool
	// Start is where in Buf the present reply begins.
	Start int
	// Overflow is set when a string was left out for passing MaxReply. The
	// reply is then broken, and must be taken back.
	Overflow bool
	// Content adds up what has been written, as the rules count it. Unlike the length
	// of Buf, it does not depend on the encoding.
	Content int

	loans []loan
	lent  int // their bytes
}

// Truncate takes back all that was written after the first n bytes of Buf.
func (w *Writer) Truncate(n int) {
	w.Buf, w.Overflow = w.Buf[:n], false
	w.endLoans(n)
}

// Raw writes bytes that are already encoded.
func (w *Writer) Raw(s string) { w.Buf = append(w.Buf, s...) }

// OK writes the simple string OK.
func (w *Writer) OK() { w.Buf = redcon.AppendOK(w.Buf) }

// Simple writes a simple string; a line break in it becomes a space.
func (w *Writer) Simple(s string) {
	w.Content += rules.MessageSize(len(s))
	w.Buf = redcon.AppendString(w.Buf, s)
}

// Fail writes an error, whose text starts with its code.
func (w *Writer) Fail(err error) {
	text := err.Error()
	w.Content += rules.MessageSize(len(text))
	w.Buf = redcon.AppendError(w.Buf, text)
}

// Int writes an integer.
func (w *Writer) Int(n int64) { w.Buf = redcon.AppendInt(w.Buf, n) }

// Count writes an int as an integer.
func (w *Writer) Count(n int) { w.Int(int64(n)) }

// Flag writes the integer 1 or 0.
func (w *Writer) Flag(b bool) {
	if b {
		w.Int(1)
	} else {
		w.Int(0)
	}
}

// Bool writes a boolean, which RESP2 has as 1 or 0.
func (w *Writer) Bool(b bool) {
	switch {
	case !w.RESP3:
		w.Flag(b)
	case b:
		w.Raw("#t\r\n")
	default:
		w.Raw("#f\r\n")
	}
}

// Bulk writes a bulk string.
func (w *Writer) Bulk(b []byte) {
	// Formatting the length is a tenth of a hit, so the usual ones are spelled out.
	buf, n := w.Buf, uint(len(b))
	switch {
	case !w.fits(len(b)):
		return
	case n >= 1000:
		buf = spare.Grow(buf, len(b)+maxFraming)
		fallthrough
	case n < 10:
		w.Buf = redcon.AppendBulk(buf, b)
		return
	case n < 100:
		buf = append(buf, '$', '0'+byte(n/10), '0'+byte(n%10), '\r', '\n')
	default:
		buf = append(buf, '$', '0'+byte(n/100), '0'+byte(n/10%10), '0'+byte(n%10), '\r', '\n')
	}
	w.Buf = append(append(buf, b...), '\r', '\n')
}

// Text writes a Go string as a bulk string.
func (w *Writer) Text(s string) {
	if w.fits(len(s)) {
		w.Buf = redcon.AppendBulkString(w.Buf, s)
	}
}

// Texts writes an array of bulk strings.
func (w *Writer) Texts(all ...string) {
	w.Array(len(all))
	for _, s := range all {
		w.Text(s)
	}
}

// fits counts a string of n bytes, and reports whether there is room for it.
func (w *Writer) fits(n int) bool {
	w.Content += n
	if w.Len()-w.Start+n > MaxReply {
		w.Overflow = true
	}
	return !w.Overflow
}

// BulkInt writes n in decimal, as a bulk string.
func (w *Writer) BulkInt(n int64) {
	var digits [20]byte
	w.Bulk(strconv.AppendInt(digits[:0], n, 10))
}

// Verbatim writes text that is meant for people to read.
func (w *Writer) Verbatim(s string) { w.VerbatimAs("txt", s) }

// VerbatimAs is Verbatim in a format, whose name is cut or padded to three bytes.
func (w *Writer) VerbatimAs(format, s string) {
	if !w.RESP3 {
		w.Text(s)
		return
	}
	start := len(w.Buf)
	w.Content += len(s)
	w.Buf = redcon.AppendBulkString(w.Buf, (format[:min(len(format), 3)] + "   ")[:3]+":"+s)
	w.Buf[start] = '='
}

// Double writes a float, which RESP2 has as a bulk string.
func (w *Writer) Double(f float64) {
	var space [32]byte
	text := AppendDouble(space[:0], f)
	if w.RESP3 {
		w.Buf = append(append(append(w.Buf, ','), text...), "\r\n"...)
	} else {
		w.Buf = redcon.AppendBulk(w.Buf, text)
	}
}

// AppendDouble appends the shortest digits that read back as f, and chooses between
// a point and an exponent as Redis does.
func AppendDouble(b []byte, f float64) []byte {
	switch {
	case math.IsInf(f, 1):
		return append(b, "inf"...)
	case math.IsInf(f, -1):
		return append(b, "-inf"...)
	case math.IsNaN(f):
		return append(b, "nan"...)
	case f != 0 && math.Abs(f) <= 1<<62 && f == math.Trunc(f):
		return strconv.AppendInt(b, int64(f), 10)
	case f == 0 || math.Abs(f) >= 1e-3 && math.Abs(f) < 1e4:
		return strconv.AppendFloat(b, f, 'f', -1, 64)
	}
	var space [32]byte
	mantissa, exponent, _ := bytes.Cut(strconv.AppendFloat(space[:0], f, 'e', -1, 64), []byte("e"))
	_, fraction, _ := bytes.Cut(mantissa, []byte("."))
	power, _ := strconv.Atoi(string(exponent))
	if zeros := power - len(fraction); zeros > -7 && zeros < 8 {
		return strconv.AppendFloat(b, f, 'f', -1, 64)
	}
	b = append(append(b, mantissa...), 'e', exponent[0])
	return append(b, bytes.TrimLeft(exponent[1:], "0")...)
}

// Null writes a null where a string would be.
func (w *Writer) Null() { w.null("$-1\r\n") }

// NullArray writes a null where an array would be.
func (w *Writer) NullArray() { w.null("*-1\r\n") }

func (w *Writer) null(resp2 string) {
	if w.RESP3 {
		w.Raw("_\r\n")
	} else {
		w.Raw(resp2)
	}
}

// Array starts an array of n elements.
func (w *Writer) Array(n int) {
	w.Content += n * rules.ReplyElement
	w.Buf = redcon.AppendArray(w.Buf, n)
}

// Map starts a map of n pairs, which RESP2 has as a flat array.
func (w *Writer) Map(n int) {
	if w.RESP3 {
		w.Content += n * rules.ReplyElement // for the values
	} else {
		n *= 2
	}
	w.aggregate('%', n)
}

// Set starts a set of n elements.
func (w *Writer) Set(n int) { w.aggregate('~', n) }

// Push starts a message of n elements that answers no command.
func (w *Writer) Push(n int) { w.aggregate('>', n) }

func (w *Writer) aggregate(resp3 byte, n int) {
	start := len(w.Buf)
	w.Array(n)
	if w.RESP3 {
		w.Buf[start] = resp3
	}
}
