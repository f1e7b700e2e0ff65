package interop

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// Debian has no Java or .NET client. These checks send the kinds of command that
// such clients depend on; the scripts are of the same shape as theirs.
func TestExchangesOfOtherClients(t *testing.T) {
	runEverywhere(t, map[string]check{
		"Spring Cache": springCache, "Redisson lock": redissonLock, "Redisson objects": redissonObjects,
		"StackExchange.Redis": stackExchange, "Laravel tags": laravelTags,
	})
}

func springCache(t *testing.T, node *harness.Node) {
	conn := harness.Dial(t, node.Addr)
	require.Contains(t, conn.Do("HELLO", 3).String(), "proto 3")
	conn.Expect("OK", "CLIENT", "SETINFO", "lib-name", "Lettuce")
	conn.Expect("1", "SETNX", "users~lock", "")
	conn.Expect("0", "SETNX", "users~lock", "")
	const entries = 3000
	conn.Each(entries, func(i int) []any { return []any{"SET", "users::" + string(rune(0x100+i)), "\xac\xed", "PX", 600_000} }, nil)
	conn.Expect("\xac\xed", "GETEX", "users::\u0100", "PX", 600_000)
	del := []any{"DEL"}
	for _, key := range conn.Do("KEYS", "users::*").Items {
		del = append(del, key.Text)
	}
	require.EqualValues(t, entries, conn.Do(del...).Int())
}

func redissonLock(t *testing.T, node *harness.Node) {
	const acquire = `
		local free = redis.call('exists', KEYS[1]) == 0
		if not free and redis.call('hexists', KEYS[1], ARGV[1]) == 0 then return redis.call('pttl', KEYS[1]) end
		redis.call('hincrby', KEYS[1], ARGV[1], 1)
		redis.call('pexpire', KEYS[1], 600000)`
	const release = `
		if redis.call('hexists', KEYS[1], ARGV[1]) == 0 then return nil end
		if redis.call('hincrby', KEYS[1], ARGV[1], -1) > 0 then return 0 end
		redis.call('del', KEYS[1])
		redis.call('publish', KEYS[2], 0)
		return 1`
	conn, waiter := harness.Dial(t, node.Addr), harness.Dial(t, node.Addr)
	followers := conn.Count("connected_slaves")
	conn.Expect("nil", "EVAL", acquire, 1, "lock", "a")
	require.GreaterOrEqual(t, conn.Do("WAIT", followers, 60_000).Int(), followers)
	conn.Expect("nil", "EVAL", acquire, 1, "lock", "a")
	require.Positive(t, waiter.Do("EVAL", acquire, 1, "lock", "b").Int())
	waiter.Expect("[subscribe released 1]", "SUBSCRIBE", "released")
	conn.Expect("nil", "EVAL", release, 2, "lock", "released", "b")
	conn.Expect("0", "EVAL", release, 2, "lock", "released", "a")
	conn.Expect("1", "EVAL", release, 2, "lock", "released", "a")
	require.Equal(t, "[message released 0]", waiter.Next().String())
}

func redissonObjects(t *testing.T, node *harness.Node) {
	const put = `
		redis.call('hset', KEYS[1], ARGV[1], struct.pack('dLc0', 0, #ARGV[2], ARGV[2]))
		return redis.call('zadd', KEYS[2], ARGV[3], ARGV[1])`
	const get = `
		local _, value = struct.unpack('dLc0', redis.call('hget', KEYS[1], ARGV[1]))
		local deadline = tonumber(redis.call('zscore', KEYS[2], ARGV[1]) or 92233720368547758)
		return deadline > tonumber(ARGV[2]) and value`
	conn := harness.Dial(t, node.Addr)
	conn.Expect("1", "EVAL", put, 2, "map", "deadlines", "k", "a\x00value", 1_700_000_000_500)
	conn.Expect("0", "SETBIT", "bloom", 729_844, 1)
	conn.Expect("OK", "READONLY")
	conn.Expect("a\x00value", "EVAL", get, 2, "map", "deadlines", "k", 1_700_000_000_499)
	conn.Expect("nil", "EVAL_RO", get, 2, "map", "deadlines", "k", 1_700_000_000_500)
	conn.Expect("1", "GETBIT", "bloom", 729_844)
	conn.Expect("1", "BITCOUNT", "bloom")
}

func stackExchange(t *testing.T, node *harness.Node) {
	conn := harness.Dial(t, node.Addr)
	conn.Expect("OK", "CLIENT", "SETNAME", "web-1(SE.Redis-v2)")
	require.Positive(t, conn.Do("CLIENT", "ID").Int())
	conn.Expect("[databases 16]", "CONFIG", "GET", "databases")
	require.ErrorContains(t, conn.Do("SENTINEL", "MASTERS").Err(), "ERR unknown command")
	require.ErrorContains(t, conn.Do("CLUSTER", "NODES").Err(), "cluster support disabled")
	require.Contains(t, conn.Do("INFO", "replication").Text, "role:")
	require.Contains(t, conn.Do("INFO", "server").Text, "redis_mode:standalone")
	conn.Expect("nil", "GET", "__Booksleeve_TieBreak")
	conn.Expect("\x00\xff\r\n\x01", "ECHO", "\x00\xff\r\n\x01")

	conn.Expect("OK", "SET", "lock", "mine", "EX", 600, "NX")
	conn.Expect("OK", "WATCH", "lock")
	conn.Expect("mine", "GET", "lock")
	conn.Expect("OK", "MULTI")
	conn.Expect("QUEUED", "DEL", "lock")
	conn.Expect("[1]", "EXEC")
}

// Laravel 10 keeps a tag as a sorted set, and later versions flush in one script.
func laravelTags(t *testing.T, node *harness.Node) {
	const flush = `
		local cursor, removed = '0', 0
		repeat
			local page = redis.call('zscan', ARGV[1], cursor, 'count', 1000)
			local keys = {}
			for i = 1, #page[2], 2 do keys[#keys + 1] = page[2][i] end
			if #keys > 0 then removed = removed + redis.call('del', unpack(keys)) end
			cursor = page[1]
		until cursor == '0'
		return removed`
	const fill = `for i = 1, 20000 do redis.call('setex', 'entry:' .. i, 600, i) redis.call('zadd', 'tag', -1, 'entry:' .. i) end`
	conn := harness.Dial(t, node.Addr)
	conn.Expect("OK", "SELECT", 1)
	conn.Expect("nil", "EVAL", fill, 0)
	conn.Expect("0", "ZREMRANGEBYSCORE", "tag", 0, 1_700_000_000)
	conn.Expect("20000", "EVAL", flush, 0, "tag")
	conn.Expect("1", "DBSIZE")
}
