package local

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A script plays the server, on a fake clock. It answers heartbeats by itself
// until it is made silent; the test answers each PEEK.
type script struct {
	*Cache
	t      *testing.T
	conn   net.Conn
	silent chan struct{}
}

func play(t *testing.T, test func(s *script)) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{Cache: New(1<<20, slog.New(slog.DiscardHandler)), t: t}
		s.connect()
		test(s)
	})
}

func (s *script) connect() {
	ours, theirs := net.Pipe()
	silent := make(chan struct{})
	s.conn, s.silent = theirs, silent
	session := &session{Cache: s.Cache, conn: ours, timeout: 3 * time.Second, sent: make(chan question, 2*maxPeeks)}
	go func() { _ = session.run(context.WithoutCancel(s.t.Context())) }()
	go func() {
		for r := bufio.NewReader(theirs); ; {
			command, err := readFrame(r)
			if err != nil {
				return
			}
			select {
			case <-silent:
			default:
				if command.items[0].text == "DBSIZE" {
					_, _ = io.WriteString(theirs, ":0\r\n")
				}
			}
		}
	}()
	s.t.Cleanup(func() { theirs.Close() })
	synctest.Wait()
}

func (s *script) send(frames ...string) {
	synctest.Wait()
	_, err := io.WriteString(s.conn, strings.Join(frames, ""))
	require.NoError(s.t, err)
	synctest.Wait()
}

func bulk(s string) string {
	if s == "nil" {
		return "_\r\n"
	}
	return fmt.Sprintf("$%d\r\n%s\r\n", len(s), s)
}

func peek(status, value, left string) string {
	return "*3\r\n" + bulk(status) + bulk(value) + bulk(left)
}

func push(key string) string { return ">2\r\n" + bulk("invalidate") + "*1\r\n" + bulk(key) }

const flush = ">2\r\n$10\r\ninvalidate\r\n_\r\n"

func (s *script) hold(key, value string) {
	s.Watch(key)
	s.send(peek("HIT", value, "nil"))
	s.expect(key, value)
}

func (s *script) expect(key, want string) {
	s.t.Helper()
	got, ok := s.Get(key)
	if !ok {
		got = "unknown"
	}
	assert.Equal(s.t, want, got)
}

func TestPushesDropEntries(t *testing.T) {
	play(t, func(s *script) {
		s.hold("a", "1\r\n")
		s.hold("b", "2")
		s.send(push("a"))
		s.expect("a", "unknown")
		s.expect("b", "2")
		s.send(flush)
		time.Sleep(lease)
		s.expect("b", "unknown")
	})
}

func TestAChangeThatOvertakesTheReplySpoilsIt(t *testing.T) {
	for name, change := range map[string]func(*script){
		"push":      func(s *script) { s.send(push("k")) },
		"flush":     func(s *script) { s.send(flush) },
		"own write": func(s *script) { s.Drop("k") },
	} {
		t.Run(name, func(t *testing.T) {
			play(t, func(s *script) {
				s.Watch("k")
				change(s)
				s.Watch("k") // must not revive the first PEEK
				s.send(peek("HIT", "old", "nil"))
				time.Sleep(lease)
				s.expect("k", "unknown")
				s.hold("k", "new")
			})
		})
	}
}

func TestEntriesLiveShorterThanTheServers(t *testing.T) {
	for _, c := range []struct {
		reply, want string
		life        time.Duration
	}{
		{peek("HIT", "v", "10000"), "v", 5 * time.Second},
		{peek("HIT", "v", "9223372036854775807"), "v", maxAge},
		{peek("HIT", "v", "nil"), "v", maxAge},
		{peek("ABSENT", "nil", "nil"), "unknown", 0},
		{peek("HIT", "v", "0"), "unknown", 0},
		{peek("STALE", "v", "-1"), "unknown", 0},
		{peek("LOADING", "nil", "5000"), "unknown", 0},
		{peek("MISS", "nil", "nil"), "unknown", 0},
		{"-WRONGTYPE\r\n", "unknown", 0},
	} {
		play(t, func(s *script) {
			s.Watch("k")
			time.Sleep(heartbeat / 2) // a slow reply is dated by its question
			s.send(c.reply)
			time.Sleep(c.life - heartbeat/2 - 1)
			s.expect("k", c.want)
			time.Sleep(time.Nanosecond)
			s.expect("k", "unknown")
		})
	}
}

func TestASilentConnectionIsTrustedOnlyForTheLease(t *testing.T) {
	play(t, func(s *script) {
		s.hold("k", "v")
		close(s.silent)
		time.Sleep(lease - 1)
		s.expect("k", "v")
		time.Sleep(time.Nanosecond)
		s.expect("k", "unknown")

		time.Sleep(3 * time.Second)
		_, err := io.WriteString(s.conn, ":0\r\n")
		assert.ErrorIs(t, err, io.ErrClosedPipe, "the connection was given up")
	})
}

func TestCatchUpWaitsForALaterHeartbeat(t *testing.T) {
	play(t, func(s *script) {
		s.hold("changed", "old")
		s.hold("other", "v")
		close(s.silent)
		time.Sleep(heartbeat)
		synctest.Wait()
		s.CatchUp()
		s.expect("changed", "unknown")
		s.send(":0\r\n") // for the heartbeat that was on its way
		s.expect("changed", "unknown")
		s.send(push("changed"), ":0\r\n")
		s.expect("changed", "unknown")
		s.expect("other", "v")
	})
}

func TestNothingSurvivesItsConnection(t *testing.T) {
	for _, end := range []string{"", ":0\r\n:0\r\n", "HTTP/1.1 400\r\n", "$-5\r\n", "\n"} {
		play(t, func(s *script) {
			s.hold("k", "v")
			s.Watch("asked")
			if end == "" {
				s.conn.Close()
				synctest.Wait()
			} else {
				s.send(end)
			}
			s.expect("k", "unknown")
			s.connect()
			s.expect("k", "unknown")
			s.hold("asked", "again")
		})
	}
}

func TestMemoryIsBounded(t *testing.T) {
	play(t, func(s *script) {
		for i := range 3 * maxPeeks {
			s.Watch(fmt.Sprint(i))
		}
		synctest.Wait()
		assert.Len(t, s.peeking, maxPeeks)
		s.send(strings.Repeat(peek("HIT", strings.Repeat("v", 10_000), "nil"), maxPeeks))
		s.entries.CleanUp()
		assert.InDelta(t, 100, s.entries.EstimatedSize(), 4)
	})
}
