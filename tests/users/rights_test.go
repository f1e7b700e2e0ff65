package users

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

const appUser = "app +@all ~own:* %R~read:* &own:* &__keyevent@0__:set"

func TestOptionsTagsAndPrefixesNeedRights(t *testing.T) {
	t.Parallel()
	node, _ := startWith(t, appUser)
	const noTag, noPrefix, notAll = "-NOPERM .* a tag", "-NOPERM .* under a prefix", "-NOPERM .* every key, which"
	converse(t, node.Dial(), "GUARD.SET other: MAXLOADS 1", "OK", "MSET other:1 secret read:1 shared", "OK")
	converse(t, logIn(t, node.Addr, "app"),
		"GETORLOCK own:a FILTER other:f 1", noKey,
		"GETORLOCK own:a FILTER read:f 1 FILTER other:f 1", noKey,
		"GETORLOCK own:a ID filter FRESH filter other:f 1", noKey,
		"GETORLOCK own:a INSIDE other:p 1", noKey,
		"GETORLOCK own:a INSIDE read:p 1", noKey,
		"GETORLOCK read:1", noKey,
		"GETORLOCK own:a FILTER read:f inside LOCK 1s", `\[LOAD`,
		"PEEK read:1", `\[HIT shared`,
		"SETLOGICAL own:b tag 1m TAG own:t", "OK",
		"SETLOGICAL own:b v 1m STALE 1m TAG own:t TAG other:t", noTag,
		"FILLABSENT own:c 1 TAG other:t", noTag,
		"TAG.DEL own:t other:t", noTag,
		"TAG.FLUSH", notAll,
		"PREFIX.DEL own", noPrefix,
		"PREFIX.INVALIDATE read:", noPrefix,
		"PREFIX.DEL own:b", "1",
		"GUARD.SET *:x: MAXLOADS 1", notAll,
		"GUARD.SET own: FILTER other:f", noKey,
		"GUARD.SET own:*: MATCH filter MAXLOADS 5", "OK",
		"GUARD.DEL other:", noPrefix,
		"GUARD.LIST", `\[\[prefix own:\*: [^\[]*\]\]$`,
		"RPUSH own:l 1", "1",
		"SORT own:l GET other:*", noPrefix,
		"SORT_RO own:l BY *:1", notAll,
		"SORT own:l BY nosort GET # GET read:*", `\[1 shared\]`,
		"SORT own:l STORE read:l", noKey,
		"FLUSHDB", notAll, "SWAPDB 0 1", notAll, "RANDOMKEY", notAll,
		"DIAGNOSE", notAll, "MONITOR", notAll, "SLOWLOG GET", notAll, "BACKUP BEGIN", notAll,
		"KEYS *:1", `\[read:1\]$`,
		"SCAN 0 MATCH *:1 COUNT 1000", `\[0 \[read:1\]\]$`,
		`EVAL "return {redis.acl_check_cmd('get', 'own:a') and 1, redis.acl_check_cmd('get', 'other:1') or 0}" 0`, `\[1 0\]`,
	)
}

func TestARefusedBuildNamesNoKeyThatItsUserMayNotRead(t *testing.T) {
	t.Parallel()
	node, _ := startWith(t, appUser)
	admin, app := node.Dial(), logIn(t, node.Addr, "app")
	converse(t, admin, "GUARD.SET other: FILTER own:f", "OK", "SET other:secret v", "OK")
	id := say(t, app, "BF.REBUILD BEGIN own:f 0.01 100")
	converse(t, app, "BF.REBUILD COMMIT own:f "+id, "-ERR the build rules out most of the sampled keys under its guards; check")
	converse(t, admin, "BF.REBUILD COMMIT own:f "+id, "-ERR the build .*other:secret")
}

func TestTheRightToReadAndWriteGivesNoCommandOfTheOperators(t *testing.T) {
	t.Parallel()
	node, _ := startWith(t, "app ~* +@read +@write")
	converse(t, logIn(t, node.Addr, "app"), "FEED.TAKE shop me", "-NOPERM User", "FEED.LIST", "-NOPERM User", "DELIFEQ k v", "0")
}

func TestADeniedFillGivesUpOnlyItsOwnLock(t *testing.T) {
	t.Parallel()
	node, _ := startWith(t, appUser)
	admin, app := node.Dial(), logIn(t, node.Addr, "app")
	theirs, own := admin.Do("GETORLOCK", "other:k").Items[2].Text, app.Do("GETORLOCK", "own:k").Items[2].Text
	app.Expect(noKey, "FILL", "other:k", theirs, "v", "1m")
	require.Error(t, app.Do(inScript([]any{"FILL", "other:k", theirs, "v", "1m"})...).Err())
	require.Error(t, app.Do("FILL", "own:k", own, "v", "1m", "TAG", "other:t").Err())
	converse(t, admin, "GETORLOCK other:k", `\[RETRY`, "GETORLOCK own:k", `\[LOAD`)
}

func TestEachCommandOfAPipelineIsJudgedAsItsUsers(t *testing.T) {
	t.Parallel()
	node, _ := startWith(t, appUser)
	conn := node.Dial()
	conn.Do("GETORLOCK", "own:locked", "LOCK", "1m")
	conn = node.Dial()
	lines := []string{
		"SET other:k 1", "AUTH app " + password, "SET own:k 2", "SET other:k 3", "GET own:k", "GET other:k",
		"GETORLOCK own:locked WAIT 1s", "GETORLOCK own:locked WAIT 1s FILTER other:f 1", "AUTH " + password, "GET other:k", "RESET", "GET own:k",
	}
	for _, line := range lines {
		conn.Queue(anys(harness.Words(t, line))...)
	}
	require.NoError(t, conn.Flush())
	for i, want := range []string{"OK", "OK", "OK", noKey, "2", noKey, "[RETRY nil nil]", noKey, "OK", "1", "RESET", "-NOAUTH Authentication required."} {
		require.Equal(t, want, conn.Next().String(), lines[i])
	}
}

func TestPushesAndTopKeysNameOnlyKeysThatTheUserMayRead(t *testing.T) {
	t.Parallel()
	node, _ := startWith(t, appUser)
	admin, tracker, listener := node.Dial(), logIn(t, node.Addr, "app"), logIn(t, node.Addr, "app")
	converse(t, tracker, "HELLO 3", `\[server`, "CLIENT TRACKING ON BCAST", "OK")
	converse(t, listener, "PSUBSCRIBE *", noChannel, "SUBSCRIBE __keyevent@0__:set", `\[subscribe`)
	converse(t, admin, "CONFIG SET notify-keyspace-events E$", "OK", "SET other:a 1", "OK", "MSET other:b 1 own:c 1", "OK")
	require.Equal(t, "[invalidate [own:c]]", tracker.Next().String())
	require.Equal(t, "[message __keyevent@0__:set own:c]", listener.Next().String())

	harness.Eventually(t, "two top keys", func() error {
		admin.Do("MGET", "other:a", "own:c")
		if top := admin.Do("TOPKEYS"); len(top.Items) < 2 {
			return fmt.Errorf("they are %v", top)
		}
		return nil
	})
	converse(t, tracker, "TOPKEYS", `\[\[own:c [\d.]+\]\]$`)
}

// The other nodes have never heard of the user, and the follower forgets it before its replay.
func TestAScriptsRightsTravelWithItThroughAFollower(t *testing.T) {
	t.Parallel()
	options, file := withUsers(t, "stranger")
	cluster := harness.StartCluster(t, options)
	follower := cluster.Followers()[0]
	rewrite(t, file, aclText(appUser))
	follower.Dial().Expect("OK", "ACL", "LOAD")
	rewrite(t, file, aclText("stranger"))
	app := logIn(t, follower.Addr, "app")
	for range 2 {
		const script = `redis.call('set', 'own:denied', redis.pcall('set', 'other:k', 'theirs').err)
			return redis.call('set', 'own:seen', table.concat(redis.call('keys', '*:k'), ' '))`
		follower.Dial().Expect("OK", "MSET", "other:k", "kept", "own:k", "v")
		app.Expect("OK", "EVAL", script, 0)
	}
	converse(t, app, "MULTI", "OK", "INCR own:n", "QUEUED", "KEYS *:k", "QUEUED", "EXEC", `\[1 \[own:k\]\]`, "SET other:k v", noKey)
	follower.Restart()
	cluster.WaitConverged()
	for _, node := range cluster.Nodes {
		node.Dial().Expect("[kept ERR ACL failure in script: No permissions to access a key own:k]", "MGET", "other:k", "own:denied", "own:seen")
	}
}

func TestTheHTTPAndSentinelPortsKnowTheUsers(t *testing.T) {
	t.Parallel()
	node, _ := startWith(t, "scraper +info", "viewer +diagnose %R~*", "app +@all -@admin ~own:*")
	for _, c := range []struct {
		user, password string
		metrics, live  int
	}{
		{"", "", 401, 401}, {"scraper", "wrong", 401, 401}, {"scraper", password, 200, 403},
		{"viewer", password, 403, 200}, {"app", password, 200, 403}, {"anyone", password, 200, 200},
	} {
		for path, want := range map[string]int{"/metrics": c.metrics, "/live.json": c.live, "/": c.live, "/readyz": 200} {
			status, _ := get(t, http.DefaultClient, "http://"+node.HTTPAddr+path, c.user, c.password)
			assert.Equal(t, want, status, "%s as %q", path, c.user)
		}
	}
	converse(t, harness.Dial(t, node.SentinelAddr), "SENTINEL MASTERS", "-NOAUTH")
	converse(t, logIn(t, node.SentinelAddr, "app"), "SENTINEL FAILOVER mymaster", "-NOPERM", "CLIENT KILL USER default", "-NOPERM",
		"SENTINEL GET-MASTER-ADDR-BY-NAME mymaster", `\[127`, "SUBSCRIBE +switch-master", `\[subscribe`)
	converse(t, logIn(t, node.SentinelAddr, "default"), "SENTINEL FAILOVER mymaster", "-NOGOODSLAVE")
}

func TestAnOpenSentinelPortOpensNothingThatActs(t *testing.T) {
	t.Parallel()
	node := harness.StartNode(t, harness.Options{Memory: true, Password: password, Flags: []string{"--sentinel-no-password"}})
	converse(t, harness.Dial(t, node.Addr), "PING", "-NOAUTH", "HELLO 3", "-NOAUTH")
	converse(t, harness.Dial(t, node.SentinelAddr),
		"HELLO 3 SETNAME app", `\[server`, "PING", "PONG", "ROLE", `\[sentinel`, "SENTINEL MASTER mymaster", `\[name`, "SUBSCRIBE +switch-master", `\[subscribe`,
		"SENTINEL FAILOVER mymaster", "-NOAUTH", "CLIENT KILL TYPE normal", "-NOAUTH", "CLIENT LIST", "-NOAUTH",
		"AUTH wrong", "-WRONGPASS", "AUTH "+password, "OK", "SENTINEL FAILOVER mymaster", "-NOGOODSLAVE")
}

func TestACLDescribesUsersAndRefusals(t *testing.T) {
	t.Parallel()
	node, _ := startWith(t, "app allkeys resetkeys %R~a:* %W~a:* -@all +@read +eval +acl|whoami")
	admin, app := node.Dial(), logIn(t, node.Addr, "app")
	converse(t, app, "ACL WHOAMI", "app$", "GET b", noKey, "GET b", noKey, "ACL LIST", "-NOPERM", `EVAL "redis.pcall('del', 'a:1')" 0`, "nil",
		"AUTH typed-password-first app", "-WRONGPASS", "ACL WHOAMI", "app$")
	converse(t, admin,
		"ACL USERS", `\[app default\]`,
		"ACL LIST", `\[user app on #[0-9a-f]{64} ~a:\* resetchannels -@all \+@read \+eval \+acl\|whoami user default on #\w+ ~\* &\* \+@all\]`,
		"ACL CAT", `\[keyspace read`, "ACL CAT guard", `\[guard.set guard.del guard.list\]`, "ACL CAT nothing", "-ERR Unknown category",
		"CLIENT LIST", "(?s).* user=app ", "ACL SETUSER x", "-ERR unknown subcommand .*--aclfile")
	var entries []string
	for _, entry := range admin.Do("ACL", "LOG").Items {
		entries = append(entries, fmt.Sprint(entry.Items[:10]))
	}
	require.Equal(t, []string{
		"[count 1 reason auth context toplevel object AUTH username (unknown)]",
		"[count 1 reason command context lua object del username app]",
		"[count 1 reason command context toplevel object acl|list username app]",
		"[count 2 reason key context toplevel object b username app]",
	}, entries)
	converse(t, admin, "ACL LOG RESET", "OK", "ACL LOG", `\[\]`, "CLIENT KILL USER app", "1")
	requireClosed(t, app)
}

func TestFailedLoginsAreLoggedAtABoundedRate(t *testing.T) {
	t.Parallel()
	node, _ := startWith(t, appUser)
	conn := harness.Dial(t, node.Addr)
	const tries = 500
	for range tries / 2 {
		converse(t, conn, "AUTH app hunter2", "-WRONGPASS", "HELLO 3 AUTH hunter2 app", "-WRONGPASS")
	}
	node.WaitLog(`a login failed.*user=app addr=127`)
	require.Less(t, strings.Count(node.Log(), "a login failed"), tries/10)
	require.NotContains(t, node.Log(), "hunter2")
	_, metrics := get(t, http.DefaultClient, "http://"+node.HTTPAddr+"/metrics", "default", password)
	require.Contains(t, metrics, fmt.Sprintf("corral_logins_failed_total %d\n", tries))
}

func TestSubcommandsLogInAsAUser(t *testing.T) {
	t.Parallel()
	node, _ := startWith(t, "loader +@bloom +@read +@connection -ping ~ids")
	load := func(filter string) error {
		_, _, err := harness.Shell{}.Try(harness.Binary(t), "bloom", "load", filter, harness.WriteFile(t, "1\n2\n"),
			"--addr", node.Addr, "--user", "loader", "--password-file", harness.WriteFile(t, password+"\nthe next one\n"))
		return err
	}
	require.NoError(t, load("ids"))
	require.ErrorContains(t, load("others"), "NOPERM")
	node.Dial().Expect("1", "BF.EXISTS", "ids", 2)
}
