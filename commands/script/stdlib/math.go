package stdlib

import (
	"math"

	"github.com/corral-cache/corral/commands/script/lua"
	"github.com/corral-cache/corral/commands/script/portable"
)

func mathLibrary() lua.Library {
	const slow, degree = portable.Steps, math.Pi / 180
	library := lua.Natives(map[string]lua.Native{
		"abs": unary(0, math.Abs), "ceil": unary(0, math.Ceil), "floor": unary(0, math.Floor), "sqrt": unary(2, math.Sqrt),
		"deg": unary(0, func(x float64) float64 { return x / degree }),
		"rad": unary(0, func(x float64) float64 { return x * degree }),
		"exp": unary(slow, portable.Exp), "log": unary(slow, portable.Log), "log10": unary(slow, portable.Log10),
		"sin": unary(slow, portable.Sin), "cos": unary(slow, portable.Cos), "tan": unary(slow, portable.Tan),
		"asin": unary(slow, portable.Asin), "acos": unary(slow, portable.Acos), "atan": unary(slow, portable.Atan),
		"sinh": unary(slow, portable.Sinh), "cosh": unary(slow, portable.Cosh), "tanh": unary(slow, portable.Tanh),
		"pow": binary(portable.Pow), "atan2": binary(portable.Atan2), "fmod": fmod, "mod": fmod,
		"max":    extreme(func(x, best float64) bool { return x > best }),
		"min":    extreme(func(x, best float64) bool { return x < best }),
		"ldexp":  func(a lua.Args) lua.Value { return lua.Number(math.Ldexp(a.Number(1), a.Int(2))) },
		"frexp":  frexp,
		"modf":   modf,
		"random": random, "randomseed": randomSeed,
	})
	library["pi"], library["huge"] = lua.Number(math.Pi), lua.Number(math.Inf(1))
	return library
}

func unary(steps int, f func(float64) float64) lua.Native {
	return func(a lua.Args) lua.Value {
		a.Step(steps)
		return lua.Number(f(a.Number(1)))
	}
}

func binary(f func(x, y float64) float64) lua.Native {
	return func(a lua.Args) lua.Value {
		a.Step(portable.Steps)
		return lua.Number(f(a.Number(1), a.Number(2)))
	}
}

func extreme(better func(x, best float64) bool) lua.Native {
	return func(a lua.Args) lua.Value {
		a.Step(2 * len(a.Values))
		best := a.Number(1)
		for i := 2; i <= len(a.Values); i++ {
			if x := a.Number(i); better(x, best) {
				best = x
			}
		}
		return lua.Number(best)
	}
}

func fmod(a lua.Args) lua.Value {
	x, y := a.Number(1), a.Number(2)
	_, high := math.Frexp(x)
	_, low := math.Frexp(y)
	a.Step(4 * max(high-low, 1)) // it takes a turn for each bit of the quotient
	return lua.Number(math.Mod(x, y))
}

func frexp(a lua.Args) lua.Value {
	fraction, exponent := math.Frexp(a.Number(1))
	return a.Return(lua.Number(fraction), lua.Number(exponent))
}

func modf(a lua.Args) lua.Value {
	whole, fraction := math.Modf(a.Number(1))
	if math.IsInf(whole, 0) {
		fraction = 0
	}
	return a.Return(lua.Number(whole), lua.Number(fraction))
}

func random(a lua.Args) lua.Value {
	low, n := 1, len(a.Values)
	switch {
	case n == 0:
		return lua.Number(a.Random())
	case n == 2:
		low = a.Int(1)
	case n > 2:
		a.Errorf("wrong number of arguments")
	}
	high := a.Int(n)
	if low > high {
		a.Bad(n, "interval is empty")
	}
	return lua.Number(low + int(a.Random()*float64(high-low+1)))
}

func randomSeed(a lua.Args) lua.Value {
	a.Seed = uint64(a.Int(1))
	return a.Return()
}
