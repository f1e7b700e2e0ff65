//go:build external

package upgrade

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func TestAnOldNodeHearsMessagesAndIsNotCounted(t *testing.T) {
	t.Parallel()
	c := startOldCluster(t)
	for _, n := range c.Nodes[:2] {
		n.SwitchTo(harness.Binary(t))
	}
	var subscribers []*harness.Conn
	for _, n := range c.Nodes {
		conn := n.Dial()
		conn.Expect("[subscribe news 1]", "SUBSCRIBE", "news")
		subscribers = append(subscribers, conn)
	}
	publisher := c.Nodes[0].Dial()
	harness.Eventually(t, "both new nodes to be counted", func() error {
		if got := publisher.Do("PUBSUB", "NUMSUB", "news").String(); got != "[news 2]" {
			return fmt.Errorf("NUMSUB returns %s", got)
		}
		return nil
	})
	publisher.Expect("2", "PUBLISH", "news", "m")
	for _, conn := range subscribers {
		require.Equal(t, "[message news m]", conn.Next().String())
	}
	require.NotContains(t, c.Nodes[2].Log(), "Subscriptions")
}
