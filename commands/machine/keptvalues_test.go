package machine

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/rules"
)

func TestWhatRules1KeptExpiresAtItsOwnTTL(t *testing.T) {
	r := newRig(t, Options{})
	r.under(t, rules.V1, "GUARD.SET p: AUTO; GUARD.SET f: AUTO STALE FOREVER; SETEX p:gone 1 v; SETEX f:gone 1 v; SETEX p:live 9 v;"+
		"SETEX p:prolonged 1 v; EXPIRE p:prolonged 3600; SETEX p:kept 1 v; PERSIST p:kept")
	r.now = r.now.Add(2 * time.Second)
	require.Equal(t, ":2\r\n", r.under(t, rules.V1, "EXISTS p:gone f:gone"))
	for command, want := range map[string]string{
		"EXISTS p:gone f:gone": ":0\r\n",
		"TTL p:live":           ":7\r\n",
		"TTL p:prolonged":      ":3598\r\n",
		"GET p:prolonged":      "$1\r\nv\r\n",
		"TTL p:kept":           ":-1\r\n",
	} {
		require.Equal(t, want, r.under(t, rules.V2, command), command)
	}
}
