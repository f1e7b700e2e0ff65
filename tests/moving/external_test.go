//go:build external

package moving

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func eachPeer(t *testing.T, test func(t *testing.T, folder string)) {
	t.Parallel()
	for _, folder := range []string{harness.Redis8, harness.Valkey} {
		t.Run(folder, func(t *testing.T) {
			t.Parallel()
			test(t, folder)
		})
	}
}

// moveUnderWrites switches as the manual says.
func moveUnderWrites(t *testing.T, source, target *harness.Server, keys int) {
	stops := []func(){Churn(t, source.Dial(), keys), Churn(t, in(source, 15), 100)}
	copier := Follower(t, source, target)
	from := source.Dial()
	require.NoError(t, from.Do("LPUSH", "big list", "late").Err())
	awaits(copier, target.Dial(), from.Do("LLEN", "big list").Text, "LLEN", "big list")
	for _, stop := range stops {
		stop()
	}
	copier.Signal(syscall.SIGINT)
	succeeds(t, copier)
	RequireEqual(t, source, target, 0, 15)
}

// The source is as a managed one: it has no replication, DUMP, CONFIG or scripts.
func TestKeysMoveToCorralAndBackUnderWrites(t *testing.T) {
	eachPeer(t, func(t *testing.T, folder string) {
		const keys = 20_000
		peer, node := harness.StartRedis(t, folder), corral(t)
		if folder == harness.Valkey {
			node = harness.StartCluster(t, harness.Options{}).Followers()[0].Server
		}
		conn := peer.Dial()
		Fill(conn, keys)
		addOddities(conn, 2000)
		Fill(in(peer, 15), 100)
		conn.Expect("OK", "ACL", "SETUSER", "default", "-psync", "-sync", "-dump", "-config", "-debug", "-@scripting")
		moveUnderWrites(t, peer, node, keys)
		moveUnderWrites(t, node, harness.StartRedis(t, folder), keys)
	})
}

func TestAHugeCollectionAppearsWholeAndInBoundedMemory(t *testing.T) {
	t.Parallel()
	const elements, size = 2000, 100 << 10
	source, target := harness.StartRedis(t, harness.Redis8), corral(t)
	from, to := source.Dial(), target.Dial()
	from.Expect("OK", "SET", "queue", "not yet")
	addOddities(in(source, 1), 70_000)
	copier := Follower(t, source, target)
	from.Each(elements, func(int) []any { return []any{"RPUSH", "next", strings.Repeat("x", size)} }, nil)
	from.Expect("OK", "RENAME", "next", "queue")
	copier.Await("the list", func() error {
		length := to.Do("LLEN", "queue")
		if length.Err() == nil {
			require.EqualValues(t, elements, length.Int())
		}
		return length.Err()
	})
	require.Less(t, copier.OwnRSS(), int64(elements*size/3))
	copier.Terminate()
	RequireEqual(t, source, target, 1)
}

func TestWhatCannotComeAcrossIsListedAndFailsTheRun(t *testing.T) {
	eachPeer(t, func(t *testing.T, folder string) {
		source, target := harness.StartRedis(t, folder, "--databases", "20"), corral(t)
		from := source.Dial()
		for _, command := range [][]any{
			{"SET", "fine", "HYLL is only a word here"}, {"XADD", "x:jobs", "*", "a", 1}, {"PFADD", "x:visitors", "ann"},
			{"HSET", "x:cart", "a", 1, "b", 2}, {"HEXPIRE", "x:cart", 1000, "FIELDS", 1, "b"}, {"HSET", "plain", "a", 1},
			{"SET", "x:" + strings.Repeat("k", 32<<10), 1}, {"SADD", "x:blob", strings.Repeat("v", 32<<20+1)},
		} {
			require.NoError(t, from.Do(command...).Err())
		}
		in(source, 17).Expect("OK", "SET", "x:high", 1)
		fails(t, Copier(t, source, target, "--follow"), `Streams: "x:jobs" in database 0`, `HyperLogLogs: "x:visitors" in database 0`+"\n",
			`has a ttl: "x:cart" in database 0`+"\n", "Keys of over 32 KiB", `32 MiB: "x:blob"`, `"x:high" in database 17`, "Cure: ", "--exclude")
		target.Dial().Expect("2", "DBSIZE")
		target.Dial().Expect("OK", "MSET", "x:jobs", 1, "x:visitors", 2, "x:cart", 3, "x:blob", 4)
		fails(t, Copier(t, source, target, "--replace"), "untouched on the target")
		target.Dial().Expect("[1 2 3 4]", "MGET", "x:jobs", "x:visitors", "x:cart", "x:blob")

		copier := Follower(t, source, target, "--replace", "--exclude", "x:*")
		require.NoError(t, from.Do("HEXPIRE", "plain", 1000, "FIELDS", 1, "a").Err())
		copier.WaitLog("the source now has some")
		target.Dial().Expect("1", "HGET", "plain", "a")
		require.NoError(t, from.Do("HPERSIST", "plain", "FIELDS", 1, "a").Err())
		copier.Terminate()
		target.Dial().Expect("1", "HGET", "plain", "a")
	})
}

func TestACopyBackToRedisSaysWhatIsLost(t *testing.T) {
	t.Parallel()
	source, target := corral(t), harness.StartRedis(t, harness.Redis8)
	from, to := source.Dial(), target.Dial()
	from.Expect("OK", "SETLOGICAL", "fresh", "v", "1h", "TAG", "a")
	from.Expect("OK", "SETLOGICAL", "stale", "v", "1h")
	from.Expect("1", "INVALIDATE", "stale")
	from.Expect("1", "BF.ADD", "ids", 1)
	from.Expect("OK", "GUARD.SET", "p:", "MAXLOADS", 3)
	fails(t, Copier(t, source, target), `Corral's filters: "ids"`, "and --exclude it")
	to.Expect("OK", "SET", "ids", "built again")
	fails(t, Copier(t, source, target, "--replace"), `Corral's filters: "ids"`)
	log := succeeds(t, Copier(t, source, target, "--replace", "--exclude", "ids"))
	require.Contains(t, log, "lose their tags")
	require.Contains(t, log, "GUARD.SET p: MAXLOADS 3")
	to.Expect("[v nil built again]", "MGET", "fresh", "stale", "ids")
	to.Expect(from.Do("TRAITS.GET", "fresh").Items[1].Text, "PEXPIRETIME", "fresh")
}

func TestTheWayBackSparesWhatStayedOnRedis(t *testing.T) {
	t.Parallel()
	source, target := corral(t), harness.StartRedis(t, harness.Redis8, "--databases", "20")
	from, to := source.Dial(), target.Dial()
	to.Each(2000, func(i int) []any { return []any{"HSET", "wide", i, 1} }, nil)
	long := strings.Repeat("k", 32<<10+1)
	for _, command := range [][]any{
		{"XADD", "jobs", "*", "a", 1}, {"PFADD", "visitors", "ann"}, {"HEXPIRE", "wide", 1000, "FIELDS", 1, 7}, {"MSET", long, 1, "deleted since", 1},
	} {
		require.NoError(t, to.Do(command...).Err())
	}
	in(target, 17).Expect("OK", "SET", "high", 1)

	copier := Follower(t, source, target, "--replace")
	to.Expect("1", "PFADD", "visitors", "bob")
	in(source, 1).Expect("OK", "SET", "jobs", "a push names no database")
	awaits(copier, in(target, 1), "1", "DBSIZE")
	copier.Terminate()
	require.Regexp(t, `(?s)These stay on the target.*"wide".*HyperLogLogs: "visitors".*"high".*32 KiB.*Streams: "jobs".*Verified`, copier.Log())
	to.Expect("0", "EXISTS", "deleted since")

	from.Expect("OK", "SET", "visitors", 2)
	fails(t, Copier(t, source, target, "--replace"), `copied back: "visitors"`)
	to.Expect("2", "PFCOUNT", "visitors")
	to.Expect("3", "EXISTS", "jobs", "wide", long)
	in(target, 17).Expect("1", "DBSIZE")
}

// fromManual returns the first group of a pattern in the page on moving.
func fromManual(t *testing.T, pattern string) string {
	found := regexp.MustCompile(pattern).FindStringSubmatch(harness.Manual(t)["docs/moving.md"])
	require.NotNil(t, found, pattern)
	return found[1]
}

func TestTheManualsUsersCanCopy(t *testing.T) {
	t.Parallel()
	reader, writer := fromManual(t, `(user source .*)`), fromManual(t, `(user target .*)`)
	const admin = "user default on nopass ~* &* +@all\n"
	redisUsers := harness.WriteFile(t, admin+reader+"\n"+writer+"\n")
	corralUsers := harness.WriteFile(t, admin+"user shop on >s3cret ~shop:* +@all\n"+
		reader+" "+fromManual(t, "add `(.*?)` to its user")+"\n"+writer+" "+fromManual(t, "`([^`]*)` to that of a Corral target"))
	copyAs := func(user string, source, target *harness.Server) *harness.Process {
		return harness.Spawn(t, harness.Binary(t), "copy", "redis://source:s3cret@"+source.Addr, "redis://"+user+":s3cret@"+target.Addr, "--follow", "--replace")
	}
	peer := harness.StartRedis(t, harness.Redis8, "--aclfile", redisUsers)
	first, second := corral(t, "--aclfile", corralUsers), corral(t, "--aclfile", corralUsers)
	Fill(peer.Dial(), 30)
	addOddities(in(peer, 1), 1000)
	first.Dial().Expect("OK", "GUARD.SET", "p:", "MAXLOADS", 3)
	fails(t, copyAs("shop", peer, first), "NOPERM", "corral-copy:staging")
	for i, pair := range [][2]*harness.Server{{peer, first}, {first, second}, {second, peer}} {
		copier := copyAs("target", pair[0], pair[1])
		copier.WaitLog("Following changes")
		pair[0].Dial().Expect("OK", "SET", "late", i)
		copier.Terminate()
		RequireEqual(t, pair[0], pair[1], 0, 1)
	}
}

func TestTheManualsRecipeBringsAnRDBFileIn(t *testing.T) {
	t.Parallel()
	backups := t.TempDir()
	source, target := harness.StartRedis(t, harness.Redis8, "--dir", backups), corral(t)
	Fill(source.Dial(), 100)
	source.Dial().Expect("OK", "SAVE")
	recipe := strings.NewReplacer(
		"6390", harness.Port(harness.FreeAddr(t)), "/backups", backups, "10.0.0.1:6379", target.Addr, "corral copy", harness.Binary(t)+" copy",
	).Replace(fromManual(t, "(?s)```sh\n(redis-server .*?)```"))
	slowRedis := fmt.Sprintf("redis-server() { sleep 0.3; exec %q \"$@\"; }\n", harness.Tool(t, harness.Redis8, "redis-server"))
	require.Contains(t, harness.Run(t, "bash", "-c", slowRedis+recipe), "Verified 100 keys")
	RequireEqual(t, source, target, 0)
}

func TestRedisAsATargetIsWatchedToo(t *testing.T) {
	t.Parallel()
	testIntruders(t, corral(t), harness.StartRedis(t, harness.Redis8))
}

// Redis 6 has no PEXPIRETIME, and no Redis pushes anything for a SWAPDB.
func TestAnOlderRedisIsFollowedThroughASwap(t *testing.T) {
	t.Parallel()
	source, target := harness.StartRedis(t, harness.Redis7, "--rename-command", "PEXPIRETIME", ""), corral(t)
	from, to := source.Dial(), in(target, 2)
	from.Expect("OK", "SET", "session", "ann", "EX", 1000)
	copier := Follower(t, source, target)
	from.Expect("OK", "SWAPDB", 0, 2)
	awaits(copier, to, "ann", "GET", "session")
	copier.Terminate()
	require.InDelta(t, in(source, 2).Do("TTL", "session").Int(), to.Do("TTL", "session").Int(), 5)
}

func TestTheFirstReleaseCanBeASource(t *testing.T) {
	t.Parallel()
	source, target := harness.StartNode(t, harness.Options{Memory: true, Program: harness.FirstRelease(t)}).Server, corral(t)
	Fill(source.Dial(), 100)
	require.Contains(t, succeeds(t, Copier(t, source, target)), "not on rules 2")
	RequireEqual(t, source, target, 0)
}

func TestDebiansFileStartsANodeHoweverItIsSaved(t *testing.T) {
	t.Parallel()
	content, err := os.ReadFile(filepath.Join(harness.ToolsDir(t), "debian-redis", "etc", "redis", "redis.conf"))
	require.NoError(t, err)
	edited := strings.Replace(string(content), "# requirepass foobared", "requirepass 'two words'", 1) + "maxmemory 256mb"
	for name, text := range map[string]string{"as it is": string(content), "edited": edited, "edited on Windows": "\ufeff" + strings.ReplaceAll(edited, "\n", "\r\n")} {
		addr := harness.FreeAddr(t)
		node := start(serve(t, "--config", harness.WriteFile(t, text), "--port", harness.Port(addr), "--dir", t.TempDir()))
		conn := harness.Dial(t, addr)
		if name != "as it is" {
			conn.Expect("OK", "AUTH", "two words")
			awaits(node, conn, "[maxmemory 268435456]", "CONFIG", "GET", "maxmemory")
		}
		conn.Expect("OK", "SET", "k", "v")
		require.Contains(t, node.Log(), "daemonize is ignored")
		require.Regexp(t, `ignored=".* tcp-backlog`, node.Log())
	}
}

// Every setting that a server has is known, and so is all that CONFIG REWRITE adds to a file.
func TestAFileThatRedisHasWrittenStartsANode(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{harness.Redis7, harness.Redis8, harness.Valkey} {
		addr := harness.FreeAddr(t)
		file := harness.WriteFile(t, "bind 127.0.0.1\nsave ''\nrequirepass pw\nport "+harness.Port(addr)+"\ndir "+t.TempDir())
		peer := harness.Spawn(t, harness.Tool(t, folder, "redis-server"), file)
		peer.WaitLog("Ready to accept")
		conn := harness.Dial(t, addr)
		conn.Expect("OK", "AUTH", "pw")
		conn.Expect("OK", "ACL", "SETUSER", "app", "on", ">other", "~app:*", "+@read")
		conn.Expect("OK", "CONFIG", "REWRITE")
		var every strings.Builder
		for pair := range slices.Chunk(conn.Do("CONFIG", "GET", "*").Items, 2) {
			fmt.Fprintf(&every, "%s %q\n", pair[0].Text, pair[1].Text)
		}
		peer.Terminate()

		for _, config := range []string{harness.WriteFile(t, every.String()), file} {
			node := start(serve(t, "--config", config))
			conn = harness.Dial(t, addr)
			conn.Expect("OK", "AUTH", "pw")
			require.Equal(t, "no", setting(conn, "appendonly"))
			if config == file {
				conn.Expect("OK", "AUTH", "app", "other")
			}
			node.Terminate()
		}
	}
}
