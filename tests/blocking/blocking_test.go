// Package blocking tests the pops that wait, on real processes.
package blocking

import (
	"fmt"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// A stage has a node on which consumers wait, and one to which producers push.
type stage struct {
	t                    *testing.T
	consumers, producers *harness.Node
	key                  string
}

// park sends a command, and returns once it is the nth to wait.
func (s stage) park(nth int, args ...any) *harness.Conn {
	conn := harness.Dial(s.t, s.consumers.Addr)
	conn.Send(args...)
	s.consumers.WaitInfo("blocked_clients", nth)
	return conn
}

func (s stage) producer() *harness.Conn { return harness.Dial(s.t, s.producers.Addr) }

func TestBlockingPops(t *testing.T) {
	for place, start := range map[string]func(*testing.T) (consumers, producers *harness.Node){
		"in memory": func(t *testing.T) (_, _ *harness.Node) {
			node := harness.StartNode(t, harness.Options{Memory: true})
			return node, node
		},
		"through a follower": func(t *testing.T) (_, _ *harness.Node) {
			followers := harness.StartCluster(t, harness.Options{}).Followers()
			return followers[0], followers[1]
		},
	} {
		t.Run(place, func(t *testing.T) {
			consumers, producers := start(t)
			for name, play := range map[string]func(stage){
				"first come, first served":       fairness,
				"a timeout":                      timeout,
				"a waiter that leaves":           disconnect,
				"a pipeline waits behind a pop":  pipeline,
				"a value of another type":        otherType,
				"each element is taken once":     contention,
				"a crowd shares commits":         crowd,
				"a later pop comes later":        laterPop,
				"so does a later script":         laterScript,
				"an unused promise is passed on": unusedPromise,
			} {
				t.Run(name, func(t *testing.T) {
					consumers.WaitInfo("blocked_clients", 0)
					play(stage{t, consumers, producers, name})
				})
			}
		})
	}
}

func fairness(s stage) {
	var waiters []*harness.Conn
	for i := range 6 {
		waiters = append(waiters, s.park(i+1, "BLPOP", "unused", s.key, 0))
	}
	producer := s.producer()
	for _, batch := range [][]any{{0}, {1, 2, 3}, {4, 5, "spare"}} {
		producer.Do(append([]any{"RPUSH", s.key}, batch...)...)
	}
	for i, waiter := range waiters {
		require.Equal(s.t, fmt.Sprintf("[%s %d]", s.key, i), waiter.Next().String())
	}
	producer.Expect("[spare]", "LRANGE", s.key, 0, -1)
}

func crowd(s stage) {
	const size = 100
	push := []any{"RPUSH", s.key}
	var waiters []*harness.Conn
	for i := range size {
		waiters = append(waiters, s.park(i+1, "BLPOP", s.key, 0))
		push = append(push, i)
	}
	before := s.consumers.Count("raft_applied")
	s.producer().Do(push...)
	for i, waiter := range waiters {
		require.Equal(s.t, fmt.Sprintf("[%s %d]", s.key, i), waiter.Next().String())
	}
	require.Less(s.t, s.consumers.Count("raft_applied")-before, int64(size))
}

func laterPop(s stage) {
	rival, producer := harness.Dial(s.t, s.consumers.Addr), s.producer()
	for range 10 {
		waiter := s.park(1, "BLPOP", s.key, 0)
		rival.Queue("RPUSH", s.key, "a")
		rival.Send("LPOP", s.key)
		require.Equal(s.t, "1", rival.Next().String())
		require.Equal(s.t, "nil", rival.Next().String())
		require.Equal(s.t, "a", waiter.Next().Items[1].Text)

		waiter = s.park(1, "BZPOPMIN", s.key, 0)
		rival.Expect("OK", "MULTI")
		rival.Expect("QUEUED", "ZPOPMIN", s.key)
		producer.Expect("2", "ZADD", s.key, 1, "first", 2, "second")
		rival.Expect("[[second 2]]", "EXEC")
		require.Equal(s.t, "first", waiter.Next().Items[1].Text)
	}
}

func laterScript(s stage) {
	const script = "return redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))"
	rival := harness.Dial(s.t, s.consumers.Addr)
	for _, c := range []struct {
		wait      string
		push, pop []any
	}{
		{"BLPOP", []any{"RPUSH", s.key, "a"}, []any{"EVAL", script, 1, s.key, "LPOP"}},
		{"BZPOPMIN", []any{"ZADD", s.key, 1, "a"}, []any{"EVAL", script, 1, s.key, "ZPOPMIN"}},
		{"BLPOP", []any{"EVAL", script, 1, s.key, "RPUSH", "a"}, []any{"LPOP", s.key}},
	} {
		waiter := s.park(1, c.wait, s.key, 0)
		require.Error(s.t, rival.Do("EVAL", "return redis.call('DEL', 'k')", 9, s.key).Err())
		rival.Queue(c.push...)
		rival.Send(c.pop...)
		require.Equal(s.t, "1", rival.Next().String())
		require.Contains(s.t, []string{"nil", "[]"}, rival.Next().String())
		require.Equal(s.t, "a", waiter.Next().Items[1].Text)
	}
}

// The first waiter is promised the element of the key that changed first, but prefers the other.
func unusedPromise(s stage) {
	preferred := s.key + ":preferred"
	first, second := s.park(1, "BLPOP", preferred, s.key, s.key, 0), s.park(2, "BLPOP", s.key, 0)
	producer := s.producer()
	producer.Expect("OK", "MULTI")
	producer.Expect("QUEUED", "RPUSH", s.key, "a")
	producer.Expect("QUEUED", "RPUSH", preferred, "b")
	producer.Expect("[1 1]", "EXEC")
	require.Equal(s.t, "b", first.Next().Items[1].Text)
	require.Equal(s.t, "a", second.Next().Items[1].Text)

	failing, next := s.park(1, "BLMOVE", s.key, preferred, "LEFT", "LEFT", 0), s.park(2, "BLPOP", s.key, 0)
	producer.Expect("OK", "SET", preferred, "no list")
	producer.Expect("1", "RPUSH", s.key, "c")
	require.ErrorContains(s.t, failing.Next().Err(), "WRONGTYPE")
	require.Equal(s.t, "c", next.Next().Items[1].Text)
}

func timeout(s stage) {
	conn := harness.Dial(s.t, s.consumers.Addr)
	for _, args := range [][]any{
		{"BRPOP", s.key, 0.02}, {"BLMOVE", s.key, "to", "LEFT", "LEFT", 0.02}, {"BLMPOP", 0.02, 1, s.key, "LEFT"},
		{"BZPOPMAX", s.key, 0.02}, {"BZMPOP", 0.02, 1, s.key, "MIN"},
	} {
		start := time.Now()
		require.Equal(s.t, "*-1\r\n", conn.Do(args...).Raw)
		require.GreaterOrEqual(s.t, time.Since(start), 20*time.Millisecond)
	}
	s.producer().Expect("1", "RPUSH", s.key, "late")
	conn.Expect("1", "LLEN", s.key)
}

func disconnect(s stage) {
	leaver, stayer := s.park(1, "BLPOP", s.key, 0), s.park(2, "BLPOP", s.key, 0)
	require.NoError(s.t, leaver.Close())
	s.consumers.WaitInfo("blocked_clients", 1)
	producer := s.producer()
	producer.Expect("2", "RPUSH", s.key, "a", "b")
	require.Equal(s.t, "["+s.key+" a]", stayer.Next().String())
	producer.Expect("[b]", "LRANGE", s.key, 0, -1)
}

func pipeline(s stage) {
	conn := harness.Dial(s.t, s.consumers.Addr)
	conn.Queue("INCR", s.key+":n")
	conn.Queue("BZPOPMIN", s.key, 0)
	conn.Send("INCR", s.key+":n")
	require.Equal(s.t, "1", conn.Next().String())
	s.consumers.WaitInfo("blocked_clients", 1)
	producer := s.producer()
	producer.Expect("1", "GET", s.key+":n")
	producer.Expect("1", "ZADD", s.key, 1.5, "m")
	require.Equal(s.t, "["+s.key+" m 1.5]", conn.Next().String())
	require.Equal(s.t, "2", conn.Next().String())
}

func otherType(s stage) {
	waiter, producer := s.park(1, "BLPOP", s.key, 0), s.producer()
	producer.Expect("1", "SADD", s.key, "member")
	producer.Expect("1", "DEL", s.key)
	producer.Expect("1", "RPUSH", s.key, "element")
	require.Equal(s.t, "["+s.key+" element]", waiter.Next().String())
}

// contention has consumers on both nodes, with timeouts so short that many race
// with a push.
func contention(s stage) {
	const elements, consumers = 300, 8
	taken := make(chan string, 2*elements)
	var running sync.WaitGroup
	for i := range consumers {
		conn := harness.Dial(s.t, []*harness.Node{s.consumers, s.producers}[i%2].Addr)
		running.Go(func() {
			for {
				reply, err := conn.Call("BLPOP", s.key, []float64{0, 0.001}[i/2%2])
				if !assert.NoError(s.t, err) || !reply.Null && reply.Items[1].Text == "stop" {
					return
				}
				if !reply.Null {
					taken <- reply.Items[1].Text
				}
			}
		})
	}
	producer := s.producer()
	var pushed, got []string
	for i := range elements {
		pushed = append(pushed, strconv.Itoa(i))
		producer.Do("RPUSH", s.key, i)
	}
	for range consumers {
		producer.Do("RPUSH", s.key, "stop")
	}
	running.Wait()
	close(taken)
	for element := range taken {
		got = append(got, element)
	}
	require.ElementsMatch(s.t, pushed, got)
}

func TestAWaitOutlastsTheLeader(t *testing.T) {
	cluster := harness.StartCluster(t, harness.Options{})
	leader, followers := cluster.Leader(), cluster.Followers()
	s := stage{t, followers[0], followers[1], "queue"}
	waiter := s.park(1, "BLPOP", s.key, 0)
	leader.Kill()
	cluster.Leader()
	s.producers.WaitReady()
	s.producer().Expect("1", "RPUSH", s.key, "job")
	require.Equal(t, "[queue job]", waiter.Next().String())
}
