package machine

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

func TestClaimsAndTheirLineSurviveASnapshot(t *testing.T) {
	r := newRig(t, Options{})
	r.under(t, rules.V2, "GUARD.SET p: AUTO MAXLOADS 1; GET p:loading; GET p:next; GET p:last")
	restored := r.restored(t)

	read := func(key string) (commands.Next, cachestore.Cause) {
		session := restored.NewSession(nil)
		_, next := session.Read([]commands.Request{restored.request("GET", key)}, r.now, commands.View{})
		return next, session.Wait().Held
	}
	_, cause := read("p:loading")
	require.Equal(t, cachestore.Locked, cause)
	restored.under(t, rules.V2, "SET p:loading v")
	_, cause = read("p:last")
	require.Equal(t, cachestore.Throttled, cause)
	next, _ := read("p:next")
	require.Equal(t, commands.NeedsClaim, next)
}
