package stdlib

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/corral-cache/corral/commands/script/lua"
)

func bitLibrary() lua.Library {
	return lua.Natives(map[string]lua.Native{
		"tobit":   func(a lua.Args) lua.Value { return signed(word(a, 1)) },
		"bnot":    func(a lua.Args) lua.Value { return signed(^word(a, 1)) },
		"bswap":   func(a lua.Args) lua.Value { return signed(bits.ReverseBytes32(word(a, 1))) },
		"band":    fold(func(x, y uint32) uint32 { return x & y }),
		"bor":     fold(func(x, y uint32) uint32 { return x | y }),
		"bxor":    fold(func(x, y uint32) uint32 { return x ^ y }),
		"lshift":  shift(func(x uint32, n int) uint32 { return x << n }),
		"rshift":  shift(func(x uint32, n int) uint32 { return x >> n }),
		"arshift": shift(func(x uint32, n int) uint32 { return uint32(int32(x) >> n) }),
		"rol":     shift(bits.RotateLeft32),
		"ror":     shift(func(x uint32, n int) uint32 { return bits.RotateLeft32(x, -n) }),
		"tohex":   toHex,
	})
}

// word rounds an argument to its low 32 bits, by adding a number so large that
// they end up as the low bits of the float.
func word(a lua.Args, i int) uint32 {
	a.Step(2)
	return uint32(floatBits(a.Number(i) + 3<<51))
}

// floatBits is math.Float64bits with one NaN for all, since processors make different ones.
func floatBits(n float64) uint64 {
	if math.IsNaN(n) {
		return 0x7ff8 << 48
	}
	return math.Float64bits(n)
}

func signed(x uint32) lua.Value { return lua.Number(int32(x)) }

func fold(op func(x, y uint32) uint32) lua.Native {
	return func(a lua.Args) lua.Value {
		x := word(a, 1)
		for i := 2; i <= len(a.Values); i++ {
			x = op(x, word(a, i))
		}
		return signed(x)
	}
}

func shift(op func(x uint32, n int) uint32) lua.Native {
	return func(a lua.Args) lua.Value { return signed(op(word(a, 1), int(word(a, 2)&31))) }
}

func toHex(a lua.Args) lua.Value {
	digits, format := 8, "%08x"
	if len(a.Values) > 1 {
		digits = int(int32(word(a, 2)))
	}
	if digits < 0 {
		digits, format = -digits, "%08X"
	}
	a.Step(40)
	return lua.String(fmt.Sprintf(format, word(a, 1))[8-min(digits, 8):])
}
