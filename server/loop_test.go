package server

import (
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/redcon"

	"github.com/corral-cache/corral/server/access"
)

// newLoop returns a function that takes one batch through a connection's loop, with
// no socket, and returns the replies.
func newLoop(t testing.TB, config Config) func(batch []byte) []byte {
	srv := newServer(t, config)
	srv.node.Monitor.Slow.SlowerThan.Store(-1) // it would ask for the address
	c := newConn(srv, srv.data, new(net.TCPConn), 1)
	return func(batch []byte) []byte {
		c.Out.Truncate(0)
		for len(batch) > 0 {
			n := copy(c.In.Space(false, true), batch)
			c.In.Extend(n)
			batch = batch[n:]
		}
		c.Parse()
		c.answer()
		return c.Out.Buf
	}
}

const (
	loopKeys  = 100_000
	loopDepth = 64
)

// batchOf makes a pipeline of one command, in which %k is a key and %v a value.
func batchOf(command string, key func() int) (batch []byte) {
	for range loopDepth {
		words := strings.Fields(strings.NewReplacer("%k", fmt.Sprintf("product:%012d", key()), "%v", strings.Repeat("v", 100)).Replace(command))
		batch = redcon.AppendArray(batch, len(words))
		for _, word := range words {
			batch = redcon.AppendBulkString(batch, word)
		}
	}
	return batch
}

// The count is a mean, rounded down: the monitor copies a bounded sample of keys.
func TestABatchOfHitsOrWritesAllocatesNothing(t *testing.T) {
	users, err := access.Parse("user default on nopass ~other:* ~product:* +@all -@dangerous", nil)
	require.NoError(t, err)
	limited := access.NewGate(slog.Default())
	limited.Set(users)
	for _, config := range []Config{{}, {Gate: limited}} {
		run := newLoop(t, config)
		for _, command := range []string{"SET %k %v EX 3600", "GET %k", "GETORLOCK %k LOCK 5s ID call"} {
			batch := batchOf(command, func() int { return 1 })
			require.NotRegexp(t, "-ERR|-NOPERM", string(run(batch)))
			require.Zero(t, testing.AllocsPerRun(2000, func() { run(batch) }), command)
		}
	}
}

// BenchmarkLoop is for profiles. Figures come from tests/bench, which has sockets.
func BenchmarkLoop(b *testing.B) {
	run, next := newLoop(b, Config{}), 0
	for next < loopKeys {
		run(batchOf("SET %k %v EX 3600", func() int { next++; return next }))
	}
	for _, command := range []string{"GET %k", "GETORLOCK %k", "SET %k %v EX 3600"} {
		batches := make([][]byte, 1024)
		for i := range batches {
			batches[i] = batchOf(command, func() int { return 1 + rand.IntN(loopKeys) })
		}
		b.Run(strings.Fields(command)[0], func(b *testing.B) {
			for i := 0; i < b.N; i += loopDepth {
				run(batches[i/loopDepth%len(batches)])
			}
		})
	}
}
