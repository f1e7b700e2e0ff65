package lua

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"unsafe"
)

// A Value is any Lua value, and the zero Value is nil. Making one allocates nothing.
type Value struct {
	_   [0]func() // forbids ==, which would compare strings by address; see Is
	ref any       // nil, bool, number, chars, *Table, *Function or null; a captured local's *Value
	num float64   // a number, or the length of a string
}

type (
	number struct{}
	chars  *byte // the start of a string
	null   struct{}
)

// Number returns n as a Value.
func Number[N int | int32 | int64 | float64](n N) Value { return Value{ref: number{}, num: float64(n)} }

// String returns s as a Value. It charges nothing; see State.Copy.
func String(s string) Value { return Value{ref: chars(unsafe.StringData(s)), num: float64(len(s))} }

// Bool returns b as a Value.
func Bool(b bool) Value { return Value{ref: b} }

// Null returns the only userdata, which stands for JSON's null.
func Null() Value { return Value{ref: null{}} }

// IsNil reports whether v is nil.
func (v Value) IsNil() bool { return v.ref == nil }

// True reports whether v is neither nil nor false.
func (v Value) True() bool {
	b, isBool := v.ref.(bool)
	return b || !isBool && v.ref != nil
}

// Is reports whether rawequal holds. It charges nothing; see State.RawEqual.
func (v Value) Is(other Value) bool {
	if x, ok := v.AsString(); ok {
		y, ok := other.AsString()
		return ok && x == y
	}
	if bothNumbers(v, other) {
		return v.num == other.num
	}
	return v.ref == other.ref
}

func bothNumbers(a, b Value) bool { return a.isNumber() && b.isNumber() }

func (v Value) isNumber() bool {
	_, ok := v.ref.(number)
	return ok
}

// AsNumber returns v if it is a number.
func (v Value) AsNumber() (float64, bool) {
	if v.isNumber() {
		return v.num, true
	}
	return 0, false
}

// AsString returns v if it is a string.
func (v Value) AsString() (string, bool) {
	if start, ok := v.ref.(chars); ok {
		return unsafe.String(start, int(v.num)), true
	}
	return "", false
}

// AsTable returns v if it is a table, and otherwise nil.
func (v Value) AsTable() *Table {
	t, _ := v.ref.(*Table)
	return t
}

// Type returns the name of v's type.
func (v Value) Type() string {
	switch v.ref.(type) {
	case nil:
		return "nil"
	case bool:
		return "boolean"
	case number:
		return "number"
	case chars:
		return "string"
	case *Table:
		return "table"
	case *Function:
		return "function"
	}
	return "userdata"
}

// Truncate drops n's fraction. Processors disagree on what is out of range, so
// that is fixed at what amd64 gives.
func Truncate(n float64) int64 {
	if n >= -(1<<63) && n < 1<<63 {
		return int64(n)
	}
	return math.MinInt64
}

// FormatNumber writes n as Lua does, with 14 significant digits.
func FormatNumber(n float64) string {
	switch i := Truncate(n); {
	case float64(i) == n && i != 0 && math.Abs(n) < 1e14:
		return strconv.FormatInt(i, 10)
	case math.IsNaN(n):
		return "nan" // its sign depends on the processor
	case math.IsInf(n, 1):
		return "inf"
	case math.IsInf(n, -1):
		return "-inf"
	}
	return strconv.FormatFloat(n, 'g', 14, 64)
}

// Spaces are the characters that Lua takes for white space.
const Spaces = " \t\n\v\f\r"

// parseNumber reads what C's strtod does, with space around it.
func parseNumber(text string) (float64, bool) {
	if n, ok := parseDigits(text); ok {
		return n, true
	}
	text = strings.Trim(text, Spaces)
	if strings.ContainsAny(text, "xX") && !strings.ContainsAny(text, "pP") {
		text += "p0"
	}
	n, err := strconv.ParseFloat(text, 64)
	return n, (err == nil || errors.Is(err, strconv.ErrRange)) && !strings.Contains(text, "_")
}

// parseDigits reads the usual numeral: so few digits that no rounding is needed.
func parseDigits(text string) (float64, bool) {
	n := 0
	for _, c := range []byte(text) {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = 10*n + int(c-'0')
	}
	return float64(n), len(text) > 0 && len(text) <= 15
}

// ToNumber converts a number or a numeral.
func (s *State) ToNumber(v Value) (float64, bool) {
	text, ok := v.AsString()
	if !ok {
		return v.AsNumber()
	}
	s.Step(16 + 2*len(text))
	n, ok := parseNumber(text)
	if ok && (len(text) > 19 || strings.ContainsAny(text, "eE")) {
		s.StepDigits(n)
	}
	return n, ok
}

// StepDigits charges for the long arithmetic that many digits of n may take.
func (s *State) StepDigits(n float64) {
	_, exponent := math.Frexp(n)
	if n == 0 || math.IsInf(n, 0) { // it may have been a near miss
		exponent = 1024
	}
	s.Step(60 + exponent*exponent/128)
}

// ToText converts a string or a number.
func (s *State) ToText(v Value) (string, bool) {
	if n, ok := v.AsNumber(); ok {
		s.Step(24)
		return FormatNumber(n), true
	}
	return v.AsString()
}

// Describe is tostring without metamethods. In place of an address, a table or
// function gets the next number when it is first described.
func (s *State) Describe(v Value) string {
	switch ref := v.ref.(type) {
	case nil:
		return "nil"
	case bool:
		return strconv.FormatBool(ref)
	case null:
		return "userdata: (nil)"
	case *Table, *Function:
		s.Alloc(128)
		if s.ids[ref] == 0 {
			s.ids[ref] = int64(len(s.ids) + 1)
		}
		return v.Type() + ": 0x" + strconv.FormatInt(s.ids[ref], 16)
	}
	text, _ := s.ToText(v)
	return text
}
