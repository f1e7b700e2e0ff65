//go:build !race

// Package limits tests the rows of docs/limits.md that no test of their feature
// does, at the limit and past it, and what floods do to a node. They move
// gigabytes, which is too much for the race detector.
package limits

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func start(t *testing.T, flags ...string) *harness.Node {
	t.Parallel()
	return harness.StartNode(t, harness.Options{Memory: true, Flags: append([]string{"--maxmemory", "2GiB"}, flags...)})
}

func text(n int) string { return strings.Repeat("x", n) }

// numbered returns n different names of one length.
func numbered(prefix string, n int) (names []any) {
	for i := range n {
		names = append(names, fmt.Sprintf("%s%07d", prefix, i))
	}
	return names
}

func join(words ...any) func(more []any) []any {
	return func(more []any) []any { return slices.Concat(words, more) }
}

// A limit is a number that a command may carry, and a part of the error past it.
type limit struct {
	most    int
	refusal string
	command func(n int) []any
}

// requireLimits tries each past its limit, which must change nothing, and then at it.
func requireLimits(t *testing.T, node *harness.Node, limits map[string]limit) {
	for name, l := range limits {
		conn := node.Dial()
		before := conn.Do("DBSIZE").Int()
		assert.ErrorContains(t, conn.Do(l.command(l.most+1)...).Err(), l.refusal, name)
		assert.Equal(t, before, conn.Do("DBSIZE").Int(), name)
		assert.NoError(t, conn.Do(l.command(l.most)...).Err(), name)
		conn.Close()
	}
}

// ending makes a command of words and a last argument that is format applied to n.
func ending(format string, words ...any) func(n int) []any {
	return func(n int) []any { return join(words...)([]any{fmt.Sprintf(format, n)}) }
}

// sized makes a command of words and a last argument of n bytes.
func sized(words ...any) func(n int) []any {
	return func(n int) []any { return join(words...)([]any{text(n)}) }
}

func TestLoadsAndGuards(t *testing.T) {
	node := start(t)
	node.Dial().Expect("OK", "SET", "held", "v")
	requireLimits(t, node, map[string]limit{
		"ttl":        {3653, "10 years", ending("%dd", "SETLOGICAL", "a", "v")},
		"bare ttl":   {30 * 86400, "30 days", ending("%d", "SETLOGICAL", "b", "v")},
		"STALE":      {3653, "10 years", ending("%dd", "SETLOGICAL", "c", "v", 1, "STALE")},
		"JITTER":     {3653, "10 years", ending("%dd", "SETLOGICAL", "d", "v", "1h", "JITTER")},
		"LOCK":       {3600_000, "1h", ending("%dms", "GETORLOCK", "e", "LOCK")},
		"EXTENDLOCK": {3600_000, "1h", ending("%dms", "EXTENDLOCK", "e", 1)},
		"WAIT":       {60_000, "60s", ending("%dms", "GETORLOCK", "held", "WAIT")},
		"ID":         {128, "limit of 128", sized("GETORLOCK", "f", "ID")},
		"prefix":     {256, "limit of 256", sized("GUARD.SET")},
		"FILTER":     {1024, "limit of 1024", sized("GUARD.SET", "p:", "FILTER")},
		"MATCH":      {1024, "limit of 1024", sized("GUARD.SET", "p:", "MATCH")},
		"ABSENTAS":   {1024, "limit of 1024", sized("GUARD.SET", "p:", "ABSENTAS")},
		"steps":      {998, "limit of 4000", ending("a{1000}b{1000}c{1000}d{%d}", "GUARD.SET", "p:", "MATCH")},
		"MAXLOADS":   {1_000_000, "1000000", ending("%d", "GUARD.SET", "p:", "MAXLOADS")},
		"RATE":       {1_000_000, "1000000", ending("%d", "GUARD.SET", "p:", "RATE")},
		"BREAKER":    {10_000, "10000", ending("%d", "GUARD.SET", "p:", "BREAKER")},
	})
}

func TestConnectionsAndPushes(t *testing.T) {
	requireLimits(t, start(t), map[string]limit{
		"name":     {1024, "1024 bytes", sized("CLIENT", "SETNAME")},
		"library":  {1024, "1024 bytes", sized("CLIENT", "SETINFO", "LIB-NAME")},
		"channel":  {33 << 10, "limit of 33792", sized("SUBSCRIBE")},
		"publish":  {33 << 10, "limit of 33792", func(n int) []any { return []any{"PUBLISH", text(n), "m"} }},
		"pattern":  {1024, "limit of 1024", sized("PSUBSCRIBE")},
		"prefix":   {256, "limit of 256", sized("CLIENT", "TRACKING", "ON", "BCAST", "PREFIX")},
		"prefixes": {1000, "at most 1000", tracking},
		"watches":  {250_000, "OVERLOADED", func(n int) []any { return join("WATCH")(numbered("", n)) }},
	})
}

func tracking(prefixes int) []any {
	command := []any{"CLIENT", "TRACKING", "ON", "BCAST"}
	for _, prefix := range numbered("", prefixes) {
		command = append(command, "PREFIX", prefix)
	}
	return command
}

func TestValuesAndFilters(t *testing.T) {
	node := start(t)
	conn := node.Dial()
	conn.Expect("OK", "MSET", "4095", text(4095), "4096", text(4096), "2MiB", text(2<<20))
	conn.Expect("1", "SADD", "set", "a")
	requireLimits(t, node, map[string]limit{
		"LCS":    {4095, "limit of 16777216", func(n int) []any { return []any{"LCS", "4095", n, "LEN"} }},
		"BITOP":  {2048, "4 GiB", func(n int) []any { return join("BITOP", "OR", "out")(slices.Repeat([]any{"2MiB"}, n)) }},
		"SELECT": {15, "out of range", ending("%d", "SELECT")},
		"picks":  {1 << 20, "limit of 1048576", ending("-%d", "SRANDMEMBER", "set")},

		"capacity":   {1 << 30, "1073741824", ending("%d", "BF.RESERVE", "f", 0.99)},
		"error rate": {12, "1e-12", func(n int) []any { return []any{"BF.RESERVE", "g", fmt.Sprint("1e-", n), 10} }},
		"expansion":  {32768, "32768", ending("%d", "BF.RESERVE", "h", 0.01, 10, "EXPANSION")},
	})
}

func TestTheLongestStringAndReply(t *testing.T) {
	const most = 512 << 20
	conn := start(t).Dial()
	conn.Expect(fmt.Sprint(most), "SETRANGE", "k", most-1, "x")
	conn.Expect("0", "SETBIT", "k", 8*most-1, 1)
	for _, command := range [][]any{{"APPEND", "k", "x"}, {"SETRANGE", "k", most, "x"}, {"SETBIT", "k", 8 * most, 1}} {
		require.ErrorContains(t, conn.Do(command...).Err(), "ERR", command)
	}
	conn.Expect("OK", "SET", "more", text(2<<20))
	require.ErrorContains(t, conn.Do("MGET", "more", "k").Err(), "512 MiB")
	conn.Expect(fmt.Sprint(most), "STRLEN", "k")
}

func TestScripts(t *testing.T) {
	eval := func(source func(n int) string) func(int) []any {
		return func(n int) []any { return []any{"EVAL", source(n), 0} }
	}
	running := func(format string) func(int) []any {
		return eval(func(n int) string { return fmt.Sprintf(format, n) })
	}
	const nested = "local t = {} for i = 2, %d do t = {t} end return "
	node := start(t)
	requireLimits(t, node, map[string]limit{
		"source": {256 << 10, "256 KiB", eval(func(n int) string { return strings.Repeat(" ", n) })},
		"locals": {200, "200 local", eval(func(n int) string { return strings.Repeat("local a ", n) })},
		"upvalues": {60, "60 upvalues", eval(func(n int) string {
			names := strings.ReplaceAll(strings.Trim(fmt.Sprint(numbered("v", n)), "[]"), " ", ",")
			return "local " + names + " local function f() return " + names + " end"
		})},
		"unpack": {8000, "too many results", running("unpack({}, 1, %d)")},
		"JSON":   {1000, "nesting", running(nested + "cjson.encode(t)")},
		"result": {1000, "stack limit", running(nested + "t")},
	})

	conn := node.Dial()
	const recursion = "local function f(n) if n == 0 then return 0 end return 1 + f(n - 1) end return f(tonumber(ARGV[1]))"
	conn.Expect("4000", "EVAL", recursion, 0, 4000)
	require.ErrorContains(t, conn.Do("EVAL", recursion, 0, 20_000).Err(), "stack overflow")

	conn.Expect("nil", "EVAL", "for i = 1, 17 do redis.log(redis.LOG_WARNING, ('z'):rep(1025)) end", 0)
	require.Equal(t, 16, strings.Count(node.Log(), strings.Repeat("z", 1024)))
	require.NotContains(t, node.Log(), strings.Repeat("z", 1025))
}

func TestTheNumberOfGuards(t *testing.T) {
	conn := start(t).Dial()
	conn.Each(10_000, func(i int) []any { return []any{"GUARD.SET", fmt.Sprint(i, ":")} }, nil)
	require.ErrorContains(t, conn.Do("GUARD.SET", "more:").Err(), "limit of 10000 guards")
	conn.Expect("OK", "GUARD.SET", "0:", "MAXLOADS", 1)
}

func TestTheNumberOfLocks(t *testing.T) {
	conn := start(t).Dial()
	conn.Each(500_000, func(i int) []any { return []any{"GETORLOCK", i, "LOCK", "1h"} }, nil)
	require.ErrorContains(t, conn.Do("GETORLOCK", "more").Err(), "OVERLOADED")
}

func TestTheTokensOfOneKey(t *testing.T) {
	conn := start(t).Dial()
	for granted, middleFills := range map[int]string{64: "1", 65: "0"} {
		var tokens []string
		for len(tokens) < granted {
			tokens = append(tokens, conn.Do("GETORLOCK", granted, "LOCK", "1ms", "WAIT", 10).Items[2].Text)
			tokens = slices.DeleteFunc(tokens, func(token string) bool { return token == "" })
		}
		conn.Expect(middleFills, "FILL", granted, tokens[32], "v", "1h")
	}
}

func TestTheMessageOfAFailure(t *testing.T) {
	conn := start(t).Dial()
	for _, size := range []int{256, 257} {
		token := conn.Do("GETORLOCK", size).Items[2].Text
		conn.Queue("MULTI") // in one step, since the back-off is short
		conn.Queue("UNLOCK", size, token, "FAILED", text(size))
		conn.Queue("GETORLOCK", size)
		conn.Send("EXEC")
		require.Equal(t, "[OK QUEUED QUEUED [1 -ORIGINDOWN "+text(256)+"]]", fmt.Sprint([]harness.Reply{conn.Next(), conn.Next(), conn.Next(), conn.Next()}))
	}
}

func TestTheSizeOfATransaction(t *testing.T) {
	conn, nearlyHalf := start(t).Dial(), text(32<<20-256)
	for last, want := range map[string]string{"v": "[OK OK OK]", text(512): "-EXECABORT"} {
		conn.Expect("OK", "MULTI")
		conn.Expect("QUEUED", "SET", "a", nearlyHalf)
		conn.Expect("QUEUED", "SET", "b", nearlyHalf)
		require.Regexp(t, "^QUEUED|limit of 64 MiB", conn.Do("SET", "c", last).String())
		require.Contains(t, conn.Do("EXEC").String(), want)
	}
	conn.Expect("v", "GET", "c")
}

func TestACommandBeforeAuth(t *testing.T) {
	t.Parallel()
	conn := harness.Dial(t, harness.StartNode(t, harness.Options{Memory: true, Password: "secret"}).Addr)
	framing := len(harness.AppendCommand(nil, "ECHO", text(60_000))) - 60_000
	require.ErrorContains(t, conn.Do("ECHO", text(64<<10-framing)).Err(), "NOAUTH")
	require.ErrorContains(t, conn.Do("ECHO", text(64<<10-framing+1)).Err(), "unauthenticated bulk length")
}

func TestANodesPatternsAndPrefixes(t *testing.T) {
	node := start(t)
	require.NoError(t, node.Dial().Do(join("PSUBSCRIBE")(numbered("", 10_000))...).Err())
	require.ErrorContains(t, node.Dial().Do("PSUBSCRIBE", "more").Err(), "OVERLOADED")
	for range 100 {
		node.Dial().Expect("OK", tracking(1000)...)
	}
	require.ErrorContains(t, node.Dial().Do(tracking(1)...).Err(), "OVERLOADED")
}

func TestANodesSubscriptions(t *testing.T) {
	node, name := start(t), text(32<<10-256)
	for _, conn := range harness.DialMany(t, 8, node.Addr) {
		conn.Each(512, func(i int) []any { return []any{"SUBSCRIBE", fmt.Sprintf("%03d%s", i, name[3:])} }, nil)
	}
	require.ErrorContains(t, node.Dial().Do("SUBSCRIBE", "more").Err(), "128 MiB")
}

func TestWhatSortHandles(t *testing.T) {
	conn := start(t).Dial()
	conn.Expect("16", join("RPUSH", "names")(slices.Repeat([]any{"k"}, 16))...)
	sortBy := []any{"SORT", "names", "BY", "*", "ALPHA", "LIMIT", 0, 1}
	store := []any{"SORT", "names", "BY", "nosort", "GET", "*", "STORE", "out"}
	conn.Do("SETRANGE", "k", 28<<20+400<<10, "x") // a list counts an eighth more than its elements
	conn.Expect("16", store...)
	conn.Expect("1", "DEL", "out")
	conn.Do("SETRANGE", "k", 28<<20+500<<10, "x")
	require.ErrorContains(t, conn.Do(store...).Err(), "result is over the limit of 512 MiB")
	conn.Do("SETRANGE", "k", 32<<20-len("k")-1, "x") // each value counts with its key
	conn.Expect("[k]", sortBy...)
	conn.Do("APPEND", "k", "x")
	require.ErrorContains(t, conn.Do(sortBy...).Err(), "sort by are over the limit of 512 MiB")
	conn.Expect("0", "EXISTS", "out")
}

func TestTheSizeOfACommand(t *testing.T) {
	conn, half := start(t).Dial(), text(32<<20)
	rest := 64<<20 - len(harness.AppendCommand(nil, "MSET", "a", half, "b", half)) + len(half)
	conn.Expect("OK", "MSET", "a", half, "b", half[:rest])
	whole := harness.AppendCommand(nil, "MSET", "a", half, "b", half[:rest+1])
	_, err := conn.Write(whole[:len(whole)-rest])
	require.NoError(t, err)
	require.ErrorContains(t, conn.Next().Err(), "limit of 64 MiB")
}
