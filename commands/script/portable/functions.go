package portable

import "math"

func ln2() wide    { return wide{math.Ln2, 2.3190468138462996e-17} }
func halfPi() wide { return wide{math.Pi / 2, 6.123233995736766e-17} }

// special reports whether x is zero or not finite. The results for those are
// exact, and package math gives them.
func special(x float64) bool { return x == 0 || math.IsInf(x, 0) || math.IsNaN(x) }

// exp returns e**x as m * 2**k.
func exp(x wide) (m wide, k int) {
	if math.Abs(x.hi) > 800 {
		return of(1), int(math.Copysign(2000, x.hi))
	}
	whole := math.Round(x.hi / math.Ln2)
	rest := x.sub(ln2().mul(of(whole)))
	return series(of(1), func(term wide, n float64) wide { return term.mul(rest).div(of(n)) }), int(whole)
}

func log(x float64) wide {
	m, k := math.Frexp(x)
	if m < math.Sqrt2/2 {
		m, k = m+m, k-1
	}
	z := sum(m, -1).div(sum(m, 1))
	return oddSeries(z, z.mul(z)).scale(2).add(ln2().mul(of(float64(k))))
}

// Exp returns e**x.
func Exp(x float64) float64 {
	if special(x) {
		return math.Exp(x)
	}
	m, k := exp(of(x))
	return math.Ldexp(m.hi, k)
}

// Log returns the natural logarithm.
func Log(x float64) float64 {
	if special(x) || x < 0 {
		return math.Log(x)
	}
	return log(x).hi
}

// Log10 returns the decimal logarithm.
func Log10(x float64) float64 {
	if special(x) || x < 0 {
		return math.Log(x)
	}
	return log(x).div(wide{math.Ln10, -2.1707562233822494e-16}).hi
}

// Pow returns x**y.
func Pow(x, y float64) float64 {
	if special(x) || special(y) || x < 0 && y != math.Trunc(y) {
		return math.Pow(x, y)
	}
	m, k := exp(log(math.Abs(x)).mul(of(max(-0x1p70, min(y, 0x1p70)))))
	if half := float64(y / 2); x < 0 && half != math.Trunc(half) {
		m.hi = -m.hi
	}
	return math.Ldexp(m.hi, k)
}

// hyperbolic returns (e**|x| + sign * e**-|x|) / 2 as m * 2**k.
func hyperbolic(x, sign float64) (m wide, k int) {
	m, k = exp(of(math.Abs(x)))
	return m.add(of(math.Ldexp(sign, -2*k)).div(m)), k - 1
}

// tiny is where x**3 no longer shows beside x.
const tiny = 0x1p-28

// Sinh returns the hyperbolic sine.
func Sinh(x float64) float64 {
	if special(x) || math.Abs(x) < tiny {
		return x
	}
	m, k := hyperbolic(x, -1)
	return math.Copysign(math.Ldexp(m.hi, k), x)
}

// Cosh returns the hyperbolic cosine.
func Cosh(x float64) float64 {
	if special(x) {
		return math.Cosh(x)
	}
	m, k := hyperbolic(x, 1)
	return math.Ldexp(m.hi, k)
}

// Tanh returns the hyperbolic tangent.
func Tanh(x float64) float64 {
	if math.IsNaN(x) || math.Abs(x) < tiny {
		return x
	}
	sinh, _ := hyperbolic(x, -1)
	cosh, _ := hyperbolic(x, 1)
	return math.Copysign(sinh.div(cosh).hi, x)
}

// sine returns the sine of x plus so many right angles. It loses digits beyond
// 1e13, and beyond 2**52, where neighbouring angles are a radian apart, gives NaN.
func sine(x float64, quarters int64) wide {
	if !(math.Abs(x) < 0x1p52) {
		return of(math.NaN())
	}
	turns := math.Round(x / (math.Pi / 2))
	rest := of(x).sub(of(halfPi().hi).mul(of(turns))).sub(of(halfPi().lo).mul(of(turns)))
	quarters += int64(turns)
	first, shift, ratio := rest, 1.0, rest.mul(rest).scale(-1)
	if quarters&1 != 0 {
		first, shift = of(1), -1
	}
	result := series(first, func(term wide, n float64) wide { return term.mul(ratio).div(of((n + n) * (n + n + shift))) })
	return result.scale(float64(1 - quarters&2))
}

// Sin returns the sine.
func Sin(x float64) float64 { return sine(x, 0).hi }

// Cos returns the cosine.
func Cos(x float64) float64 { return sine(x, 1).hi }

// Tan returns the tangent.
func Tan(x float64) float64 { return sine(x, 0).div(sine(x, 1)).hi }

// angle returns the direction of the point (x, y), for y >= 0.
func angle(y, x wide) wide {
	switch {
	case x.hi < 0:
		return halfPi().scale(2).sub(angle(y, x.scale(-1)))
	case y.hi > x.hi:
		return halfPi().sub(angle(x, y))
	}
	z := y.div(x)
	for range 2 { // halves the angle, so that the series is short
		z = z.div(z.mul(z).add(of(1)).sqrt().add(of(1)))
	}
	return oddSeries(z, z.mul(z).scale(-1)).scale(4)
}

// Atan2 returns the direction of the point (x, y).
func Atan2(y, x float64) float64 {
	if special(x) || special(y) {
		return math.Atan2(y, x)
	}
	return math.Copysign(angle(of(math.Abs(y)), of(x)).hi, y)
}

// Atan returns the arctangent.
func Atan(x float64) float64 { return Atan2(x, 1) }

// leg returns the square root of 1 - x².
func leg(x float64) wide { return sum(1, -x).mul(sum(1, x)).sqrt() }

// Asin returns the arcsine.
func Asin(x float64) float64 { return math.Copysign(angle(of(math.Abs(x)), leg(x)).hi, x) }

// Acos returns the arccosine.
func Acos(x float64) float64 { return angle(leg(x), of(x)).hi }
