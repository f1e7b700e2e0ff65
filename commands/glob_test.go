package commands

import (
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestGlobsAgreeWithPathMatchWhereTheSyntaxIsShared(t *testing.T) {
	element := rapid.SampledFrom([]string{"a", "b", "c", "*", "?", "[ab]", "[^a]", "[a-b]", `\*`})
	rapid.Check(t, func(t *rapid.T) {
		pattern := strings.Join(rapid.SliceOfN(element, 0, 6).Draw(t, "pattern"), "")
		text := rapid.StringMatching(`[abc*]{0,8}`).Draw(t, "text")
		want, err := path.Match(pattern, text)
		require.NoError(t, err)
		require.Equal(t, want, Match([]byte(pattern), []byte(text)))
	})
}

func TestManyStarsDoNotBacktrackWithoutEnd(t *testing.T) {
	require.False(t, Match([]byte(strings.Repeat("a*", 100)+"b"), []byte(strings.Repeat("a", 1000))))
}
