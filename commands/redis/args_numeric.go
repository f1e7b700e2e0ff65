package redis

import (
	"bytes"
	"errors"
	"math"
	"strconv"

	"github.com/corral-cache/corral/commands"
)

const errNotPositive = commands.Error("ERR value is out of range, must be positive")

// parseAtLeast reads an integer of at least low, and has one error for all else.
func parseAtLeast(arg []byte, low int64, refusal error) (int, error) {
	n, err := commands.ParseInt(arg)
	if err != nil || n < low {
		return 0, refusal
	}
	return int(n), nil
}

// parseSigned reads an integer that can be negated.
func parseSigned(arg []byte) (int, error) {
	n, err := commands.ParseInt(arg)
	if n == math.MinInt64 {
		return 0, commands.Errorf("ERR value is out of range, value must between %d and %d", -math.MaxInt64, math.MaxInt64)
	}
	return int(n), err
}

// parseTwoInts reads the first two of args.
func parseTwoInts(args [][]byte) (first, second int, err error) {
	a, err := commands.ParseInt(args[0])
	if err != nil {
		return 0, 0, err
	}
	b, err := commands.ParseInt(args[1])
	return int(a), int(b), err
}

// parseEither reports whether arg is the second of two keywords, and not the first.
func parseEither(arg []byte, first, second string) (bool, error) {
	if !commands.Is(arg, first) && !commands.Is(arg, second) {
		return false, commands.ErrSyntax
	}
	return commands.Is(arg, second), nil
}

// indexRange turns inclusive indexes, negative from the end, into slice bounds.
// Unlike stringRange, it finds nothing where both lie before the start.
func indexRange(start, stop, n int) (from, to int) {
	if start < 0 {
		start = max(start+n, 0)
	}
	if stop < 0 {
		stop += n
	}
	stop = min(stop, n-1)
	if start > stop {
		return 0, 0
	}
	return start, stop + 1
}

// parseDouble reads a score, which may be infinite but must not have been rounded
// to infinity or to zero.
func parseDouble(arg []byte) (float64, bool) {
	f, inRange, ok := scanDouble(arg)
	return f, ok && inRange
}

// parseLooseDouble reads what Redis takes for a bound or a sort key: a C string
// that may start with spaces, and is zero if it is empty.
func parseLooseDouble(arg []byte) (f float64, inRange, ok bool) {
	arg, _, _ = bytes.Cut(arg, []byte{0})
	if len(arg) == 0 {
		return 0, true, true
	}
	return scanDouble(bytes.TrimLeft(arg, " \t\n\v\f\r"))
}

// scanDouble reads any number but NaN in C's syntax, which differs from Go's in
// having no underscores and needing no exponent after hexadecimal digits.
func scanDouble(arg []byte) (f float64, inRange, ok bool) {
	if n, err := commands.ParseInt(arg); err == nil {
		return float64(n), true, true
	}
	f, err := strconv.ParseFloat(string(arg), 64)
	if err != nil && isHex(arg) && !bytes.ContainsAny(arg, "pP") {
		f, err = strconv.ParseFloat(string(arg)+"p0", 64)
	}
	if errors.Is(err, strconv.ErrSyntax) || math.IsNaN(f) || bytes.IndexByte(arg, '_') >= 0 {
		return 0, false, false
	}
	return f, err == nil && (f != 0 || isZero(arg)), true
}

func isHex(number []byte) bool { return bytes.ContainsAny(number, "xX") }

// isZero reports whether a number is zero as it is written, and not just once rounded.
func isZero(number []byte) bool {
	exponent := "eE"
	if isHex(number) {
		exponent = "pP"
	}
	if end := bytes.IndexAny(number, exponent); end >= 0 {
		number = number[:end]
	}
	return len(bytes.Trim(number, "+-.0xX")) == 0
}
