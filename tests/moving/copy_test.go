package moving

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func corral(t *testing.T, flags ...string) *harness.Server {
	return harness.StartNode(t, harness.Options{Memory: true, Flags: flags}).Server
}

// in returns a connection to a database.
func in(s *harness.Server, db int) *harness.Conn {
	conn := s.Dial()
	conn.Expect("OK", "SELECT", db)
	return conn
}

func succeeds(t *testing.T, copier *harness.Process) string {
	t.Helper()
	require.Zero(t, copier.Wait(), copier.Log())
	require.Contains(t, copier.Log(), "Verified")
	return copier.Log()
}

func fails(t *testing.T, copier *harness.Process, reasons ...string) {
	t.Helper()
	require.Equal(t, 1, copier.Wait(), copier.Log())
	for _, reason := range reasons {
		require.Contains(t, copier.Log(), reason)
	}
}

func awaits(copier *harness.Process, conn *harness.Conn, want string, command ...any) {
	copier.Await(fmt.Sprint(command...), func() error {
		if got := conn.Do(command...).String(); got != want {
			return fmt.Errorf("it is %s", got)
		}
		return nil
	})
}

// addOddities writes the values that are easiest to get wrong, and collections of this size.
func addOddities(conn *harness.Conn, size int) {
	commands := [][]any{
		{"SET", "empty", ""}, {"SET", "", "no name"}, {"SET", "bin\x00\r\n\xff", "\r\n$1\r\n\x00"}, {"RPUSH", "blanks", "", "", "x", ""},
		{"ZADD", "scores", "inf", "a", "-inf", "b", "1e-300", "c", "0.1", "d", "9007199254740993", "e"}, {"SADD", "numbers", 3, 1, 2},
		{"SETRANGE", "long", 40 * size, "end"}, {"SETRANGE", "a full page", 256<<10 - 1, "x"},
		{"HSET", "wide", "a", strings.Repeat("v", 2<<20)}, {"EXPIRE", "wide", 5000},
	}
	padding := strings.Repeat("-", 60)
	for start := 0; start < size; start += 500 {
		single, paired := []any{}, []any{}
		for i := start; i < start+500; i++ {
			single = append(single, fmt.Sprint(padding, i))
			paired = append(paired, i%1000, fmt.Sprint(padding, i))
		}
		commands = append(commands, append([]any{"RPUSH", "big list"}, single...), append([]any{"SADD", "big set"}, single...),
			append([]any{"ZADD", "big zset"}, paired...), append([]any{"HSET", "big hash"}, append(single, single...)...))
	}
	commands = append(commands, []any{"EXPIRE", "big list", 5000})
	conn.Each(len(commands), func(i int) []any { return commands[i] }, nil)
}

func TestACopyBetweenCorralsKeepsWhatRedisCannotSee(t *testing.T) {
	t.Parallel()
	source, target := corral(t), corral(t)
	from, to := in(source, 3), in(target, 3)
	Fill(source.Dial(), 500)
	addOddities(from, 1000)
	for _, line := range []string{
		"BF.RESERVE ids 0.001 2", "BF.MADD ids 1 2 3 4 5 6 7", "EXPIRE ids 9000", "BF.RESERVE two-chunks 0.01 15000000", "BF.ADD two-chunks a",
		"BF.INSERT full CAPACITY 1 NONSCALING ITEMS a", "SETLOGICAL page html 1h STALE 5m TAG shoes TAG p:7", "SETLOGICAL stale v 1h", "INVALIDATE stale",
		`GUARD.SET "p\x00:" FILTER ids MATCH '[0-9]+ ?' MAXLOADS 3`,
	} {
		require.NoError(t, from.Do(anys(harness.Words(t, line))...).Err())
	}
	require.Error(t, from.Do("BF.ADD", "full", "b").Err())
	require.NoError(t, from.Do("FEED.TAKE", "shop", "holder", "fed").Err())
	from.Expect("OK", "BF.REBUILD", "COMMIT", "fed", from.Do("BF.REBUILD", "BEGIN", "fed", 0.01, 10).Text)
	target.Dial().Expect("OK", "GUARD.SET", "key:", "AUTO", "JITTER", "50%")

	require.Contains(t, succeeds(t, Copier(t, source, target)), "Feeds stay behind")
	to.Expect("1", "BF.CHECK", "fed", "a row that no feed has told the target of")
	RequireEqual(t, source, target, 0, 3)
	to.Expect("[1 1 0]", "BF.MCHECK", "ids", 1, 7, 8)
	to.Expect("[1 0]", "BF.MCHECK", "two-chunks", "a", "b")
	to.Expect("1", "BF.CHECK", "full", "still incomplete")
	to.Expect(from.Do("TRAITS.GET", "page").String(), "TRAITS.GET", "page")
	to.Expect(from.Do("GUARD.LIST").String(), "GUARD.LIST")
	require.Equal(t, "STALE", to.Do("PEEK", "stale").Items[0].Text)
	to.Expect("OK", "TAG.DEL", "shoes")
	to.Expect("0", "EXISTS", "page")
}

func anys(words []string) (args []any) {
	for _, word := range words {
		args = append(args, word)
	}
	return args
}

func TestATargetThatHoldsKeysIsRefusedUnlessItIsToBeReplaced(t *testing.T) {
	t.Parallel()
	source, target := corral(t), corral(t)
	Fill(source.Dial(), 50)
	to := target.Dial()
	Fill(to, 80)
	to.Expect("OK", "SET", Key(0), "another type")
	in(target, 9).Expect("OK", "MSET", "extra", 1, "own:1", 1)

	fails(t, Copier(t, source, target), "holds 82 keys", "--replace")
	fails(t, Copier(t, source, source, "--replace"), "one server")
	to.Expect("80", "DBSIZE")
	succeeds(t, Copier(t, source, target, "--replace", "--exclude", "own:*"))
	RequireEqual(t, source, target, 0)
	in(target, 9).Expect("[own:1]", "KEYS", "*")
}

func TestFollowingSurvivesAFlushAndALostConnection(t *testing.T) {
	t.Parallel()
	source, target := corral(t), corral(t)
	Fill(source.Dial(), 300)
	stop := Churn(t, source.Dial(), 300)
	copier := Follower(t, source, target)
	from, to := in(source, 7), in(target, 7)
	from.Expect("OK", "SET", "in a new database", 1)
	awaits(copier, to, "1", "DBSIZE")
	from.Expect("OK", "FLUSHDB")
	awaits(copier, to, "0", "DBSIZE")
	from.Expect("1", "BF.ADD", "ids", "a")
	awaits(copier, to, "1", "BF.CARD", "ids")
	for i, s := range []*harness.Server{source, target} {
		s.Dial().Expect("1", "CLIENT", "KILL", "TYPE", "pubsub")
		from.Expect("OK", "SET", "meanwhile", i)
		awaits(copier, to, fmt.Sprint(i), "GET", "meanwhile")
	}
	stop()
	copier.Terminate()
	RequireEqual(t, source, target, 0, 7)
}

func TestTheCopierStopsWhenSomethingElseWritesToTheTarget(t *testing.T) {
	t.Parallel()
	testIntruders(t, corral(t), corral(t))
}

func testIntruders(t *testing.T, source, target *harness.Server) {
	from, to := source.Dial(), target.Dial()
	from.Expect("OK", "SET", "session", "ann", "EX", 1000)
	for databases := range 2 {
		for _, write := range [][]any{{"EXPIRE", "session", 9000}, {"DEL", "session"}, {"SET", "new", 1}, {"FLUSHALL"}} {
			copier := Follower(t, source, target, "--replace")
			require.NoError(t, to.Do(write...).Err())
			moved := Contents(to)
			fails(t, copier, "something else writes to the target")
			require.Equal(t, moved, Contents(to), "%v, with %d more databases", write, databases)
		}
		in(source, 1).Expect("OK", "SET", "elsewhere", 1)
	}
}

func TestASourceThatRestartsEmptyDoesNotEmptyTheTarget(t *testing.T) {
	t.Parallel()
	source, target := corral(t), corral(t)
	Fill(source.Dial(), 20)
	copier := Follower(t, source, target)
	source.Restart()
	fails(t, copier, "the source has restarted with only 0 keys")
	target.Dial().Expect("20", "DBSIZE")
}

func TestATargetWithoutRoomFailsTheRun(t *testing.T) {
	t.Parallel()
	source := corral(t)
	Fill(source.Dial(), 20_000)
	fails(t, Copier(t, source, corral(t, "--maxmemory", "1mb")), "the target, ", "OOM")
	fails(t, Copier(t, source, corral(t, "--maxmemory", "1mb", "--evict", "any")), "the servers differ in")
}

func TestPasswordsComeFromURLsOrTheEnvironmentAndAreNeverPrinted(t *testing.T) {
	t.Parallel()
	cert := harness.NewCertificate(t)
	source := harness.StartNode(t, harness.Options{Memory: true, Password: "hunter2/@"})
	target := harness.NewNode(t, harness.Options{Memory: true, Password: "hunter3", Flags: cert.Flags()})
	target.TLS = cert.Client
	target.Restart()
	source.Dial().Expect("OK", "SET", "k", "v")
	from, to := "redis://default:hunter2%2F%40@"+source.Addr, "rediss://"+target.Addr
	shell := harness.Shell{Env: []string{"CORRAL_TARGET_PASSWORD=hunter3", "CORRAL_TARGET_TLS_CA=" + cert.File}}
	for want, urls := range map[string][]string{
		"Verified 1 key":         {from, to},
		"WRONGPASS":              {"redis://:hunter4@" + source.Addr, to},
		"CORRAL_SOURCE_PASSWORD": {"redis://" + source.Addr, to},
		"%2F":                    {"redis://:hunter2/@@" + source.Addr, to},
		"name none":              {from + "/1", to},
		"unexpected argument":    {from, to, from},
		"give rediss://":         {"redis://:hunter3@" + target.Addr, to},
	} {
		stdout, stderr, _ := shell.Try(append([]string{harness.Binary(t), "copy"}, urls...)...)
		require.Contains(t, stdout+stderr, want)
		require.NotContains(t, stdout+stderr, "hunter")
	}
}

func TestAFilterIsLoadedWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	conn := corral(t, "--maxmemory", "60mb").Dial()
	conn.Expect("OK", "BF.RESERVE", "from", 0.01, 15_000_000)
	conn.Expect("1", "BF.ADD", "from", "new")
	conn.Expect("1", "BF.ADD", "to", "old")
	first := conn.Do("BF.SCANDUMP", "from", 0).Items
	last := conn.Do("BF.SCANDUMP", "from", first[0].Text).Items
	load := func(key string, chunk []harness.Reply) error {
		return conn.Do("BF.LOADCHUNK", key, chunk[0].Text, chunk[1].Text).Err()
	}
	require.ErrorContains(t, load("to", last), "start again from the first")
	require.ErrorContains(t, load("to", []harness.Reply{first[0], last[1]}), "the iterator")
	require.ErrorContains(t, load("to", []harness.Reply{last[0], {Text: last[1].Text[1:]}}), "damaged")
	require.NoError(t, load("to", first))
	require.Error(t, conn.Do("BF.REBUILD", "COMMIT", "to", 0).Err())
	conn.Expect("[1 0]", "BF.MCHECK", "to", "old", "new")
	require.NoError(t, load("to", last))
	conn.Expect("[0 1]", "BF.MCHECK", "to", "old", "new")
	require.NoError(t, load("third", first))
	require.ErrorContains(t, load("fourth", first), "OOM")
}
