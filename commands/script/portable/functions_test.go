package portable

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFunctionsAgreeWithPackageMath(t *testing.T) {
	first := func(f func(x, y float64) float64, y float64) func(float64) float64 {
		return func(x float64) float64 { return f(x, y) }
	}
	inputs := []float64{0, 1, -1, 0.5, 700, -700, 1e4, 1e-300, math.Inf(1), math.Inf(-1), math.NaN()}
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		inputs = append(inputs, random.NormFloat64()*math.Exp(random.NormFloat64()))
	}
	for name, pair := range map[string][2]func(float64) float64{
		"exp": {Exp, math.Exp}, "log": {Log, math.Log}, "log10": {Log10, math.Log10},
		"sin": {Sin, math.Sin}, "cos": {Cos, math.Cos}, "tan": {Tan, math.Tan},
		"asin": {Asin, math.Asin}, "acos": {Acos, math.Acos}, "atan": {Atan, math.Atan},
		"sinh": {Sinh, math.Sinh}, "cosh": {Cosh, math.Cosh}, "tanh": {Tanh, math.Tanh},
		"cube": {first(Pow, 3), first(math.Pow, 3)}, "root": {first(Pow, -0.3), first(math.Pow, -0.3)},
		"atan2": {first(Atan2, -2), first(math.Atan2, -2)},
	} {
		for _, x := range inputs {
			got, want := pair[0](x), pair[1](x)
			require.True(t, got == want || math.IsNaN(got) && math.IsNaN(want) || math.Abs(got-want) < 1e-12*math.Abs(want),
				"%s(%v) = %v, not %v", name, x, got, want)
		}
	}
}

func TestExactResultsAreExact(t *testing.T) {
	for n := range 23 {
		require.Equal(t, math.Pow10(n), Pow(10, float64(n)))
		require.Equal(t, float64(n), Log10(math.Pow10(n)))
	}
	for n := -1074; n < 1024; n++ {
		require.Equal(t, math.Ldexp(1, n), Pow(2, float64(n)))
	}
	for n := range 2000 {
		require.Equal(t, float64(-n*n*n), Pow(float64(-n), 3))
	}
}
