package guards

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func indexOf(prefixes ...string) *Index[string] {
	x := new(Index[string])
	for _, prefix := range prefixes {
		x.Set(&Rule{Prefix: prefix}, "<"+prefix+">")
	}
	return x
}

func TestTheMostSpecificPrefixReachesFurthestAndThenHasTextFirst(t *testing.T) {
	x := indexOf("", "t:", "t:*:", "t:2:", "t:*:p:", "*:3:p:", "t:4:p:", "v*/")
	for key, want := range map[string]string{
		"t": "<>", "t:1": "<t:>", "t:1:": "<t:*:>", "t::x": "<t:*:>", "t:2:x": "<t:2:>", "t:2:p:9": "<t:*:p:>",
		"t:3:p:9": "<t:*:p:>", "u:3:p:9": "<*:3:p:>", "t:4:p:9": "<t:4:p:>", "t:1:2:p:9": "<t:*:>", "v1:a/b": "<v*/>",
	} {
		require.Equal(t, want, x.MostSpecific([]byte(key)), key)
	}
	require.ElementsMatch(t, []string{"<>", "<t:>", "<t:*:>", "<t:2:>", "<t:*:p:>"}, x.All([]byte("t:2:p:9")))
}

func TestALiteralStarMatchesOnlyItself(t *testing.T) {
	rule := Rule{Prefix: "t:*:"}
	rule.KeepStarsLiteral()
	var x Index[int]
	x.Set(&rule, 1)
	require.Zero(t, x.MostSpecific([]byte("t:2:9")))
	require.Equal(t, 1, x.MostSpecific([]byte("t:*:9")))
	require.Equal(t, "9", string(rule.Item([]byte("t:*:9"))))

	x.Set(&Rule{Prefix: "t:*:"}, 2)
	require.Equal(t, []int{2}, x.All([]byte("t:*:9")))
}

// A regular expression is the model of one prefix, and a new Index that of one that has been edited.
func TestAnIndexAgreesWithItsModels(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	invent := func(most int, parts ...string) string {
		var text strings.Builder
		for range random.IntN(most + 1) {
			text.WriteString(parts[random.IntN(len(parts))])
		}
		return text.String()
	}
	stars := strings.NewReplacer("*:", "[^:]*:", "*/", "[^/]*/")
	x, models := new(Index[string]), map[string]*regexp.Regexp{}
	for range 2000 {
		rule := &Rule{Prefix: invent(3, "a", ":", "/", "*:", "*/")}
		if random.IntN(3) == 0 {
			x.Set(rule, "<"+rule.Prefix+">")
			models[rule.Prefix] = regexp.MustCompile("^" + stars.Replace(rule.Prefix))
		} else {
			x.Set(rule, "")
			delete(models, rule.Prefix)
		}
		key, covering, furthest := []byte(invent(7, "a", "b", ":", "/")), []string{}, 0
		for prefix, model := range models {
			end, ok := (&Rule{Prefix: prefix}).Covers(key)
			require.Equal(t, model.Match(key), ok, "%s in %s", prefix, key)
			if ok {
				require.Len(t, model.Find(key), end)
				covering, furthest = append(covering, prefix), max(furthest, end)
			}
		}
		require.Equal(t, indexOf(covering...).All(key), x.All(key), "%s", key)
		if best := x.MostSpecific(key); len(covering) > 0 {
			require.Len(t, models[strings.Trim(best, "<>")].Find(key), furthest)
		}
	}
	for prefix := range models {
		x.Set(&Rule{Prefix: prefix}, "")
	}
	require.True(t, x.root.empty())
	require.Zero(t, x.Lookups())
}

func TestALookupAllocatesNothing(t *testing.T) {
	x, key := new(Index[int]), []byte("tenant:7:kind512:42")
	for i := range 1000 {
		x.Set(&Rule{Prefix: fmt.Sprintf("tenant:*:kind%d:", i)}, i+1)
	}
	require.Equal(t, 513, x.MostSpecific(key))
	require.Zero(t, testing.AllocsPerRun(10, func() { x.MostSpecific(key) }))
}
