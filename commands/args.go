package commands

import "math"

// Is reports whether arg is this lower-case word, in any letter case.
func Is(arg []byte, word string) bool {
	if len(arg) != len(word) {
		return false
	}
	for i, b := range arg {
		if b != word[i] && (b < 'A' || b > 'Z' || b|0x20 != word[i]) {
			return false
		}
	}
	return true
}

// ParseInt reads an integer as strictly as Redis does: only in the form in which
// it would be written back.
func ParseInt(arg []byte) (int64, error) {
	digits, limit := arg, uint64(math.MaxInt64)
	negative := len(arg) > 0 && arg[0] == '-'
	if negative {
		digits, limit = arg[1:], limit+1
	}
	if len(digits) == 0 || len(digits) > 19 || digits[0] == '0' && len(arg) > 1 {
		return 0, ErrNotInteger
	}
	var n uint64
	for _, b := range digits {
		if b < '0' || b > '9' {
			return 0, ErrNotInteger
		}
		n = n*10 + uint64(b-'0')
	}
	if n > limit {
		return 0, ErrNotInteger
	}
	if negative {
		return -int64(n), nil
	}
	return int64(n), nil
}

// Options is the arguments that are yet to be read.
type Options [][]byte

// Take consumes the keyword if it is next, and is followed by at least n values.
func (o *Options) Take(word string, n int) bool {
	if len(*o) <= n || !Is((*o)[0], word) {
		return false
	}
	*o = (*o)[1:]
	return true
}

// Next consumes one value.
func (o *Options) Next() []byte {
	arg := (*o)[0]
	*o = (*o)[1:]
	return arg
}

// CountKeys counts the arguments for which test is true.
func CountKeys(c *Call, test func(key []byte) bool) (n int) {
	for _, key := range c.Args[1:] {
		if test(key) {
			n++
		}
	}
	return n
}
