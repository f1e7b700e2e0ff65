package machine

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/rules"
)

func TestScanListsEachKeyOnceWhileLoadsAreFilled(t *testing.T) {
	const keys = 300
	bulk := regexp.MustCompile(`\$\d+\r\n(.*)\r\n`)
	for _, oneValueIn := range []int{1, 2, 50} {
		r := newRig(t, Options{})
		want, tokens := map[string]int{}, map[string]string{}
		for i := range keys {
			key := fmt.Sprint("k", i)
			want[key] = 1
			words := strings.Fields(r.do("GETORLOCK", key))
			tokens[key] = words[len(words)-1]
		}
		fill := func(i int) {
			key := fmt.Sprint("k", i%keys)
			r.do("FILL", key, tokens[key], "v", "1h")
		}
		for i := 0; i < keys; i += oneValueIn {
			fill(i)
		}
		got := map[string]int{}
		for cursor, calls := "0", 0; cursor != "0" || calls == 0; calls++ {
			bulks := bulk.FindAllStringSubmatch(r.do("SCAN", cursor, "COUNT", "5"), -1)
			require.LessOrEqual(t, len(bulks), 1+2*5, "COUNT bounds the loads too")
			cursor = bulks[0][1]
			for _, key := range bulks[1:] {
				got[key[1]]++
			}
			fill(7 * calls)
		}
		require.Equal(t, want, got)
		require.Equal(t, "$1\r\nv\r\n", r.do("GET", "k7"))
	}
}

// A log that release 0.1.0 wrote must replay to the same state, and scripts can store any reply.
func TestRulesOneKeepTheirListingsBuildsAndBreakers(t *testing.T) {
	r := newRig(t, Options{})
	do := func(line string) string {
		stamp, writes := r.entry(1, strings.Fields(line)...)
		stamp.Rules = rules.V1
		r.apply(stamp, writes)
		words := strings.Fields(string(writes[len(writes)-1].Result.Replies))
		return words[len(words)-1]
	}
	do("GUARD.SET p: FILTER ids BREAKER 1")
	token := do("GETORLOCK p:1")
	require.Equal(t, "*0", do("KEYS *"))
	do("UNLOCK p:1 " + token + " FAILED private")
	require.Equal(t, "private", do("GETORLOCK p:2"))
	do("SET p:3 v")
	require.Equal(t, "+OK", do("BF.REBUILD COMMIT ids "+do("BF.REBUILD BEGIN ids 0.01 100")))
	do("ZADD z 1 a 2 b 3 c 4 d")
	require.Equal(t, ":0", do("ZLEXCOUNT z [b [c"))
}
