// Package pushes tests pub/sub and client tracking on real processes, under load
// and under faults. The transcripts cover each command's replies.
package pushes

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func startAlone(t *testing.T, flags ...string) *harness.Node {
	t.Parallel()
	return harness.StartNode(t, harness.Options{Memory: true, Flags: flags})
}

func startCluster(t *testing.T) *harness.Cluster {
	t.Parallel()
	return harness.StartCluster(t, harness.Options{})
}

func subscribe(n *harness.Node, channel string) *harness.Conn {
	conn := n.Dial()
	conn.Expect("[subscribe "+channel+" 1]", "SUBSCRIBE", channel)
	return conn
}

// repeat sends a command over and over, until the test ends.
func repeat(t *testing.T, conn *harness.Conn, command ...any) {
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		for assert.NoError(t, conn.Pipeline(10, func(int) []any { return command }, nil)) {
			select {
			case <-done:
				return
			default:
			}
		}
	})
	t.Cleanup(func() {
		close(done)
		running.Wait()
	})
}

func requireClosed(t *testing.T, conn *harness.Conn) {
	t.Helper()
	reply, err := conn.Receive()
	require.ErrorIs(t, err, io.EOF, "got %s", reply)
}

func TestNoMessageOutsideASubscription(t *testing.T) {
	n := startAlone(t)
	repeat(t, n.Dial(), "PUBLISH", "news", "m")
	conn := n.Dial()
	for range 100 {
		conn.Expect("[subscribe news 1]", "SUBSCRIBE", "news")
		require.Equal(t, "[message news m]", conn.Next().String())
		conn.Queue("UNSUBSCRIBE")
		conn.Send("PING")
		reply := conn.Next()
		for reply.Items[0].Text == "message" {
			reply = conn.Next()
		}
		require.Equal(t, "[unsubscribe news 0]", reply.String())
		require.Equal(t, "PONG", conn.Next().String())
	}
}

func TestPushesNeverSplitAReply(t *testing.T) {
	n := startAlone(t)
	conn, value := n.Dial(), strings.Repeat("v", 100<<10)
	conn.Do("HELLO", 3)
	conn.Expect("OK", "SET", "big", value)
	conn.Expect("[subscribe news 1]", "SUBSCRIBE", "news")
	publisher := n.Dial()
	for range 50 {
		for _, command := range [][]any{{"MULTI"}, {"GET", "big"}, {"PUBLISH", "news", "own"}, {"CLIENT", "GETREDIR"}, {"GET", "big"}} {
			conn.Queue(command...)
		}
		conn.Send("EXEC")
		publisher.Each(20, func(int) []any { return []any{"PUBLISH", "news", "other"} }, nil)
		var replies []string
		for pushes := 0; pushes < 21 || len(replies) < 6; {
			if reply := conn.Next(); reply.Type == '>' {
				pushes++
			} else {
				replies = append(replies, strings.ReplaceAll(reply.String(), value, "big"))
			}
		}
		require.Equal(t, "OK QUEUED QUEUED QUEUED QUEUED [big 1 -1 big]", strings.Join(replies, " "))
	}
}

func TestSlowSubscriberIsDroppedAndOthersGoOn(t *testing.T) {
	n := startAlone(t)
	_, quick, publisher := subscribe(n, "news"), subscribe(n, "news"), n.Dial()
	message, sent := strings.Repeat("m", 1<<20), 0
	for receivers := int64(2); receivers == 2; sent++ {
		require.Less(t, sent, 200, "MiB published to a subscriber that reads nothing")
		receivers = publisher.Do("PUBLISH", "news", message).Int()
		require.Len(t, quick.Next().Items[2].Text, len(message))
	}
	require.Greater(t, sent, 32, "it was dropped below the limit")
	require.Contains(t, n.Log(), "32 MiB of messages unread")

	largest := strings.Repeat("m", 32<<20)
	publisher.Expect("1", "PUBLISH", "news", largest)
	require.Len(t, quick.Next().Items[2].Text, len(largest))
}

func TestSubscriptionLimits(t *testing.T) {
	conn := startAlone(t).Dial()
	many := []any{"PSUBSCRIBE"}
	for i := range 10_001 {
		many = append(many, i)
	}
	require.ErrorContains(t, conn.Do(many...).Err(), "limit of 10000 patterns")
	require.ErrorContains(t, conn.Do("PSUBSCRIBE", "fine", strings.Repeat("p", 1025)).Err(), "limit of 1024")
	require.ErrorContains(t, conn.Do("SUBSCRIBE", strings.Repeat("c", 34<<10)).Err(), "limit of 33792")
	require.ErrorContains(t, conn.Do("PUBLISH", strings.Repeat("c", 34<<10), "m").Err(), "limit of 33792")
	require.ErrorContains(t, conn.Do("PSUBSCRIBE", "fine", "*"+strings.Repeat("p", 257)+"*").Err(), "limit of 256")
	conn.Expect("0", "PUBSUB", "NUMPAT")
}

func TestPatternsThatSearchHaveALimitOfTheirOwn(t *testing.T) {
	conn := startAlone(t).Dial()
	conn.Do("HELLO", 3)
	for i := range 1000 {
		conn.Expect(fmt.Sprintf("[psubscribe *<%d>* %d]", i, i+1), "PSUBSCRIBE", fmt.Sprintf("*<%d>*", i))
	}
	require.ErrorContains(t, conn.Do("PSUBSCRIBE", "*one more*").Err(), "limit of 1000 patterns")
	conn.Expect("[punsubscribe *<7>* 999]", "PUNSUBSCRIBE", "*<7>*")
	conn.Expect("0", "PUBLISH", "a<7>b", "m")
	conn.Expect("[psubscribe *one more* 1000]", "PSUBSCRIBE", "*one more*")
}

func TestEveryNodeHearsEachMessageOnceAndInOrder(t *testing.T) {
	c := startCluster(t)
	leader, followers := c.Leader(), c.Followers()
	subscribers := []*harness.Conn{subscribe(followers[0], "news"), subscribe(followers[1], "news")}
	publisher := followers[0].Dial()
	const messages = 200
	for i := range messages {
		publisher.Send("PUBLISH", "news", i)
		if i == messages/2 {
			leader.Terminate()
		}
		require.Equal(t, "2", publisher.Next().String())
	}
	for _, conn := range subscribers {
		for i := range messages {
			require.Equal(t, fmt.Sprintf("[message news %d]", i), conn.Next().String())
		}
	}
}

func TestARestartedNodeDeliversNoOldMessage(t *testing.T) {
	c := startCluster(t)
	n, publisher := c.Followers()[0], c.Leader().Dial()
	publisher.Expect("OK", "CONFIG", "SET", "notify-keyspace-events", "E$")
	old := func(int) []any { return []any{"PUBLISH", "__keyevent@0__:set", "old"} }
	publisher.Each(1000, old, nil)
	n.Kill()
	publisher.Each(1000, old, nil)
	n.Start()
	var conn *harness.Conn
	harness.Eventually(t, "a subscription", func() error {
		conn = n.Dial()
		return conn.Do("SUBSCRIBE", "__keyevent@0__:set").Err()
	})
	publisher.Expect("OK", "SET", "new", "v")
	require.Equal(t, "[message __keyevent@0__:set new]", conn.Next().String())
	c.WaitConverged()
}

func TestAScriptCannotSeeItsNodesSubscribers(t *testing.T) {
	c := startCluster(t)
	n := c.Followers()[0]
	subscriber, conn := subscribe(n, "news"), n.Dial()
	conn.Expect("0", "EVAL", "return redis.call('INCRBY', 'heard', redis.call('PUBLISH', 'news', 'hello'))", 0)
	require.Equal(t, "[message news hello]", subscriber.Next().String())
	c.WaitConverged()
}
