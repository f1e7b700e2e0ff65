package pushes

import (
	"fmt"
	"strings"
	"testing"

	"github.com/corral-cache/corral/tests/harness"
)

func waitReply(t *testing.T, conn *harness.Conn, want string, command ...any) {
	t.Helper()
	harness.Eventually(t, want, func() error {
		if got := conn.Do(command...).String(); got != want {
			return fmt.Errorf("%v returns %s", command, got)
		}
		return nil
	})
}

// waitInTouch waits until each node counts a subscriber on every node.
func waitInTouch(t *testing.T, c *harness.Cluster) {
	for _, n := range c.Nodes {
		subscribe(n, "all")
	}
	for _, n := range c.Nodes {
		waitReply(t, n.Dial(), "[all 3]", "PUBSUB", "NUMSUB", "all")
	}
}

func TestAnAcknowledgedSubscriptionCountsOnEveryNode(t *testing.T) {
	c := startCluster(t)
	waitInTouch(t, c)
	for i, n := range c.Nodes {
		subscriber, other := n.Dial(), c.Nodes[(i+1)%3].Dial()
		for range 20 {
			subscriber.Do("SUBSCRIBE", "news")
			other.Expect("[news 1 none 0]", "PUBSUB", "NUMSUB", "news", "none")
			subscriber.Do("UNSUBSCRIBE")
			other.Expect("[news 0]", "PUBSUB", "NUMSUB", "news")
		}
	}
	for _, n := range c.Nodes {
		subscribe(n, "news")
		n.Dial().Do("PSUBSCRIBE", "ne*")
		n.Dial().Do("SSUBSCRIBE", "news")
	}
	c.Nodes[0].Dial().Do("PSUBSCRIBE", "other*")
	for _, n := range c.Nodes {
		conn := n.Dial()
		conn.Expect("6", "PUBLISH", "news", "m")
		conn.Expect("1", "PUBLISH", "others", "m")
		conn.Expect("3", "SPUBLISH", "news", "m")
		conn.Expect("[all news]", "PUBSUB", "CHANNELS")
		conn.Expect("[news]", "PUBSUB", "SHARDCHANNELS", "n*")
		conn.Expect("[news 3]", "PUBSUB", "SHARDNUMSUB", "news")
		conn.Expect("2", "PUBSUB", "NUMPAT")
		conn.Expect("0", "EVAL", "return redis.call('PUBLISH', 'news', 'm')", 0)
	}
}

func TestASilentNodeDropsOutOfTheCounts(t *testing.T) {
	c := startCluster(t)
	waitInTouch(t, c)
	conn, silent := c.Leader().Dial(), c.Followers()[0]
	silent.Freeze()
	subscribe(c.Leader(), "meanwhile")
	waitReply(t, conn, "2", "PUBLISH", "all", "m")
	conn.Expect("[all 2]", "PUBSUB", "NUMSUB", "all")
	silent.Thaw()
	waitReply(t, silent.Dial(), "[meanwhile 1]", "PUBSUB", "NUMSUB", "meanwhile")
	subscribe(silent, "back")
	waitReply(t, conn, "1", "PUBLISH", "back", "m")
}

func TestARestartedNodeCountsManyChannels(t *testing.T) {
	const channels = 30_000
	c := startCluster(t)
	name := func(i int) string { return fmt.Sprint(strings.Repeat("c", 40), i) }
	subscriber, restarted := c.Leader().Dial(), c.Followers()[0]
	subscriber.Each(channels, func(i int) []any { return []any{"SUBSCRIBE", name(i)} }, nil)
	restarted.Restart()
	conn := restarted.Dial()
	waitReply(t, conn, "["+name(7)+" 1]", "PUBSUB", "NUMSUB", name(7))
	harness.Eventually(t, "all the channels", func() error {
		if got := len(conn.Do("PUBSUB", "CHANNELS").Items); got != channels {
			return fmt.Errorf("the node knows of %d", got)
		}
		return nil
	})
	subscriber.Close()
	waitReply(t, conn, "[]", "PUBSUB", "CHANNELS")
}
