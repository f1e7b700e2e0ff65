package cluster

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAHoldEndsWhenQuorumIsLost(t *testing.T) {
	c := start(t)
	n := c.Followers()[0]
	loader, held := n.Dial(), n.Dial()
	loader.Expect("OK", "GUARD.SET", "p:", "AUTO", "HOLD", "60s")
	loader.Expect("nil", "GET", "p:1")
	held.Send("GET", "p:1")
	loader.WaitInfo("blocked_clients", 1)
	isolate(c, n)
	require.Equal(t, "nil", held.Next().String())
}
