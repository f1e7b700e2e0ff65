package rules

import (
	"math/rand/v2"
	"regexp/syntax"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPatternIsMeasuredByItsText(t *testing.T) {
	for pattern, size := range map[string]int{
		``: 2, `abc`: 5, `[1-9][0-9]{0,9}`: 21, `a{1000}b{22}`: 1024, `(ab){10}`: 42, `(?:ab){10}`: 22,
		`[0-9a-f]{8}-[0-9a-f]{4}`: 15, `(?:a[)]\)){100}`: 302, `\p{Greek}{5}`: 7, `(?:ab)(?i){9}`: 20,
	} {
		assert.Equal(t, size, V2.PatternSize(pattern), pattern)
	}
}

// The measure bounds the time that a match takes, so no spelling may hide a repeat from it.
func TestNoPatternCompilesToMoreThanItsMeasure(t *testing.T) {
	parts := strings.Fields(`a b . ( ( (?: (?i: (?P<n> ) ) ) ) (?i) | * + ? {7} {0,9} {3,} {0} {09} { } [ ] [^ [:alpha:] \ \Q \E \pL \p{Greek} \x{29} \) \( ^ $`)
	random, valid := rand.New(rand.NewPCG(1, 2)), 0
	for range 100_000 {
		var pattern strings.Builder
		for range random.IntN(12) {
			pattern.WriteString(parts[random.IntN(len(parts))])
		}
		if _, err := syntax.Parse(pattern.String(), syntax.Perl); err == nil {
			valid++
			require.LessOrEqual(t, compiledSize(pattern.String()), 2*V2.PatternSize(pattern.String()), pattern.String())
		}
	}
	require.Greater(t, valid, 10_000)
}
