package stdlib

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/corral-cache/corral/commands/script/lua"
)

func structLibrary() lua.Library {
	return lua.Natives(map[string]lua.Native{"pack": structPack, "unpack": structUnpack, "size": structSize})
}

// A field is one item of a struct format, laid out as on a 64-bit little-endian machine.
type field struct {
	kind        byte
	size, align int
	bigEndian   bool
}

// padding is how many bytes come before the field, if it would start at offset.
func (f field) padding(offset int) int { return -offset & (f.align - 1) }

func fields(a lua.Args) iter.Seq[field] {
	return func(yield func(field) bool) {
		rest, maxAlign, bigEndian := a.Text(1), 1, false
		count := func(otherwise int) int {
			var text string
			text, rest = span(rest, digits)
			if text == "" {
				return otherwise
			}
			a.Step(len(text))
			n, err := strconv.ParseInt(text, 10, 32)
			if err != nil {
				a.Errorf("integral size overflow")
			}
			return int(n)
		}
		for rest != "" {
			kind := rest[0]
			a.Step(12)
			rest = rest[1:]
			switch kind {
			case ' ':
			case '<', '>':
				bigEndian = kind == '>'
			case '!':
				maxAlign = count(8)
				if maxAlign == 0 || maxAlign&(maxAlign-1) != 0 {
					a.Errorf("alignment %d is not a power of 2", maxAlign)
				}
			default:
				f := field{kind, fieldSize(a, kind, count), 1, bigEndian}
				if kind != 'c' {
					f.align = max(min(f.size, maxAlign), 1)
				}
				if !yield(f) {
					return
				}
			}
		}
	}
}

func fieldSize(a lua.Args, kind byte, count func(otherwise int) int) int {
	switch kind {
	case 'b', 'B', 'x':
		return 1
	case 'h', 'H':
		return 2
	case 'f':
		return 4
	case 'l', 'L', 'T', 'd':
		return 8
	case 'c':
		return count(1)
	case 'i', 'I':
		size := count(4)
		if size > 32 {
			a.Errorf("integral size %d is larger than limit of 32", size)
		}
		return size
	case 's':
	default:
		a.Bad(1, fmt.Sprintf("invalid format option '%c'", kind))
	}
	return 0
}

// encodeUint returns the low bytes of n.
func encodeUint(n uint64, size int, bigEndian bool) string {
	b := make([]byte, size)
	for i := range b {
		b[i], n = byte(n), n>>8
	}
	if bigEndian {
		slices.Reverse(b)
	}
	return string(b)
}

func decodeUint(data string, bigEndian bool) (n uint64) {
	for i := range len(data) {
		if !bigEndian {
			i = len(data) - 1 - i
		}
		n = n<<8 | uint64(data[i])
	}
	return n
}

func signExtend(n uint64, size int) int64 {
	unused := max(64-8*size, 0)
	return int64(n) << unused >> unused
}

func float32Bits(n float64) uint64 {
	if math.IsNaN(n) {
		return 0x7fc << 20
	}
	return uint64(math.Float32bits(float32(n)))
}

func structPack(a lua.Args) lua.Value {
	out, arg := a.NewBuffer(), 1
	for f := range fields(a) {
		out.Add(strings.Repeat("\x00", f.padding(out.Len())))
		if f.kind != 'x' {
			arg++
		}
		switch f.kind {
		case 'x':
			out.Add("\x00")
		case 's':
			out.Add(a.Text(arg), "\x00")
		case 'c':
			text := a.Text(arg)
			if len(text) < f.size {
				a.Bad(arg+1, "string too short") // one too far, as in Redis
			} else if f.size > 0 {
				text = text[:f.size]
			}
			out.Add(text)
		case 'f':
			out.Add(encodeUint(float32Bits(a.Number(arg)), f.size, f.bigEndian))
		case 'd':
			out.Add(encodeUint(floatBits(a.Number(arg)), f.size, f.bigEndian))
		default:
			out.Add(encodeUint(unsigned(a.Number(arg)), f.size, f.bigEndian))
		}
	}
	return out.Value()
}

func structUnpack(a lua.Args) lua.Value {
	data, at := a.Text(2), a.OptInt(3, 1)-1
	if at < 0 {
		a.Bad(3, "offset must be 1 or greater")
	}
	var values []lua.Value
	for f := range fields(a) {
		at += f.padding(at)
		if f.kind == 'c' && f.size == 0 {
			f.size, values = takeSize(a, values)
		}
		if f.size < 0 || f.size > len(data)-at {
			a.Bad(2, "data string too short")
		}
		if f.kind == 's' {
			f.size = strings.IndexByte(data[at:], 0) + 1
			if f.size == 0 {
				a.Scan(len(data))
				a.Errorf("unfinished string in data")
			}
			a.Scan(f.size)
		}
		a.Alloc(64)
		if f.kind != 'x' {
			values = append(values, f.decode(data[at:at+f.size]))
		}
		at += f.size
	}
	return a.Return(append(values, lua.Number(at+1))...)
}

// takeSize uses up the last value as the length of a "c0".
func takeSize(a lua.Args, values []lua.Value) (int, []lua.Value) {
	if last := len(values) - 1; last >= 0 {
		if n, ok := a.ToNumber(values[last]); ok {
			return int(lua.Truncate(n)), values[:last]
		}
	}
	a.Errorf("format 'c0' needs a previous size")
	return 0, nil
}

func (f field) decode(data string) lua.Value {
	switch f.kind {
	case 'c':
		return lua.String(data)
	case 's':
		return lua.String(data[:len(data)-1])
	}
	switch n := decodeUint(data, f.bigEndian); f.kind {
	case 'f':
		return lua.Number(float64(math.Float32frombits(uint32(n))))
	case 'd':
		return lua.Number(math.Float64frombits(n))
	case 'b', 'h', 'i', 'l':
		return lua.Number(signExtend(n, f.size))
	default:
		return lua.Number(float64(n))
	}
}

func structSize(a lua.Args) lua.Value {
	size := 0
	for f := range fields(a) {
		if f.kind == 's' {
			a.Bad(1, "option 's' has no fixed size")
		} else if f.kind == 'c' && f.size == 0 {
			a.Bad(1, "option 'c0' has no fixed size")
		}
		size += f.padding(size) + f.size
	}
	return lua.Number(size)
}
