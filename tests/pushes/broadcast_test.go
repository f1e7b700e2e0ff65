package pushes

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheWritesOfOneCommitShareABroadcast(t *testing.T) {
	const writes = 500
	cluster := startCluster(t)
	listener := cluster.Followers()[0].Dial()
	listener.Do("HELLO", 3)
	listener.Expect("OK", "CLIENT", "TRACKING", "ON", "BCAST", "PREFIX", "k")
	var written, told []string
	cluster.Leader().Dial().Each(writes, func(i int) []any {
		written = append(written, fmt.Sprint("k", i))
		return []any{"SET", written[i], "v"}
	}, nil)

	listener.Send("DBSIZE")
	pushes := 0
	for push := listener.Next(); push.Type == '>'; push = listener.Next() {
		pushes++
		for _, key := range push.Items[1].Items {
			told = append(told, key.Text)
		}
	}
	require.ElementsMatch(t, written, told)
	require.Less(t, pushes, writes/10)
}

func TestACrowdThatSendsNothingGetsEveryBroadcast(t *testing.T) {
	node := startAlone(t)
	writer, listeners := node.Dial(), node.DialMany(t, 40)
	for _, conn := range listeners {
		conn.Do("HELLO", 3)
		conn.Expect("OK", "CLIENT", "TRACKING", "ON", "BCAST")
	}
	for round := range 10 {
		require.NoError(t, listeners[round].Close())
		writer.Expect("OK", "SET", "a", round)
		writer.Expect("OK", "SET", "b", round)
		for _, conn := range listeners[round+1:] {
			require.Equal(t, "[invalidate [a]]", conn.Next().String())
			require.Equal(t, "[invalidate [b]]", conn.Next().String())
		}
	}
}
