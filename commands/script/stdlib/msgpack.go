package stdlib

import (
	"math"

	"github.com/corral-cache/corral/commands/script/lua"
)

// maxPackDepth is where cmsgpack writes nil for a table, which ends any cycle.
const maxPackDepth = 16

func msgpackLibrary() lua.Library {
	return lua.Natives(map[string]lua.Native{
		"pack": msgpackPack,
		"unpack": func(a lua.Args) lua.Value {
			for u := (unpacker{a.State, a.Text(1)}); u.rest != ""; {
				a.Push(u.value(0))
			}
			return a.Return()
		},
		"unpack_one":   func(a lua.Args) lua.Value { return unpackSome(a, 1, a.OptInt(2, 0)) },
		"unpack_limit": func(a lua.Args) lua.Value { return unpackSome(a, a.Int(2), a.OptInt(3, 0)) },
	})
}

func msgpackPack(a lua.Args) lua.Value {
	if len(a.Values) == 0 {
		a.Bad(0, "MessagePack pack needs input.")
	}
	p := packer{a.State, a.NewBuffer()}
	for _, v := range a.Values {
		p.value(v, 0)
	}
	return p.out.Value()
}

type packer struct {
	*lua.State
	out *lua.Buffer
}

// tagged writes a tag and then n in size bytes.
func (p packer) tagged(tag byte, n uint64, size int) {
	p.Step(12)
	p.out.Add(encodeUint(uint64(tag), 1, true), encodeUint(n, size, true))
}

// length writes n in the low bits of short if it is below limit, or else after
// tag16 or the tag that follows that.
func (p packer) length(n int, short byte, limit int, tag16 byte) {
	switch {
	case n < limit:
		p.tagged(short|byte(n), 0, 0)
	case n <= math.MaxUint16:
		p.tagged(tag16, uint64(n), 2)
	default:
		p.tagged(tag16+1, uint64(n), 4)
	}
}

func (p packer) value(v lua.Value, depth int) {
	if text, ok := v.AsString(); ok {
		if len(text) >= 32 && len(text) <= math.MaxUint8 {
			p.tagged(0xd9, uint64(len(text)), 1)
		} else {
			p.length(len(text), 0xa0, 32, 0xda)
		}
		p.out.Add(text)
	} else if n, ok := v.AsNumber(); ok {
		p.number(n)
	} else if t := v.AsTable(); t != nil && depth < maxPackDepth {
		p.table(t, depth+1)
	} else if v.Is(lua.Bool(true)) {
		p.out.Add("\xc3")
	} else if v.Is(lua.Bool(false)) {
		p.out.Add("\xc2")
	} else {
		p.out.Add("\xc0")
	}
}

func (p packer) number(n float64) {
	switch i := lua.Truncate(n); {
	case float64(i) != n && float64(float32(n)) == n:
		p.tagged(0xca, float32Bits(n), 4)
	case float64(i) != n:
		p.tagged(0xcb, floatBits(n), 8)
	case i >= -32 && i < 128:
		p.tagged(byte(i), 0, 0)
	default:
		tag, size := byte(0xcc), 1
		if i < 0 {
			tag = 0xd0
		}
		for size < 8 && (i >= 1<<(8*size) || i < -1<<(8*size-1)) {
			tag, size = tag+1, 2*size
		}
		p.tagged(tag, uint64(i), size)
	}
}

func (p packer) table(t *lua.Table, depth int) {
	count, last := shape(p.State, t)
	isArray := last == count
	if isArray {
		p.length(count, 0x90, 16, 0xdc)
	} else {
		p.length(count, 0x80, 16, 0xde)
	}
	for key, value := range p.Pairs(t) {
		if !isArray {
			p.value(key, depth)
		}
		p.value(value, depth)
	}
}

// shape counts t's keys, and returns the greatest if all are whole numbers from 1 up, or else -1.
func shape(s *lua.State, t *lua.Table) (count, last int) {
	for key := range s.Pairs(t) {
		n, _ := key.AsNumber()
		count++
		if n < 1 || n != math.Floor(n) {
			last = -1
		} else if last >= 0 {
			last = max(last, int(min(n, math.MaxInt32)))
		}
	}
	return count, last
}

// unpackSome returns the offset to go on from, or -1 at the end, and up to most values.
func unpackSome(a lua.Args, most, offset int) lua.Value {
	data := a.Text(1)
	if offset < 0 || most < 0 || offset > len(data) {
		a.Errorf("Invalid request to unpack with offset of %d and limit of %d.", offset, most)
	}
	values, u := []lua.Value{lua.Number(-1)}, unpacker{a.State, data[offset:]}
	for ; u.rest != "" && most > 0; most-- {
		a.Alloc(64)
		values = append(values, u.value(0))
	}
	if u.rest != "" {
		values[0] = lua.Number(len(data) - len(u.rest))
	}
	return a.Return(values...)
}

type unpacker struct {
	*lua.State
	rest string
}

func (u *unpacker) take(n uint64) (taken string) {
	if n > uint64(len(u.rest)) {
		u.Errorf("Missing bytes in input.")
	}
	taken, u.rest = u.rest[:n], u.rest[n:]
	return taken
}

func (u *unpacker) uint(size uint64) uint64 { return decodeUint(u.take(size), true) }

func (u *unpacker) value(depth int) lua.Value {
	u.Step(10)
	if depth > maxNesting {
		u.Errorf("Too many nested data structures in input.")
	}
	switch tag := u.uint(1); {
	case tag < 0x80 || tag >= 0xe0:
		return lua.Number(signExtend(tag, 1))
	case tag < 0xa0:
		return u.table(tag&0xf, tag < 0x90, depth)
	case tag < 0xc0:
		return lua.String(u.take(tag & 0x1f))
	case tag == 0xc0:
		return lua.Value{}
	case tag == 0xc2 || tag == 0xc3:
		return lua.Bool(tag == 0xc3)
	case tag == 0xca:
		return field{kind: 'f', bigEndian: true}.decode(u.take(4))
	case tag == 0xcb:
		return field{kind: 'd', bigEndian: true}.decode(u.take(8))
	case tag >= 0xcc && tag <= 0xcf:
		return lua.Number(float64(u.uint(1 << (tag - 0xcc))))
	case tag >= 0xd0 && tag <= 0xd3:
		size := 1 << (tag - 0xd0)
		return lua.Number(signExtend(u.uint(uint64(size)), size))
	case tag >= 0xd9 && tag <= 0xdb:
		return lua.String(u.take(u.uint(1 << (tag - 0xd9))))
	case tag >= 0xdc:
		return u.table(u.uint(2<<(tag&1)), tag >= 0xde, depth)
	}
	u.Errorf("Bad data format in input.")
	return lua.Value{}
}

func (u *unpacker) table(n uint64, isMap bool, depth int) lua.Value {
	t := u.NewTable(0, 0)
	for i := range n {
		key := lua.Number(int(i + 1))
		if isMap {
			key = u.value(depth + 1)
		}
		u.RawSet(t, key, u.value(depth+1))
	}
	return t.Value()
}
