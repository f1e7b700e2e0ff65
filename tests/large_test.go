package tests

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/corral-cache/corral/tests/harness"
)

// Large values pass through buffers that connections share, and are sent from
// where they are stored.
func TestLargeValues(t *testing.T) {
	everywhere(t, cases{
		"a reply that is not yet read stays as it was": replyOutlivesChanges,
		"every way of reading one agrees":              everyReadAgrees,
		"connections do not get each other's bytes":    buffersAreNotMixed,
	})
}

func requireText(s site, want string, got harness.Reply) {
	s.Helper()
	require.True(s, want == got.Text, "a value of %d bytes differs from the %d expected: %.60s", len(got.Text), len(want), got)
}

func replyOutlivesChanges(s site) {
	reader, writer, value := s.dial(), s.dial(), strings.Repeat("a", 8<<20)
	writer.Expect("OK", "SET", "k", value)
	for _, letter := range []string{"b", "c"} {
		reader.Queue("GET", "k")
		reader.Send("SETRANGE", "k", len(value)-1, letter)
		requireText(s, value, reader.Next())
		require.EqualValues(s, len(value), reader.Next().Int())
		value = value[:len(value)-1] + letter
	}
	short := value[:40_000] // its reply is still unsent when the next command runs
	writer.Expect("OK", "SET", "k", short)
	reader.Queue("GET", "k")
	reader.Queue("SETRANGE", "k", 0, "x")
	reader.Queue("GET", "k")
	reader.Send("SETRANGE", "k", 0, "y")
	requireText(s, short, reader.Next())
	reader.Next()
	requireText(s, "x"+short[1:], reader.Next())
}

func everyReadAgrees(s site) {
	conn, value := s.dial(), strings.Repeat("0123456789", 5000)
	conn.Expect("OK", "SET", "k", value)
	requireText(s, value, conn.Do("GETORLOCK", "k").Items[1])
	requireText(s, value, conn.Do("PEEK", "k").Items[1])
	requireText(s, value, conn.Do("EVAL_RO", "return redis.call('GET', KEYS[1])", 1, "k"))

	mget := []any{"MGET"}
	for range 600 {
		mget = append(mget, "k", "missing")
	}
	for i, item := range conn.Do(mget...).Items {
		requireText(s, []string{value, ""}[i%2], item)
	}

	conn.Queue("CLIENT", "REPLY", "SKIP")
	conn.Queue("GET", "k")
	conn.Expect("OK", "MULTI")
	conn.Expect("QUEUED", "GET", "k")
	requireText(s, value, conn.Do("EXEC").Items[0])
	requireText(s, value, conn.Do("GETDEL", "k"))
}

func buffersAreNotMixed(s site) {
	var group errgroup.Group
	for id, conn := range s.dialMany(4) {
		random := rand.New(rand.NewPCG(uint64(id), 0))
		values := make([][]byte, 12)
		for i := range values {
			values[i] = bytes.Repeat(fmt.Appendf(nil, "%d:%02d", id, i), 1+random.IntN(1<<(8+random.IntN(11))))
		}
		group.Go(func() (wrong error) {
			err := conn.Pipeline(2*len(values), func(i int) []any {
				return [][]any{{"SET", id, values[i/2]}, {"GET", id}}[i%2]
			}, func(i int, reply harness.Reply) {
				if i%2 == 1 && reply.Text != string(values[i/2]) {
					wrong = fmt.Errorf("connection %d read %.60s for value %d", id, reply, i/2)
				}
			})
			if err != nil {
				return err
			}
			return wrong
		})
	}
	require.NoError(s, group.Wait())
}

// Together, the answers are over the limit on one reply.
func TestWaitsOnOneConnectionEachGetALargeValue(t *testing.T) {
	t.Parallel()
	const waits, size = 130, 4 << 20
	s := newSite(t, harness.StartNode(t, harness.Options{Memory: true}).Addr)
	token, waiter := s.lock("k"), s.dial()
	for range waits {
		waiter.Queue("GETORLOCK", "k", "WAIT", longWait)
	}
	require.NoError(t, waiter.Flush())
	s.conn.WaitInfo("blocked_clients", 1)
	s.conn.Expect("1", "FILL", "k", token, make([]byte, size), "1h")
	waiter.Send("QUIT")
	received, err := io.Copy(io.Discard, waiter.TCPConn)
	require.NoError(t, err)
	require.EqualValues(t, waits*(size+len("*3\r\n$3\r\nHIT\r\n$4194304\r\n\r\n$-1\r\n"))+len("+OK\r\n"), received)
}
