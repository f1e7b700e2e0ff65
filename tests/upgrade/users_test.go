//go:build external

package upgrade

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// A member on 0.1.0 would run a script with every right, or stop at an entry that holds rights.
func TestALimitedUsersScriptsWaitForRules2(t *testing.T) {
	t.Parallel()
	c := startOldCluster(t)
	upgraded := c.Nodes[0]
	upgraded.Args = append(upgraded.Args, "--aclfile", harness.WriteFile(t, "user default on nopass ~* &* +@all\nuser app on >p ~own:* +@all\n"))
	upgraded.SwitchTo(harness.Binary(t))
	app := upgraded.Dial()
	app.Expect("OK", "AUTH", "app", "p")
	const script = "redis.pcall('set', 'other:k', 1) return redis.call('incr', 'own:n')"
	app.Expect("1", "INCR", "own:n")
	require.ErrorContains(t, app.Do("SET", "other:k", 1).Err(), "NOPERM")
	require.ErrorContains(t, app.Do("EVAL", script, 0).Err(), "EVAL by a user with limited rights needs rules 2")
	app.Expect("OK", "MULTI")
	require.ErrorContains(t, app.Do("KEYS", "*").Err(), "needs rules 2")
	app.Expect("OK", "DISCARD")

	for _, n := range c.Nodes[1:] {
		n.SwitchTo(harness.Binary(t))
	}
	upgraded.WaitInfo("rules", 2)
	app.Expect("2", "EVAL", script, 0)
	c.WaitConverged()
	upgraded.Dial().Expect("0", "EXISTS", "other:k")
}
