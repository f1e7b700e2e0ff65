package collection

import (
	"bytes"
	"cmp"
)

// isInteger reports whether text is the one way to write some int64.
func isInteger(text []byte) bool {
	digits, limit := text, "9223372036854775807"
	if len(text) > 1 && text[0] == '-' {
		digits, limit = text[1:], "9223372036854775808"
	}
	if len(digits) == 0 || len(digits) > len(limit) || digits[0] == '0' && len(text) > 1 {
		return false
	}
	for _, c := range digits {
		if c < '0' || c > '9' {
			return false
		}
	}
	return len(digits) < len(limit) || string(digits) <= limit
}

// compareIntegers orders two integers by their text, which saves parsing them.
func compareIntegers(a, b []byte) int {
	if (a[0] == '-') != (b[0] == '-') {
		return cmp.Compare(a[0], b[0])
	}
	order := cmp.Compare(len(a), len(b))
	if order == 0 {
		order = bytes.Compare(a, b)
	}
	if a[0] == '-' {
		return -order
	}
	return order
}

// findInteger bisects a pack of ascending integers. It returns where text is,
// or else where it belongs.
func (p pack) findInteger(text []byte) (off int, ok bool) {
	if len(text) == 0 {
		return 0, false
	}
	for end := len(p); off < end; {
		start := p.integerAround((off + end) / 2)
		held, next := p.next(start)
		switch order := compareIntegers(held, text); {
		case order < 0:
			off = next
		case order > 0:
			end = start
		default:
			return start, true
		}
	}
	return off, false
}

// integerAround returns the start of the item that covers the byte at off. An
// integer's length is below '-' and its text is not, so an item starts wherever
// a length is followed by text.
func (p pack) integerAround(off int) int {
	for off = min(off, len(p)-2); p[off] >= '-' || p[off+1] < '-'; {
		off--
	}
	return off
}
