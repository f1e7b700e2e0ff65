package tests

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

func TestHowAWaitEnds(t *testing.T) {
	const token = "the token"
	all := cases{
		"the holder dies":                 holderDies,
		"the waiter has given up":         waiterHasGivenUp,
		"the time runs out":               waitRunsOut,
		"the lock is extended":            lockIsExtended,
		"another database has such a key": otherDatabase,
		"FRESH waits beside a stale key":  freshWaits,
	}
	for name, c := range map[string]struct {
		command []any
		want    string
	}{
		"a fill":              {[]any{"FILL", "k", token, "v", "1h"}, "[HIT v nil]"},
		"a fill for 1 ms":     {[]any{"FILL", "k", token, "v", "1ms"}, "[HIT v nil]"},
		"an empty fill":       {[]any{"FILL", "k", token, "", "1h"}, "[HIT  nil]"},
		"an absent marker":    {[]any{"FILLABSENT", "k", token}, "[ABSENT nil nil]"},
		"a marker for 1 ms":   {[]any{"FILLABSENT", "k", token, "1ms"}, "[ABSENT nil nil]"},
		"an unlock":           {[]any{"UNLOCK", "k", token}, retry},
		"a failure":           {[]any{"UNLOCK", "k", token, "FAILED", "no route"}, "-ORIGINDOWN no route"},
		"a plain write":       {[]any{"SET", "k", "v"}, "[HIT v nil]"},
		"a delete":            {[]any{"DEL", "k"}, retry},
		"a flush":             {[]any{"FLUSHDB"}, retry},
		"a flush of them all": {[]any{"FLUSHALL"}, retry},
		"another type":        {[]any{"BF.ADD", "k", "x"}, "-WRONGTYPE Operation against a key holding the wrong kind of value"},
	} {
		all[name] = func(s site) {
			command, held := slices.Clone(c.command), s.lock("k")
			if i := slices.Index(command, token); i >= 0 {
				command[i] = held
			}
			waiters := s.park(100, "k")
			require.NoError(s, harness.Dial(s, s.addrs[len(s.addrs)-1]).Do(command...).Err())
			s.answered(waiters, c.want)
		}
	}
	everywhere(t, all)
}

// parkUnderShortLock has n callers park behind a lock that then runs out. The
// lock grows until they have all parked in time.
func (s site) parkUnderShortLock(n int, key string, then func(token string) bool) (waiters []*harness.Conn, lockEnds time.Time) {
	for lock := 100 * time.Millisecond; lock < connTimeout; lock *= 2 {
		waiters, lockEnds = s.dialMany(n), time.Now().Add(lock)
		token := scenario.Grant(s, s.dial(), key, "LOCK", lock)
		for _, conn := range waiters {
			conn.Send("GETORLOCK", key, "WAIT", longWait)
		}
		for time.Now().Before(lockEnds) {
			if s.conn.Count("blocked_clients") == int64(n) && (then == nil || then(token)) && time.Now().Before(lockEnds) {
				return waiters, lockEnds
			}
		}
		for _, conn := range waiters {
			conn.Close()
		}
		s.conn.WaitInfo("blocked_clients", 0)
		s.conn.Do("DEL", key)
	}
	s.Fatal("the callers never parked")
	return nil, lockEnds
}

func holderDies(s site) {
	waiters, lockEnds := s.parkUnderShortLock(50, "k", nil)
	s.answered(waiters, retry)
	require.Less(s, time.Until(lockEnds), 2*time.Millisecond, "woken before the lock's end")
	for _, conn := range waiters {
		conn.Send("GETORLOCK", "k", "LOCK", "10m")
	}
	require.Equal(s, map[string]int{"[LOAD nil token]": 1, retry: 49}, scenario.Tally(waiters))
}

// A client with a command timeout stops listening, but keeps its socket. Were it
// granted the lock, the key would stall.
func waiterHasGivenUp(s site) {
	s.parkUnderShortLock(1, "k", nil)
	s.conn.WaitInfo("blocked_clients", 0)
	scenario.Grant(s, s.conn, "k")
}

func waitRunsOut(s site) {
	s.lock("k")
	start := time.Now()
	s.conn.Expect(retry, "GETORLOCK", "k", "WAIT", "50ms")
	require.GreaterOrEqual(s, time.Since(start), 49*time.Millisecond)
	s.conn.Expect("[LOADING nil nil]", "PEEK", "k")
}

func lockIsExtended(s site) {
	var token string
	waiters, lockEnds := s.parkUnderShortLock(3, "k", func(held string) bool {
		token = held
		return s.conn.Do("EXTENDLOCK", "k", token, "10m").Int() == 1
	})
	time.Sleep(time.Until(lockEnds) + 50*time.Millisecond)
	s.conn.Expect("1", "FILL", "k", token, "v", "1h")
	s.answered(waiters, "[HIT v nil]")
}

func otherDatabase(s site) {
	token, waiters, other := s.lock("k"), s.park(3, "k"), s.dial()
	other.Expect("OK", "SELECT", 1)
	other.Expect("OK", "SET", "k", "other")
	other.Expect("OK", "FLUSHDB")
	s.conn.Expect("1", "FILL", "k", token, "v", "1h")
	s.answered(waiters, "[HIT v nil]")
}

func freshWaits(s site) {
	scenario.SetStale(s, s.conn, "k")
	token := s.conn.Do("GETORLOCK", "k", "LOCK", "10m").Items[2].Text
	waiters := s.park(3, "k", "FRESH")
	s.conn.Expect("1", "FILL", "k", token, "new", "1h")
	s.answered(waiters, "[HIT new nil]")
}

func TestAWaitNeverBlocksALoad(t *testing.T) {
	everywhere(t, cases{
		"a later command ends the wait": func(s site) {
			s.lock("k")
			waiter := s.park(1, "k")[0]
			waiter.Send("PING")
			s.replies(waiter, retry, "PONG")
		},
		"a command in the same write ends the wait": func(s site) {
			s.lock("k")
			s.conn.Queue("GETORLOCK", "k", "WAIT", longWait)
			s.conn.Send("GET", "other")
			s.replies(s.conn, retry, "nil")
		},
		"waits for one key park together": func(s site) {
			token, waiter := s.lock("k"), s.dial()
			waiter.Queue("GETORLOCK", "k", "WAIT", longWait)
			waiter.Send("GETORLOCK", "k", "WAIT", longWait)
			s.conn.WaitInfo("blocked_clients", 1)
			waiter.Send("GETORLOCK", "k", "WAIT", longWait)
			s.conn.Expect("1", "FILL", "k", token, "v", "1h")
			s.replies(waiter, "[HIT v nil]", "[HIT v nil]", "[HIT v nil]")
		},
		"but not a call that holds the lock": func(s site) {
			token := scenario.Grant(s, s.dial(), "k", "LOCK", "10m", "ID", "resent")
			waiter := s.park(1, "k")[0]
			waiter.Send("GETORLOCK", "k", "WAIT", longWait, "ID", "resent")
			s.replies(waiter, retry, "[LOAD nil "+token+"]")
		},
		"nor one that its filter rules out": func(s site) {
			s.conn.Expect("1", "BF.ADD", "rows", "known")
			token, waiter := s.lock("k"), s.dial()
			waiter.Queue("GETORLOCK", "k", "WAIT", longWait)
			waiter.Queue("GETORLOCK", "k", "WAIT", longWait, "FILTER", "rows", "unknown")
			waiter.Queue("GETORLOCK", "k", "WAIT", longWait)
			waiter.Send("GETORLOCK", "k", "WAIT", longWait, "FILTER", "rows", "known", "ID", "other")
			s.replies(waiter, retry, "[ABSENT nil nil]")
			s.conn.WaitInfo("blocked_clients", 1)
			s.conn.Expect("1", "FILL", "k", token, "v", "1h")
			s.replies(waiter, "[HIT v nil]", "[HIT v nil]")
		},
		"until their earliest deadline": func(s site) {
			s.lock("k")
			waiter := s.park(1, "k")[0]
			waiter.Send("GETORLOCK", "k", "WAIT", "20ms")
			s.replies(waiter, retry, retry)
		},
		"a holder waits only once it has filled": func(s site) {
			theirs, holder := s.lock("theirs"), s.dial()
			mine := scenario.Grant(s, holder, "mine", "LOCK", "10m")
			holder.Expect(retry, "GETORLOCK", "theirs", "WAIT", longWait)
			s.conn.Expect("1", "FILL", "mine", mine, "v", "1h")
			holder.Send("GETORLOCK", "theirs", "WAIT", longWait)
			s.conn.WaitInfo("blocked_clients", 1)
			s.conn.Expect("1", "FILL", "theirs", theirs, "v", "1h")
			s.replies(holder, "[HIT v nil]")
		},
		"a transaction does not wait": func(s site) {
			s.lock("k")
			s.conn.Expect("OK", "MULTI")
			s.conn.Expect("QUEUED", "GETORLOCK", "k", "WAIT", longWait)
			s.conn.Expect("["+retry+"]", "EXEC")
		},
		"a spent budget does not park": func(s site) {
			s.conn.Expect("OK", "GUARD.SET", "budget:", "MAXLOADS", 1)
			s.lock("budget:1")
			s.conn.Expect(retry, "GETORLOCK", "budget:2", "WAIT", longWait)
		},
		"ready replies go out first": func(s site) {
			token, waiter := s.lock("k"), s.dial()
			waiter.Queue("SET", "other", "v")
			waiter.Queue("GET", "other")
			waiter.Send("GETORLOCK", "k", "WAIT", longWait)
			s.replies(waiter, "OK", "v")
			s.conn.Expect("1", "FILL", "k", token, "v", "1h")
			s.replies(waiter, "[HIT v nil]")
		},
		"a waiter that disconnects leaves": func(s site) {
			s.lock("k")
			for _, waiter := range s.park(20, "k") {
				waiter.Close()
			}
			start := time.Now()
			s.conn.WaitInfo("blocked_clients", 0)
			require.Less(s, time.Since(start), connTimeout)
		},
		"callers that share a connection": sharedConnection,
		"batches in opposite orders":      oppositeBatches,
	})
}

func sharedConnection(s site) {
	for range 19 {
		s.conn.Queue("GETORLOCK", "k", "LOCK", "10m", "WAIT", longWait)
	}
	s.conn.Send("GETORLOCK", "k", "LOCK", "10m", "WAIT", longWait)
	winner := s.conn.Next()
	require.Equal(s, "LOAD", winner.Items[0].Text)
	s.replies(s.conn, slices.Repeat([]string{retry}, 19)...)
	s.conn.Expect("nil", "GET", "other")
	s.conn.Expect("1", "FILL", "k", winner.Items[2].Text, "v", "1h")
}

func oppositeBatches(s site) {
	conns := harness.DialMany(s, 2, s.addrs...)
	for range 20 {
		s.conn.Do("DEL", "a", "b")
		origin := &scenario.Origin{}
		scenario.Together(s, conns, func(i int, conn *harness.Conn) error {
			conn.Timeout = connTimeout
			return fetchBatch(conn, [][]string{{"a", "b"}, {"b", "a"}}[i], origin)
		})
		require.Len(s, origin.Calls(), 2)
	}
}

// fetchBatch fills the keys that it is granted before it asks again for the rest.
func fetchBatch(conn *harness.Conn, keys []string, origin *scenario.Origin) error {
	for len(keys) > 0 {
		var again []string
		var fills [][]any
		err := conn.Pipeline(len(keys), func(i int) []any { return []any{"GETORLOCK", keys[i], "LOCK", "10m", "WAIT", longWait} },
			func(i int, reply harness.Reply) {
				switch reply.Items[0].Text {
				case "RETRY":
					again = append(again, keys[i])
				case "LOAD":
					value, _ := origin.Load(keys[i])
					fills = append(fills, []any{"FILL", keys[i], reply.Items[2].Text, value, "1h"})
				}
			})
		if err := cmp.Or(err, conn.Pipeline(len(fills), func(i int) []any { return fills[i] }, nil)); err != nil {
			return err
		}
		keys = again
	}
	return nil
}
