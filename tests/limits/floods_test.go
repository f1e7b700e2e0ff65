//go:build !race

package limits

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// A bystander is a client that must be served throughout, and keeps the peak of
// the node's memory.
type bystander struct {
	*harness.Conn
	t    *testing.T
	node *harness.Node
	peak int64
}

func standBy(t *testing.T, node *harness.Node) *bystander {
	return &bystander{Conn: node.Dial(), t: t, node: node}
}

func (b *bystander) look() {
	b.Expect("OK", "SET", "bystander", "served")
	b.Expect("served", "GET", "bystander")
	b.peak = max(b.peak, b.node.RSS())
}

// outlast waits until no other client is left.
func (b *bystander) outlast() {
	harness.Eventually(b.t, "the others to be dropped", func() error {
		if b.look(); b.Count("connected_clients") > 1 {
			return fmt.Errorf("they are connected")
		}
		return nil
	})
}

func (b *bystander) requirePeak(most int64) {
	require.Less(b.t, b.peak, most, "resident memory")
}

// Each sends a quarter of a large value, and stops. One more only pauses, for longer
// than the limit in all.
func TestStalledSendersAreDropped(t *testing.T) {
	node := start(t)
	b, senders := standBy(t, node), harness.DialMany(t, 8, node.Addr)
	beginning := harness.AppendCommand(nil, "SET", "k", text(32<<20))[:8<<20+1]
	for _, conn := range senders {
		_, err := conn.Write(beginning)
		require.NoError(t, err)
		b.look()
	}
	slow, whole := node.Dial(), harness.AppendCommand(nil, "SET", "slow", text(1<<20))
	for i, third := range slices.Collect(slices.Chunk(whole, len(whole)/3+1)) {
		if i > 0 {
			time.Sleep(5500 * time.Millisecond)
		}
		_, err := slow.Write(third)
		require.NoError(t, err)
	}
	require.Equal(t, "OK", slow.Next().String())
	require.NoError(t, slow.Close())
	for _, conn := range senders {
		require.Equal(t, "ERR Protocol error: a large command stopped arriving for 10 s", conn.Next().Text)
	}
	b.outlast()
	b.Expect("0", "EXISTS", "k")
	b.requirePeak(400 << 20)
}

func TestCommandsThatAreQueuedShareOneLimit(t *testing.T) {
	node := start(t)
	b, value := standBy(t, node), text(60<<10)
	var refusal error
	queued := 0
	for refusal == nil {
		conn := node.Dial()
		conn.Expect("OK", "MULTI")
		refusal = conn.Pipeline(1000, func(int) []any { return []any{"SET", "k", value} }, func(int, harness.Reply) { queued += len(value) })
		require.Less(t, queued, 1<<30)
		b.look()
	}
	require.ErrorContains(t, refusal, "limit of 1 GiB")
	require.Greater(t, queued, 1000<<20)
	b.requirePeak(5 << 29)
}

// Together they ask for 3 GiB. A string that is changed in place is copied for each reply.
func TestManyClientsThatNeverReadCopiesOfALargeValue(t *testing.T) {
	node := start(t, "--maxmemory", "256MiB") // garbage is in proportion to it
	b := standBy(t, node)
	b.Do("SETRANGE", "k", 32<<20-1, "x")
	deaf := harness.DialMany(t, 96, node.Addr)
	for _, conn := range deaf {
		conn.Send("GET", "k")
		b.look()
	}
	// Those whose replies are within the limit for all clients may stay.
	harness.Eventually(t, "most to be dropped", func() error {
		if b.look(); b.Count("connected_clients") > 1+512/24 {
			return fmt.Errorf("they are connected")
		}
		return nil
	})
	b.requirePeak(5 << 29)
	for _, conn := range deaf {
		conn.Close()
	}
	b.outlast()
	require.Len(t, b.Do("GET", "k").Text, 32<<20)
}

// As copies, these replies would be over all limits. Each client's INCR runs only once its
// reply has been taken on.
func TestSlowReadersShareOneLargeValue(t *testing.T) {
	const clients = 100
	value := text(24 << 20)
	for name, ask := range map[string]func(b *bystander, crowd []*harness.Conn){
		"GET": func(b *bystander, crowd []*harness.Conn) {
			b.Expect("OK", "SET", "k", value)
			for _, conn := range crowd {
				conn.Send("GET", "k")
			}
		},
		"waiters": func(b *bystander, crowd []*harness.Conn) {
			token := b.Do("GETORLOCK", "k", "LOCK", "1h").Items[2].Text
			for _, conn := range crowd {
				conn.Send("GETORLOCK", "k", "WAIT", 60)
			}
			b.WaitInfo("blocked_clients", clients)
			b.Expect("1", "FILL", "k", token, value, "1h")
		},
		"subscribers": func(b *bystander, crowd []*harness.Conn) {
			for _, conn := range crowd {
				conn.Do("HELLO", 3)
				conn.Do("SUBSCRIBE", "news")
			}
			b.Do("PUBLISH", "news", value)
		},
	} {
		t.Run(name, func(t *testing.T) {
			node := start(t)
			b, crowd := standBy(t, node), harness.DialMany(t, clients, node.Addr)
			ask(b, crowd)
			for _, conn := range crowd {
				conn.Send("INCR", "served")
			}
			harness.Eventually(t, "all to be served", func() error {
				if served := b.Do("GET", "served").Text; served != fmt.Sprint(clients) {
					return fmt.Errorf("%s are", served)
				}
				return nil
			})
			b.look()
			b.requirePeak(400 << 20)
			b.Expect("OK", "FLUSHALL")
			for _, conn := range crowd[clients-2:] {
				reply := conn.Next()
				require.True(t, slices.ContainsFunc(append(reply.Items, reply), func(r harness.Reply) bool { return r.Text == value }))
				require.Positive(t, conn.Next().Int())
			}
		})
	}
}

func TestFloodsOfConnectionsAndWaiters(t *testing.T) {
	const clients, waiters = 400, 200
	node := start(t, "--max-clients", fmt.Sprint(clients), "--max-waiters", fmt.Sprint(waiters))
	b := standBy(t, node)
	b.outlast()
	token := b.Do("GETORLOCK", "k", "LOCK", "1h").Items[2].Text
	admitted := harness.DialMany(t, clients-1, node.Addr)
	for _, conn := range admitted {
		conn.Send("GETORLOCK", "k", "WAIT", 60)
	}
	for range 2000 {
		conn := node.Dial()
		refusal, err := io.ReadAll(conn.TCPConn)
		require.NoError(t, err)
		require.Equal(t, "-ERR max number of clients reached\r\n", string(refusal))
		conn.Close()
	}
	b.WaitInfo("errorstat_OVERLOADED", fmt.Sprint("count=", clients-1-waiters))
	b.look()
	b.Expect("1", "FILL", "k", token, "v", "1h")
	hits := 0
	for _, conn := range admitted {
		if conn.Next().String() == "[HIT v nil]" {
			hits++
		}
	}
	require.Equal(t, waiters, hits)
	b.requirePeak(128 << 20)
}

func TestAFloodOfRunawayScripts(t *testing.T) {
	node := start(t)
	b, callers := standBy(t, node), harness.DialMany(t, 32, node.Addr)
	// Source that does not compile is charged for its length. This spends nearly all the steps, in no time.
	const spend = "local junk = ')' .. (' '):rep(1e5) for i = 1, 198 do loadstring(junk) end "
	for i, conn := range callers {
		conn.Send("EVAL", spend+[]string{
			"while true do end",
			"local t = {} while true do t[#t + 1] = ('x'):rep(1e6) end",
			"local s = 'x' while true do s = s .. s end",
			"redis.call('INCR', 'n') local t = {} while true do t = {t} end",
		}[i%4], 0)
	}
	for _, conn := range callers {
		b.look()
		require.ErrorContains(t, conn.Next().Err(), "over the limit")
	}
	b.requirePeak(1 << 30)
}

func publishAll(conn *harness.Conn, messages int, channel func(i int) string) harness.Reply {
	conn.Expect("OK", "MULTI")
	conn.Each(messages, func(i int) []any { return []any{"PUBLISH", channel(i), "m"} }, nil)
	return conn.Do("EXEC")
}

func subscribeAll(conn *harness.Conn, patterns int, format string) {
	conn.Each(patterns, func(i int) []any { return []any{"PSUBSCRIBE", fmt.Sprintf(format, i)} }, nil)
}

// Each against each would be six times the limit.
func TestAMessageMeetsOnlyThePatternsThatStartAsItDoes(t *testing.T) {
	const n = 10_000
	node := start(t)
	subscriber := node.Dial()
	subscribeAll(subscriber, n, "room:%d:*")
	counts := publishAll(node.Dial(), n, func(i int) string { return fmt.Sprint("room:", i, ":joined") })
	for i, count := range counts.Items {
		require.EqualValues(t, 1, count.Int())
		require.Equal(t, fmt.Sprintf("[pmessage room:%d:* room:%[1]d:joined m]", i), subscriber.Next().String())
	}
}

// A message here counts 2 × 512 × 8,192, a quarter of the limit: the publisher's
// node matches it once to count the receivers, and once to deliver it.
func TestTheEffortOfDelivery(t *testing.T) {
	node, channel := start(t), text(32<<10-4)
	publisher, costly, plain := node.Dial(), node.Dial(), node.Dial()
	subscribeAll(costly, 512, "*%d*")
	plain.Do("SUBSCRIBE", channel)
	publishAll(publisher, 4, func(int) string { return channel })
	for range 4 {
		require.Equal(t, "message", plain.Next().Items[0].Text)
	}
	require.Len(t, publishAll(publisher, 5, func(int) string { return channel }).Items, 5)
	standBy(t, node).WaitInfo("connected_clients", 2)
	require.Equal(t, 1, strings.Count(node.Log(), "closing the subscribers"))

	again := node.Dial()
	again.Do("SUBSCRIBE", "news")
	publisher.Expect("1", "PUBLISH", "news", "m")
	require.Equal(t, "[message news m]", again.Next().String())
}
