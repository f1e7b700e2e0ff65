package scripts

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// spendMost leaves 12 million of a script's 600 million steps, in no time: to swap a
// database with itself is charged as any swap is.
const spendMost = `for i = 1, 11730 do redis.call('SWAPDB', 0, 0) end `

// unruly stores all that might differ between two runs, and then counts until its
// budget is gone.
const unruly = spendMost + `
	local t = {}
	for i = 1, 50 do t[i % 2 == 0 and {} or 'k' .. math.random(1e9)] = math.sin(i) ^ 2 end
	for k, v in pairs(t) do redis.call('RPUSH', 'order', tostring(k), v) redis.call('SADD', 'set', tostring(k)) end
	redis.call('RPUSH', 'order', redis.call('TIME')[2], redis.call('PUBLISH', 'news', 'x'), redis.call('SPOP', 'set'),
		redis.call('RANDOMKEY'), unpack(redis.call('KEYS', '*')))
	while true do redis.call('INCR', 'turns') redis.call('SUNION', 'set') end`

func TestNodesAndReplaysAgree(t *testing.T) {
	t.Parallel()
	cluster := harness.StartCluster(t, harness.Options{})
	follower := cluster.Followers()[0]
	follower.Dial().Do("SUBSCRIBE", "news")
	conn := follower.Dial()
	sha := conn.Do("SCRIPT", "LOAD", unruly).Text
	require.ErrorContains(t, conn.Do("EVALSHA", sha, 0).Err(), "over the limit")
	turns := conn.Do("GET", "turns")
	require.Greater(t, turns.Int(), int64(100))
	cluster.WaitConverged()
	before := conn.Do("DEBUG", "DIGEST").Text

	follower.Restart()
	conn = follower.Dial()
	conn.Expect(turns.Text, "GET", "turns")
	conn.Expect(before, "DEBUG", "DIGEST")
	conn.Expect("[1]", "SCRIPT", "EXISTS", sha)
}

func TestSlowScripts(t *testing.T) {
	t.Parallel()
	const spin = spendMost + `redis.call('INCR', 'runs') while true do end`
	conn := harness.StartNode(t, harness.Options{}).Dial()

	t.Run("a pipeline is applied in parts, each command once", func(t *testing.T) {
		for range 3 {
			conn.Queue("EVAL", spin, 0)
			conn.Queue("INCR", "between")
		}
		require.NoError(t, conn.Flush())
		for i := range int64(3) {
			require.ErrorContains(t, conn.Next().Err(), "over the limit")
			require.Equal(t, i+1, conn.Next().Int())
		}
		conn.Expect("3", "GETDEL", "runs")
	})
	t.Run("a transaction has one budget", func(t *testing.T) {
		conn.Expect("OK", "MULTI")
		for range 100 {
			conn.Expect("QUEUED", "EVAL", spin, 0)
		}
		require.ErrorContains(t, conn.Do("EXEC").Items[99].Err(), "this transaction or command is over the limit")
		conn.Expect("2", "GETDEL", "runs")
	})
	t.Run("compiling counts towards it", func(t *testing.T) {
		conn.Expect("OK", "MULTI")
		for range 2 { // which leaves 24 million steps
			conn.Expect("QUEUED", "EVAL", spendMost, 0)
		}
		for i := range 10 {
			conn.Expect("QUEUED", "EVAL", fmt.Sprint("return ", i, strings.Repeat(" ", 200<<10)), 0)
		}
		require.ErrorContains(t, conn.Do("EXEC").Items[11].Err(), "over the limit")
	})
	t.Run("a costly command works, but not in a loop", func(t *testing.T) {
		conn.Expect("OK", "EVAL", `for i = 1, 20000 do redis.call('SADD', 'set', i) redis.call('SET', i, i) end return 'OK'`, 0)
		for _, call := range []string{`'KEYS', 'none*'`, `'SINTERCARD', 2, 'set', 'set'`, `'COPY', 'set', 'copy', 'REPLACE'`, `'SCAN', 0, 'MATCH', 'none*', 'COUNT', 1e6`} {
			require.ErrorContains(t, conn.Do("EVAL", spendMost+`while true do redis.call(`+call+`) redis.call('INCR', 'runs') end`, 0).Err(), "over the limit")
			require.InDelta(t, 50, conn.Do("GETDEL", "runs").Int(), 47, call)
		}
		grow := spendMost + `while true do redis.call('SETBIT', 'bits', 2^27, 1) redis.call('DEL', 'bits') redis.call('INCR', 'runs') end`
		require.ErrorContains(t, conn.Do("EVAL", grow, 0).Err(), "over the limit")
		conn.Expect("5", "GET", "runs")
	})
}

// Frameworks clear their caches and their tags with scripts like these.
func TestTheBudgetHoldsWhatUsersBring(t *testing.T) {
	t.Parallel()
	entries := 100_000
	if harness.Raced {
		entries /= 10
	}
	conn := harness.StartNode(t, harness.Options{Memory: true}).Dial()
	conn.Expect("nil", "EVAL", `for i = 1, ARGV[1] do redis.call('SET', 'app:cache:views:product-page:' .. i, i) end`, 0, 10*entries)
	conn.Expect(fmt.Sprint(10*entries), "EVAL", `
		local deleted = 0
		for _, key in ipairs(redis.call('KEYS', 'app:cache:*')) do deleted = deleted + redis.call('DEL', key) end
		return deleted`, 0)
	conn.Expect("0", "DBSIZE")
	conn.Expect(fmt.Sprint([]int{entries, entries}), "EVAL", `
		local rows = {}
		for i = 1, ARGV[1] do rows[i] = {id = i, name = 'product ' .. i, price = i / 4, tags = {'new', 'sale'}} end
		return {#cmsgpack.unpack(cmsgpack.pack(rows)), #cjson.decode(cjson.encode(rows))}`, 0, entries)
}

func TestTheCacheOfScriptsIsBounded(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t, harness.Options{Memory: true, Flags: []string{"--maxmemory", "64MiB"}})
	node.WaitInfo("maxmemory", 64<<20)
	conn, padding := node.Dial(), strings.Repeat(" ", 100<<10)
	loaded := conn.Do("SCRIPT", "LOAD", "return 'kept'").Text
	for i := range 200 {
		conn.Expect(fmt.Sprint(i), "EVAL", fmt.Sprint("return ", i, padding), 0)
	}
	require.Less(t, conn.Count("used_memory"), int64(8<<20))

	var err error
	for i := 0; err == nil && i < 200; i++ {
		err = conn.Do("SCRIPT", "LOAD", fmt.Sprint("return ", i, padding)).Err()
	}
	require.ErrorContains(t, err, "SCRIPT FLUSH makes room")
	conn.Expect("kept", "EVALSHA", loaded, 0)
	conn.Expect("OK", "SCRIPT", "FLUSH")
	require.NoError(t, conn.Do("SCRIPT", "LOAD", "return 1"+padding).Err())
}
