package tests

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

// underAuto puts every key of each case under a hold that outlasts it.
func underAuto(all cases) cases {
	for name, play := range all {
		all[name] = func(s site) {
			s.guard("AUTO", "HOLD", longWait)
			play(s)
		}
	}
	return all
}

func (s site) guard(options ...any) {
	s.Helper()
	s.conn.Expect("OK", slices.Concat([]any{"GUARD.SET", ""}, options)...)
}

// miss has a new connection, on the last node, be the first to miss a key.
func (s site) miss(key string) *harness.Conn {
	s.Helper()
	conn := harness.Dial(s, s.addrs[len(s.addrs)-1])
	conn.Expect("nil", "GET", key)
	return conn
}

// hold returns n connections whose read is being held.
func (s site) hold(n int, read ...any) []*harness.Conn {
	s.Helper()
	before, conns := s.conn.Count("blocked_clients"), s.dialMany(n)
	for _, conn := range conns {
		conn.Send(read...)
	}
	s.conn.WaitInfo("blocked_clients", before+int64(n))
	return conns
}

func words(line string) (args []any) {
	for word := range strings.FieldsSeq(line) {
		args = append(args, word)
	}
	return args
}

func TestAHeldReadIsAnsweredFromTheWrite(t *testing.T) {
	all := cases{}
	for _, c := range []struct{ read, miss, write, want string }{
		{"GET k", "nil", "SET k v EX 60", "v"},
		{"GET k", "nil", "SET k v NX", "v"},
		{"GET k", "nil", "INCR k", "1"},
		{"GET k", "nil", "SETLOGICAL k v 1h", "v"},
		{"GET k", "nil", "EVAL return(redis.call('set','k','v')) 0", "v"},
		{"GET k", "nil", "RPUSH k v", "-WRONGTYPE Operation against a key holding the wrong kind of value"},
		{"GETEX k EX 60", "nil", "SET k v", "v"},
		{"MGET j k", "[nil nil]", "MSET k v j w", "[w v]"},
		{"HGET k f", "nil", "HSET k f v", "v"},
		{"HGET k f", "nil", "HSET k other v", "nil"},
		{"HMGET k f g", "[nil nil]", "HSET k f v", "[v nil]"},
		{"HGETALL k", "[]", "HSET k f v", "[f v]"},
		{"HKEYS k", "[]", "HSET k f v", "[f]"},
		{"HVALS k", "[]", "HSET k f v", "[v]"},
		{"HEXISTS k f", "0", "HSET k f v", "1"},
		{"HLEN k", "0", "HSET k f v", "1"},
	} {
		all[c.read+" and "+c.write] = func(s site) {
			loader := harness.Dial(s, s.addrs[len(s.addrs)-1])
			loader.Expect(c.miss, words(c.read)...)
			held := s.hold(3, words(c.read)...)
			loader.Expect(c.miss, words(c.read)...) // as a caller does that locks, and looks again
			require.NoError(s, loader.Do(words(c.write)...).Err())
			s.answered(held, c.want)
		}
	}
	everywhere(t, underAuto(all))
}

func TestHowAHoldEnds(t *testing.T) {
	everywhere(t, underAuto(cases{
		"a delete lets one go":        func(s site) { letsOneGo(s, "DEL", "k") },
		"a flush lets one go":         func(s site) { letsOneGo(s, "FLUSHDB") },
		"the time runs out":           holdRunsOut,
		"a command arrives behind it": commandBehindHold,
		"identical reads":             identicalReadsAreHeld,
		"two reads of one key":        readsOfOneKeyAreHeld,
		"two MGETs":                   twoMGets,
		"a lock":                      lockHoldsReads,
		"the client is unblocked":     heldReadIsUnblocked,
		"the client caches":           heldReadIsTracked,
		"it never begins":             readsThatAreNotHeld,
		"a pipeline of cold keys":     coldPipeline,
		"the loader is held later":    loaderIsHeldInTheNextRound,
	}))
}

func letsOneGo(s site, write ...any) {
	s.miss("k")
	held := s.hold(5, "GET", "k")
	require.NoError(s, s.conn.Do(write...).Err())
	s.conn.WaitInfo("blocked_clients", 4)
	s.conn.Expect("OK", "SET", "k", "v")
	require.Equal(s, map[string]int{"nil": 1, "v": 4}, scenario.Tally(held))
}

func holdRunsOut(s site) {
	const hold = 100 * time.Millisecond
	s.guard("AUTO", "HOLD", hold)
	began := time.Now()
	s.miss("k")
	s.conn.Expect("nil", "GET", "k")
	require.Greater(s, time.Since(began), hold/2)

	// The key is not held again until it is written.
	s.guard("AUTO", "HOLD", longWait)
	s.miss("k")
	s.miss("k")
	s.conn.Expect("0", "DEL", "k")
	s.miss("k")
	s.hold(1, "GET", "k")[0].Close()
}

func commandBehindHold(s site) {
	s.miss("k")
	held := s.hold(2, "GET", "k")
	held[0].Send("PING")
	s.replies(held[0], "nil", "PONG")
	held[0].Expect("nil", "GET", "k") // it may be loading now

	// The same goes for a read that is logged between writes.
	logged := s.dial()
	logged.Queue("SET", "a", 1)
	logged.Queue("GET", "k")
	logged.Send("SET", "b", 1)
	s.replies(logged, "OK", "nil", "OK")
	logged.Expect("nil", "GET", "k")

	logged.Expect("OK", "SET", "k", "v")
	s.replies(held[1], "v")
}

func identicalReadsAreHeld(s site) {
	loader := s.miss("k")
	conn := s.dial()
	conn.Queue("GET", "k")
	conn.Send("get", "k")
	s.conn.WaitInfo("blocked_clients", 1)
	conn.Send("GET", "k")
	loader.Expect("OK", "SET", "k", "v")
	s.replies(conn, "v", "v", "v")
}

func readsOfOneKeyAreHeld(s site) {
	read := func(second string) *harness.Conn {
		conn := s.dial()
		conn.Queue("HMGET", "k", "f", "g")
		conn.Send("HGET", second, "data")
		return conn
	}
	loader := read("k")
	s.replies(loader, "[nil nil]", "nil")
	s.replies(read("other"), "[nil nil]", "nil")
	held := read("k")
	s.conn.WaitInfo("blocked_clients", 1)
	loader.Expect("2", "HSET", "k", "f", 1, "data", "v")
	s.replies(held, "[1 nil]", "v")
}

func twoMGets(s site) {
	first := s.miss("a")
	held := s.hold(1, "MGET", "b", "a")[0]
	second := s.miss("b") // the held read has not claimed it
	first.Expect("OK", "SET", "a", "1")
	second.Expect("OK", "SET", "b", "2")
	s.replies(held, "[2 1]")
}

func lockHoldsReads(s site) {
	s.miss("k")
	loader := s.dial()
	token := scenario.Grant(s, loader, "k", "LOCK", "10m") // whatever was claimed
	loader.Expect("nil", "GET", "k")
	loader.Expect("1", "UNLOCK", "k", token)

	token = s.lock("j")
	held := append(s.hold(2, "GET", "j"), s.hold(2, "GETEX", "j", "EX", 60)...)
	s.conn.Expect("1", "FILL", "j", token, "v", "1h")
	s.answered(held, "v")
}

func heldReadIsUnblocked(s site) {
	s.miss("k")
	for how, want := range map[string]string{"TIMEOUT": "nil", "ERROR": "-UNBLOCKED client unblocked via CLIENT UNBLOCK"} {
		conn := s.dial()
		id := conn.Do("CLIENT", "ID").String()
		s.conn.WaitInfo("blocked_clients", 0)
		conn.Send("GET", "k")
		s.conn.WaitInfo("blocked_clients", 1)
		s.conn.Expect("1", "CLIENT", "UNBLOCK", id, how)
		s.replies(conn, want)
	}
}

func heldReadIsTracked(s site) {
	loader, held := s.dial(), s.dial()
	for _, conn := range []*harness.Conn{loader, held} {
		require.NoError(s, conn.Do("HELLO", 3).Err())
		conn.Expect("OK", "CLIENT", "TRACKING", "ON")
	}
	loader.Expect("nil", "GET", "k")
	held.Send("GET", "k")
	s.conn.WaitInfo("blocked_clients", 1)
	s.conn.Expect("OK", "SET", "k", "v")
	s.replies(loader, "[invalidate [k]]")
	s.replies(held, "v")
	s.conn.Expect("OK", "SET", "k", "w")
	s.replies(held, "[invalidate [k]]")
}

func readsThatAreNotHeld(s site) {
	s.miss("k")
	s.conn.Expect("nil", "EVAL", "return redis.call('get', 'k')", 0)
	s.conn.Expect("0", "EXISTS", "k")
	s.conn.Expect("OK", "MULTI")
	s.conn.Expect("QUEUED", "GET", "k")
	s.conn.Expect("QUEUED", "GET", "j")
	s.conn.Expect("[nil nil]", "EXEC")
	s.conn.Expect("1", "HSET", "h", "f", "v")
	s.conn.Expect("nil", "HGET", "h", "other")
	s.dial().Expect("nil", "HGET", "h", "other")
	s.conn.Expect("OK", "READONLY")
	s.conn.Expect("nil", "GET", "k")
	s.conn.Expect("nil", "GETEX", "k")
	s.conn.Expect("nil", "GET", "j")
	s.miss("j") // none of those has claimed it
}

func coldPipeline(s site) {
	const keys = 200
	key := func(i int) string { return fmt.Sprint("k", i) }
	loader := s.dial()
	for range 2 {
		loader.Each(keys, func(i int) []any { return []any{"GET", key(i)} }, func(_ int, r harness.Reply) { require.True(s, r.Null) })
	}
	held := append(s.hold(1, "GET", key(0)), s.hold(1, "GET", key(keys-1))...)
	loader.Each(keys, func(i int) []any { return []any{"SET", key(i), "v"} }, nil)
	s.answered(held, "v")
}

func loaderIsHeldInTheNextRound(s site) {
	first := s.dial()
	first.Expect("nil", "GET", "k")
	s.conn.Expect("0", "DEL", "k")
	second := s.miss("k")
	first.Expect("nil", "GET", "k") // it may still be loading
	second.Expect("OK", "SET", "k", "v")
	second.Expect("1", "DEL", "k")
	second.Expect("nil", "GET", "k")
	first.Send("GET", "k")
	s.conn.WaitInfo("blocked_clients", 1)
	second.Expect("OK", "SET", "k", "w")
	s.replies(first, "w")
}

func TestAHoldEndsAtTheLimitOfWaitersAndInADrain(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t, harness.Options{Memory: true, Flags: []string{"--max-waiters", "2"}})
	s := newSite(t, node.Addr)
	s.guard("AUTO", "HOLD", longWait)
	s.miss("k")
	held := s.hold(2, "GET", "k")
	s.miss("k")
	require.EqualValues(t, 2, s.conn.Count("held_reads"))
	require.EqualValues(t, 2, s.conn.Count("plain_misses"))
	node.Terminate()
	s.answered(held, "nil")
}

// Junk fills the claims' share of the memory many times over.
func TestJunkLeavesRealKeysProtected(t *testing.T) {
	t.Parallel()
	s := newSite(t, harness.StartNode(t, harness.Options{Memory: true, Flags: []string{"--maxmemory", "16mb"}}).Addr)
	s.guard("AUTO", "HOLD", longWait)
	before := s.conn.Count("used_memory")
	s.conn.Each(50_000, func(i int) []any { return []any{"GET", fmt.Sprint("junk", i)} }, nil)
	require.Less(t, s.conn.Count("used_memory")-before, int64(1<<20))
	s.lock("locked")
	loader := s.miss("k")
	held := s.hold(1, "GET", "k")
	loader.Expect("OK", "SET", "k", "v")
	s.answered(held, "v")
}
