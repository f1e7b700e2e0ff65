package commands

import (
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func globMatches(t require.TestingT, pattern, text string) bool {
	g, err := CompileGlob([]byte(pattern))
	require.NoError(t, err)
	return g.Match([]byte(text))
}

func TestGlobsAgreeWithPathMatchWhereTheSyntaxIsShared(t *testing.T) {
	element := rapid.SampledFrom([]string{"a", "b", "c", "*", "?", "[ab]", "[^a]", "[a-b]", `\*`})
	rapid.Check(t, func(t *rapid.T) {
		pattern := strings.Join(rapid.SliceOfN(element, 0, 9).Draw(t, "pattern"), "")
		text := rapid.StringMatching(`[abc*]{0,8}`).Draw(t, "text")
		want, err := path.Match(pattern, text)
		require.NoError(t, err)
		require.Equal(t, want, globMatches(t, pattern, text))
	})
}

func TestManyStarsDoNotBacktrackWithoutEnd(t *testing.T) {
	require.False(t, globMatches(t, strings.Repeat("a*", 100)+"b", strings.Repeat("a", 1000)))
}

func TestLongPatterns(t *testing.T) {
	a := func(n int) string { return strings.Repeat("a", n) }
	require.False(t, globMatches(t, "*"+a(60_000)+"b", a(8<<20)), "trying each place would take minutes")
	for _, n := range []int{62, 63, 64, 127, 128, 254} { // around the words of a search
		require.True(t, globMatches(t, "*"+a(n)+"?*b*", "c"+a(2*n)+"cbc"), n)
		require.False(t, globMatches(t, "*"+a(n)+"?*b*", a(n-1)+"c"+a(n)+"b"), n)
	}

}

func TestOddGlobs(t *testing.T) {
	for pattern, text := range map[string]string{`a\`: `a\`, `[c-a]`: "b", `[ab`: "b", `[^`: "x", `[\]]`: "]", "[\x00-\xff]": "\xff", "**": "", "": ""} {
		require.True(t, globMatches(t, pattern, text), pattern)
	}
	for pattern, text := range map[string]string{`[`: "[", `[]`: "]", "": "a", "a*a": "a", "a*a*a": "aa"} {
		require.False(t, globMatches(t, pattern, text), pattern)
	}
}

func TestARangeHoldsJustItsBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		low := rapid.IntRange(0, 255).Draw(t, "low")
		high := rapid.IntRange(low, 255).Draw(t, "high")
		var class bits256
		class.addRange(low, high)
		for b := range 256 {
			require.Equal(t, low <= b && b <= high, class.has(byte(b)), b)
		}
	})
}
