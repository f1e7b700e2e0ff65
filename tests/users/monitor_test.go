package users

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func TestMonitorShowsEachCommandOnceAndNoSecret(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t, harness.Options{Memory: true, Password: password})
	monitor, conn := node.Dial(), harness.Dial(t, node.Addr)
	monitor.Expect("OK", "MONITOR")
	const script = "redis.call('get', 'k') redis.call('select', 3) return redis.call('incr', 'n')" // it is run twice: as a read, and in the log
	for _, call := range [][]any{
		{"AUTH", password}, {"HELLO", 2, "AUTH", "default", password}, {"CONFIG", "SET", "requirepass", password},
		{"SET", "k", "a\"\r\n\xff"}, {"SELECT", 2}, {"EVALSHA", "none", 0}, {"EVAL", script, 0}, {"MULTI"}, {"GET", "k"}, {"EXEC"},
		{"ECHO", strings.Repeat("x", 4100)},
	} {
		conn.Queue(call...)
	}
	require.NoError(t, conn.Flush())
	stamp := regexp.MustCompile(`^\d{10}\.\d{6} `)
	for _, want := range []string{
		`[0 @] "AUTH" "(redacted)"`, `[0 @] "HELLO"` + strings.Repeat(` "(redacted)"`, 4), `[0 @] "SET" "k" "a\"\r\n\xff"`, `[2 @] "SELECT" "2"`,
		`[2 @] "EVALSHA" "none" "0"`, `[2 @] "EVAL" "` + script + `" "0"`, `[2 lua] "get" "k"`, `[2 lua] "select" "3"`, `[3 lua] "incr" "n"`,
		`[2 @] "MULTI"`, `[2 @] "GET" "k"`, `[2 @] "EXEC"`, `[2 @] "ECHO" "` + strings.Repeat("x", 4096) + `... (4 more bytes)"`,
	} {
		line := monitor.Next().Text
		require.Regexp(t, stamp, line)
		require.Equal(t, strings.Replace(want, "@", conn.LocalAddr().String(), 1), stamp.ReplaceAllString(line, ""))
	}
	converse(t, node.Dial(), "CLIENT LIST", "(?s).* flags=O ")
	monitor.Send("RESET")
	for monitor.Next().Text != "RESET" {
		continue
	}
	node.Dial().Expect("PONG", "PING")
	monitor.Expect("OK", "AUTH", password)
}

func TestAMonitorThatDoesNotReadIsClosed(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t, harness.Options{Memory: true})
	monitor := node.Dial()
	monitor.Expect("OK", "MONITOR")
	call := append([]any{"EXISTS"}, slices.Repeat([]any{strings.Repeat("k", 4000)}, 15)...)
	node.Dial().Each(1000, func(int) []any { return call }, nil)
	node.WaitLog("has left 32 MiB of messages unread")
	requireClosed(t, monitor)
}

// errorsOfScripts runs scripts that fail in each way, and returns what INFO has counted.
func errorsOfScripts(conn *harness.Conn) string {
	conn.Do("SET", "k", "text")
	for _, script := range []string{
		"redis.pcall('lpush', 'k', 1) redis.pcall('lpush', 'k', 1) return 1",
		"return redis.call('lpush', 'k', 1)",
		"return redis.pcall('lpush', 'k', 1)",
		"return redis.error_reply('MINE oh')",
		"redis.pcall('llen', 'k') redis.call('set', 'a', 1) error('oh')",
	} {
		conn.Do("EVAL", script, 0)
	}
	counts := regexp.MustCompile(`(errorstat_.*\d)|cmdstat_eval:.*(failed_calls=\d+)`)
	var found []string
	for line := range strings.Lines(conn.Do("INFO", "errorstats", "commandstats").Text) {
		if match := counts.FindStringSubmatch(line); match != nil {
			found = append(found, match[1]+match[2])
		}
	}
	slices.Sort(found)
	return strings.Join(found, " ")
}

func TestScriptsErrorsAreCountedOnce(t *testing.T) {
	t.Parallel()
	require.Equal(t, "errorstat_ERR:count=1 errorstat_MINE:count=1 errorstat_WRONGTYPE:count=5 failed_calls=4",
		errorsOfScripts(harness.StartNode(t, harness.Options{Memory: true}).Dial()))
}

func TestCommandListFiltersAndClientListDescribesATransaction(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t, harness.Options{Memory: true})
	converse(t, node.Dial(), "WATCH a b", "OK", "MULTI", "OK", "GET a", "QUEUED")
	converse(t, node.Dial(),
		"CLIENT LIST", `(?s).* fd=\d+ .* multi=1 watch=2 qbuf=[1-9].* multi-mem=[1-9]`,
		"COMMAND LIST FILTERBY PATTERN TAG.[DL]*", `\[tag.del tag.list\]`,
		"COMMAND LIST FILTERBY ACLCAT Transaction", `\[multi exec discard watch unwatch\]`,
		"COMMAND LIST FILTERBY ACLCAT nothing", `\[\]`, "COMMAND LIST FILTERBY MODULE bf", `\[\]`, "COMMAND LIST FILTERBY", "-ERR syntax")
}
