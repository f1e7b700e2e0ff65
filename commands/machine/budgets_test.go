package machine

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/rules"
)

// granted returns the token of a GETORLOCK that has to get one.
func (r *rig) granted(t *testing.T, version rules.Version, command string) string {
	t.Helper()
	reply := strings.Fields(r.under(t, version, command))
	require.Equal(t, "LOAD", reply[2], command)
	return reply[len(reply)-1]
}

func TestRules1KnowNothingOfTheNewBudgets(t *testing.T) {
	r := newRig(t, Options{})
	for _, command := range []string{"GUARD.SET t:*: EACH 1", "GETORLOCK k INSIDE j 1", "GETORLOCK k WITHTAGS", "DELIFEQ k v", "FILL k 1 v FOREVER", "SETLOGICAL k v FOREVER"} {
		require.Contains(t, r.under(t, rules.V1, command), "needs rules 2")
	}
	for _, command := range []string{"GETORLOCK k BOGUS", "FILL k 1 v 60 BOGUS", "FILLABSENT k x", "SETLOGICAL k v 60 BOGUS"} {
		require.NotRegexp(t, "INSIDE|TAG", r.under(t, rules.V1, command))
	}
	token := r.granted(t, rules.V1, "GUARD.SET t: MAXLOADS 1; GUARD.SET t:2:; GETORLOCK t:1 ID q")
	r.granted(t, rules.V1, "GETORLOCK t:2:a")
	require.Contains(t, r.under(t, rules.V1, "GETORLOCK t:3 ID q"), "RETRY")
	require.Contains(t, r.under(t, rules.V1, "FILL t:1 "+token+" v soon; PEEK t:1"), "LOADING")

	r = r.restored(t)
	require.Contains(t, r.under(t, rules.V2, "GETORLOCK t:2:b"), "RETRY", "the place was lost in the upgrade")
	r.granted(t, rules.V2, "GETORLOCK t:2:b INSIDE t:1 "+token)
}

func TestAStarFromRules1IsLiteralUntilItIsSetAgain(t *testing.T) {
	const set = "GUARD.SET t:*:p: MATCH [0-9]+"
	r := newRig(t, Options{})
	r.under(t, rules.V1, set+"; GUARD.SET a*b")
	r = r.restored(t)
	require.Contains(t, r.under(t, rules.V2, "PEEK t:1:p:x"), "MISS")
	require.Contains(t, r.under(t, rules.V2, "PEEK t:*:p:x"), "ABSENT")
	require.Contains(t, r.under(t, rules.V2, "GUARD.DEL a*b; GUARD.LIST"), "send its command again")
	require.NotContains(t, r.under(t, rules.V2, set+"; GUARD.LIST"), "warning")
	require.Contains(t, r.under(t, rules.V2, "PEEK t:1:p:x"), "ABSENT")
	require.Contains(t, r.restored(t).under(t, rules.V2, "PEEK t:1:p:x"), "ABSENT")
}

func TestAChainOfLoadsSurvivesASnapshot(t *testing.T) {
	r := newRig(t, Options{})
	page := r.granted(t, rules.V2, "GUARD.SET s: MAXLOADS 1; GETORLOCK s:page")
	part := r.granted(t, rules.V2, "GETORLOCK part INSIDE s:page "+page)
	r.restored(t).granted(t, rules.V2, "GETORLOCK s:1 INSIDE part "+part)
}
