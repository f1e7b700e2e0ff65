package pushes

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// Large audiences get their messages at the end of a commit, and small ones at once.
func TestACrowdOfSubscribersKeepsTheOrderAcrossChannels(t *testing.T) {
	const crowd, messages = 40, 300
	node, rng := harness.StartNode(t, harness.Options{Memory: true}), rand.New(rand.NewPCG(1, 2))
	everyNth := map[string]int{"all": 1, "half": 2, "few": 10}
	subscribers := node.DialMany(t, crowd)
	for i, conn := range subscribers {
		for channel, n := range everyNth {
			if i%n == 0 {
				conn.Do("SUBSCRIBE", channel)
			}
		}
	}
	sent := make([]string, messages)
	for i := range sent {
		sent[i] = []string{"few", "half", "all"}[rng.IntN(3)]
	}
	node.Dial().Each(messages, func(i int) []any { return []any{"PUBLISH", sent[i], i} }, nil)
	for i, conn := range subscribers {
		for number, channel := range sent {
			if i%everyNth[channel] == 0 {
				require.Equal(t, fmt.Sprintf("[message %s %d]", channel, number), conn.Next().String())
			}
		}
		conn.Expect("[pong ]", "PING")
	}
}

func TestACrowdGetsATransactionsLargeMessagesInOrder(t *testing.T) {
	const messages = 10
	node, padding := harness.StartNode(t, harness.Options{Memory: true}), strings.Repeat("x", 512<<10)
	writer, subscribers := node.Dial(), node.DialMany(t, 16)
	for _, conn := range subscribers {
		conn.Do("SUBSCRIBE", "all")
	}
	writer.Expect("OK", "MULTI")
	for i := range messages {
		writer.Expect("QUEUED", "PUBLISH", "all", fmt.Sprint(i, padding))
	}
	require.Len(t, writer.Do("EXEC").Items, messages)
	for _, conn := range subscribers {
		for i := range messages {
			require.Equal(t, fmt.Sprint(i), strings.TrimSuffix(conn.Next().Items[2].Text, padding))
		}
		conn.Expect("[pong ]", "PING")
	}
}

func TestACrowdHearsOnlyOfTheKeysThatEachMayRead(t *testing.T) {
	const channel = "__keyevent@0__:set"
	users := harness.WriteFile(t, "user default on nopass ~* &* +@all\nuser limited on >password ~open &* +@all\n")
	node := harness.StartNode(t, harness.Options{Memory: true, Flags: []string{"--aclfile", users}})
	writer, subscribers := node.Dial(), node.DialMany(t, 40)
	writer.Expect("OK", "CONFIG", "SET", "notify-keyspace-events", "E$")
	for i, conn := range subscribers {
		if i%2 == 0 {
			conn.Expect("OK", "AUTH", "limited", "password")
		}
		conn.Do("SUBSCRIBE", channel)
	}
	writer.Expect("OK", "MSET", "", "v", "secret", "v", "open", "v")
	for i, conn := range subscribers {
		for _, key := range [][]string{{"open"}, {"", "secret", "open"}}[i%2] {
			require.Equal(t, key, conn.Next().Items[2].Text)
		}
	}
}
