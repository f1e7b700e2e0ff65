package tests

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func inMemory(t *testing.T, flags ...string) *harness.Node {
	t.Parallel()
	return harness.StartNode(t, harness.Options{Memory: true, Flags: flags})
}

func write(t *testing.T, conn *harness.Conn, data string) {
	t.Helper()
	_, err := io.WriteString(conn, data)
	require.NoError(t, err)
}

// requireClosed requires that the server has nothing more to say, and hangs up.
func requireClosed(t *testing.T, conn *harness.Conn) {
	t.Helper()
	reply, err := conn.Receive()
	require.Error(t, err, "got %v", reply)
	require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
}

func TestABadFrameHarmsOnlyItsSender(t *testing.T) {
	node := inMemory(t)
	bystander := node.Dial()
	for frame, cause := range map[string]string{
		"*x\r\n":                         "invalid multibulk length",
		"*99999999999999999999\r\n":      "invalid multibulk length",
		"*1048577\r\n":                   "1048576 arguments",
		"*1\r\n$-2\r\n":                  "invalid bulk length",
		"*1\r\n$9223372036854775807\r\n": "invalid bulk length",
		"*1\r\n$33554433\r\n":            "32 MiB",
		"*1\r\n:1\r\n":                   "expected '$'",
		"*1\r\n\r\n":                     "expected '$'",
		"*1\r\n$3\r\nPING\r\n":           "does not end",
		"GET \"k\r\n":                    "unbalanced quotes",
		strings.Repeat("a", 64<<10):      "too big inline request",
		"GET / HTTP/1.1\r\n":             "not HTTP",
		"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Type: text/plain\r\n\r\n": "not HTTP",
	} {
		conn := node.Dial()
		write(t, conn, "SET before 1\r\n"+frame+"SET after 1\r\n")
		require.Equal(t, "OK", conn.Next().String())
		refusal := conn.Next().String()
		require.Contains(t, refusal, "-ERR Protocol error", "%.40q", frame)
		require.Contains(t, refusal, cause)
		requireClosed(t, conn)
		bystander.Expect("1", "DEL", "before", "after")
	}
}

func TestDamagedPipelinesNeverCrashTheServer(t *testing.T) {
	node := inMemory(t)
	var sound []byte
	for _, command := range [][]any{
		{"SET", "k", "v", "EX", 10}, {"GETORLOCK", "j", "LOCK", "1s"}, {"MULTI"}, {"INCRBY", "n", 12}, {"EXEC"}, {"MGET", "k", "j"},
	} {
		sound = harness.AppendCommand(sound, command...)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		damaged := bytes.Clone(sound)
		for range 1 + random.IntN(3) {
			const likely = "*$\r\n-019\" \x00"
			damaged[random.IntN(len(damaged))] = likely[random.IntN(len(likely))]
		}
		conn := node.Dial()
		write(t, conn, string(damaged))
		require.NoError(t, conn.CloseWrite())
		var err error
		for err == nil {
			_, err = conn.Receive()
		}
		require.ErrorIs(t, err, io.EOF, "every reply to %q is well formed", damaged)
		conn.Close()
	}
	node.WaitInfo("connected_clients", 1)
}

func TestCommandsMayArriveInAnyPieces(t *testing.T) {
	conn := inMemory(t).Dial()
	for _, b := range []byte("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$4\r\na\r\nb\r\n\r\nGET 'k'\r\nPING\n") {
		write(t, conn, string(b))
	}
	for _, want := range []string{"OK", "a\r\nb", "PONG"} {
		require.Equal(t, want, conn.Next().String())
	}
}

func TestFramesAtTheLimits(t *testing.T) {
	node := inMemory(t)
	conn, largest := node.Dial(), strings.Repeat("v", 32<<20)
	conn.Expect("OK", "SET", "k", largest)
	require.True(t, conn.Do("GET", "k").Text == largest)

	write(t, conn, fmt.Sprintf("*%d\r\n$6\r\nEXISTS\r\n%s", 1<<20, strings.Repeat("$1\r\nk\r\n", 1<<20-1)))
	require.EqualValues(t, 1<<20-1, conn.Next().Int())

	inline := strings.Repeat("a", 64<<10-len("ECHO \r\n"))
	write(t, conn, "ECHO "+inline+"\r\n")
	require.True(t, conn.Next().Text == inline)

	conn.Expect("OK", "SET", strings.Repeat("k", 32<<10), "v")
	require.ErrorContains(t, conn.Do("SET", strings.Repeat("k", 32<<10+1), "v").Err(), "limit of 32768")

	write(t, conn, fmt.Sprintf("*5\r\n$4\r\nMSET\r\n$1\r\na\r\n$%d\r\n%s\r\n$1\r\nb\r\n$%[1]d\r\n", len(largest), largest))
	require.ErrorContains(t, conn.Next().Err(), "64 MiB")
	requireClosed(t, conn)
	node.Dial().Expect("0", "EXISTS", "a", "b")
}

// Many clients send a whole pipeline before they read. Both ways it is far more
// than the kernel's buffers hold.
func TestAHugePipelineIsWrittenBeforeAnyRead(t *testing.T) {
	const commands = 40_000
	conn := inMemory(t).Dial()
	value := func(i int) string { return fmt.Sprintf("%01000d", i) }
	for i := range commands {
		conn.Queue("GETSET", "k", value(i+1))
	}
	conn.Send("PING")
	require.True(t, conn.Next().Null)
	for i := 1; i < commands; i++ {
		if got := conn.Next().Text; got != value(i) {
			t.Fatalf("reply %d is %q", i, got)
		}
	}
	require.Equal(t, "PONG", conn.Next().Text)
}

func TestAClientThatNeverReadsIsDropped(t *testing.T) {
	node := inMemory(t)
	bystander, deaf := node.Dial(), node.Dial()
	bystander.Expect("OK", "SET", "k", strings.Repeat("v", 1<<20))
	bystander.WaitInfo("connected_clients", 2)
	write(t, deaf, strings.Repeat("GET k\r\n", 5000)) // 5 GiB of replies
	var peak int64
	harness.Eventually(t, "the client to be dropped", func() error {
		time.Sleep(100 * time.Millisecond)
		peak = max(peak, node.RSS())
		bystander.Expect("OK", "SET", "other", "v")
		if bystander.Count("connected_clients") > 1 {
			return errors.New("it is connected")
		}
		return nil
	})
	requireRSS(t, peak, 400<<20)
}

// requireRSS allows for the race detector's shadow memory.
func requireRSS(t *testing.T, rss, limit int64) {
	t.Helper()
	if harness.Raced {
		limit *= 8
	}
	require.Less(t, rss, limit, "resident memory")
}

func TestTheLimitOnConnections(t *testing.T) {
	t.Parallel()
	node := harness.NewNode(t, harness.Options{Memory: true, Flags: []string{"--max-clients", "3"}})
	node.Start()
	admitted := func() (conn *harness.Conn) {
		harness.Eventually(t, "a free place", func() error {
			conn = node.Dial()
			_, err := conn.Call("PING")
			return err
		})
		return conn
	}
	conns := []*harness.Conn{admitted(), admitted(), admitted()}
	extra := node.Dial()
	require.Equal(t, "-ERR max number of clients reached", extra.Next().String())
	requireClosed(t, extra)
	conns[0].Close()
	admitted()
	conns[1].Expect("PONG", "PING")
}

func TestTheLimitOnWaiters(t *testing.T) {
	s := newSite(t, inMemory(t, "--max-waiters", "3").Addr)
	token, waiters := s.lock("k"), s.park(3, "k")
	require.ErrorContains(t, s.conn.Do("GETORLOCK", "k", "WAIT", longWait).Err(), "OVERLOADED")
	s.conn.Expect(retry, "GETORLOCK", "k")
	s.conn.Expect("1", "FILL", "k", token, "v", "1h")
	s.answered(waiters, "[HIT v nil]")
}
