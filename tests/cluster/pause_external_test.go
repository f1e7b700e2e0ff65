//go:build external

// These tests do not run beside the others, which they would starve.

package cluster

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/tests/harness"
)

// requireOnlyAPause runs slow while a reader, a writer and a subscriber use each
// node. None of them may notice anything but a wait.
func requireOnlyAPause(t *testing.T, nodes []*harness.Node, slow func()) {
	t.Helper()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var bystanders errgroup.Group
	var subscribers []*harness.Conn
	for _, n := range nodes {
		subscriber := n.Dial()
		subscriber.Expect("[subscribe news 1]", "SUBSCRIBE", "news")
		subscribers = append(subscribers, subscriber)
		for _, command := range []string{"GET", "INCR"} {
			conn := n.Dial()
			conn.Timeout = 5 * harness.Patience
			bystanders.Go(func() error {
				for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
					if _, err := conn.Call(command, "bystander"); err != nil {
						return fmt.Errorf("%s on %s: %w", command, n.Addr, err)
					}
				}
				return nil
			})
		}
	}
	slow()
	for _, n := range nodes {
		sendAtOnce(t, n, 1, "SET", "after", "the pause")
	}
	stop()
	require.NoError(t, bystanders.Wait())
	require.NoError(t, nodes[0].Dial().Do("PUBLISH", "news", "still here").Err())
	for i, n := range nodes {
		require.Equal(t, "[message news still here]", subscribers[i].Next().String())
		require.NotContains(t, n.Log(), "without quorum")
	}
}

// sendAtOnce has many clients send one command each, and requires that all succeed.
func sendAtOnce(t *testing.T, n *harness.Node, clients int, command ...any) {
	t.Helper()
	conns := n.DialMany(t, clients)
	for _, conn := range conns {
		conn.Timeout = 5 * harness.Patience
		conn.Send(command...)
	}
	for _, conn := range conns {
		require.NoError(t, conn.Next().Err())
	}
}

func fillSortedSet(conn *harness.Conn, key string, members int) {
	const step = 1000
	conn.Each(members/step, func(i int) []any {
		command := []any{"ZADD", key}
		for member := i * step; member < (i+1)*step; member++ {
			command = append(command, member, member)
		}
		return command
	}, nil)
}

const timedRuns = 5

// timeOf returns the shortest of a few runs of a command, which a busy machine
// distorts the least. Tests use it to size a load, and never judge it.
func timeOf(t *testing.T, conn *harness.Conn, command ...any) time.Duration {
	t.Helper()
	shortest := harness.Patience
	for range timedRuns {
		began := time.Now()
		require.NoError(t, conn.Do(command...).Err())
		shortest = min(shortest, time.Since(began))
	}
	return shortest
}

var slowUnion = []any{"ZUNIONSTORE", "union", 2, "z", "z"}

// unionsFor prepares slowUnion, and returns how many of them take that long.
func unionsFor(t *testing.T, n *harness.Node, total time.Duration) int {
	t.Helper()
	conn := n.Dial()
	fillSortedSet(conn, "z", 50_000)
	return 1 + int(total/timeOf(t, conn, slowUnion...))
}

func TestManySlowWritesAreAPause(t *testing.T) {
	c := harness.StartCluster(t, harness.Options{})
	leader := c.Leader()
	clients := unionsFor(t, leader, 4*commands.HoldTime)
	requireOnlyAPause(t, c.Nodes, func() { sendAtOnce(t, leader, clients, slowUnion...) })
}

func TestOneHugeRemovalIsAPause(t *testing.T) {
	c := harness.StartCluster(t, harness.Options{Flags: []string{"--maxmemory", "2GiB"}})
	conn := c.Leader().Dial()
	fillSortedSet(conn, "z", 4_001_000)
	requireOnlyAPause(t, c.Nodes, func() { conn.Expect("4000000", "ZREMRANGEBYSCORE", "z", 1, 4_000_000) })
}

func TestManySlowReadsCauseNoElection(t *testing.T) {
	c := harness.StartCluster(t, harness.Options{Env: []string{"GOMAXPROCS=2"}})
	conn := c.Leader().Dial()
	conn.Each(1000, func(i int) []any {
		command := []any{"MSET"}
		for j := range 1000 {
			command = append(command, fmt.Sprint("key:", i, ":", j), "v")
		}
		return command
	}, nil)
	c.WithoutElection(func(func() bool) {
		requireOnlyAPause(t, c.Nodes, func() {
			sendAtOnce(t, c.Leader(), 60, "KEYS", "*:7:*")
			sendAtOnce(t, c.Followers()[0], 60, "KEYS", "*:7:*")
		})
	})
}

// A write gives up after 30 s in which nothing is done.
func TestAPauseMayOutlastEveryDeadline(t *testing.T) {
	nodes := harness.StartCluster(t, harness.Options{}).Nodes
	clients := unionsFor(t, nodes[0], 35*time.Second)
	requireOnlyAPause(t, nodes, func() { sendAtOnce(t, nodes[0], clients, slowUnion...) })
}
