// Package portable has the elementary functions, with the same bits on every
// processor. Those of package math differ in the last place: some are assembly,
// and on arm64 the compiler fuses the multiplications and additions of the rest.
//
// These work in about 100 bits and round once, so they nearly always give the
// nearest float64, as the C library does. Every product is converted to float64
// or goes through math.FMA, which the language defines exactly.
package portable

import "math"

// Steps is what a call costs a script.
const Steps = 250

// A wide number is the sum of hi and a far smaller lo.
type wide struct{ hi, lo float64 }

func of(x float64) wide { return wide{hi: x} }

// sum adds exactly.
func sum(a, b float64) wide {
	hi := a + b
	part := hi - a
	return wide{hi, (a - (hi - part)) + (b - part)}
}

func (a wide) add(b wide) wide {
	s := sum(a.hi, b.hi)
	return sum(s.hi, s.lo+a.lo+b.lo)
}

func (a wide) sub(b wide) wide { return a.add(b.scale(-1)) }

// scale multiplies by a power of two, or its negative.
func (a wide) scale(by float64) wide { return wide{float64(a.hi * by), float64(a.lo * by)} }

func (a wide) mul(b wide) wide {
	hi := float64(a.hi * b.hi)
	return sum(hi, math.FMA(a.hi, b.hi, -hi)+float64(a.hi*b.lo)+float64(a.lo*b.hi))
}

func (a wide) div(b wide) wide {
	hi := a.hi / b.hi
	return sum(hi, a.sub(b.mul(of(hi))).hi/b.hi)
}

func (a wide) sqrt() wide {
	hi := math.Sqrt(a.hi)
	if hi == 0 {
		return wide{}
	}
	return sum(hi, a.sub(of(hi).mul(of(hi))).hi/float64(2*hi))
}

// series adds up first, next(first, 1), next(that, 2) and so on, while they matter.
func series(first wide, next func(term wide, n float64) wide) wide {
	total := first
	for term, n := first, 1.0; math.Abs(term.hi) > float64(0x1p-80*math.Abs(total.hi)); n++ {
		term = next(term, n)
		total = total.add(term)
	}
	return total
}

// oddSeries is x + x*ratio/3 + x*ratio²/5 and so on.
func oddSeries(x, ratio wide) wide {
	power := x
	return series(x, func(_ wide, n float64) wide {
		power = power.mul(ratio)
		return power.div(of(n + n + 1))
	})
}
