package machine

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

// Old loads end before each stretch, and between the search for a step and its entry. Other
// keys come and go meanwhile, which moves records and changes the width of a stretch.
func TestNoLoadSlipsPastAPurge(t *testing.T) {
	const keys = 6000
	for command, want := range map[string]string{"PREFIX.DEL": "MISS", "PREFIX.INVALIDATE": "STALE|MISS"} {
		r, tokens := newRig(t, Options{}), map[int]string{}
		for i := range keys {
			r.do("SET", fmt.Sprint("p:value:", i), "old")
			r.do("SET", fmt.Sprint("q:", i), "other")
			tokens[i] = lastToken.FindString(r.do("GETORLOCK", fmt.Sprint("p:load:", i)))
		}
		order := rand.New(rand.NewPCG(1, 2)).Perm(keys)
		finish := func(n int) {
			for _, i := range order[:n] {
				if key := fmt.Sprint("p:load:", i); i%2 == 0 {
					r.do("FILL", key, tokens[i], "old", "1h")
				} else {
					r.do("FILLABSENT", key, tokens[i])
					r.do("DEL", fmt.Sprint("q:", i))
				}
			}
			order = order[n:]
		}

		purger := r.NewSession(nil)
		_, next := purger.Read([]commands.Request{r.request(command, "p:")}, r.now, commands.View{})
		require.Equal(t, commands.NeedsSteps, next)
		steps := 0
		for purge := purger.TakePurge(); !purge.Done(); {
			w, due := purger.Search(purge)
			finish(200)
			if due {
				steps++
				r.apply(Stamp{Micros: r.now.UnixMicro(), Seed: 1, Rules: rules.Latest}, []Write{w})
			}
		}
		require.Greater(t, steps, 5)
		finish(len(order))

		for i := range keys {
			require.Regexp(t, want, r.do("PEEK", fmt.Sprint("p:value:", i)), command)
			require.Regexp(t, want, r.do("PEEK", fmt.Sprint("p:load:", i)), command)
		}
		require.Contains(t, r.do("KEYS", "q:*"), fmt.Sprint("*", keys/2, "\r\n"))
	}
}
