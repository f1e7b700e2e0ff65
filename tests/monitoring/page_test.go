//go:build external

package monitoring

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

// The cases mostly wait for a verdict to come or go, so all run at once, whatever -parallel says.
func TestLivePageInChromium(t *testing.T) {
	t.Parallel()
	b := startBrowser(t)
	var cases sync.WaitGroup
	for name, run := range map[string]func(*testing.T, *browser){
		"cluster": aClusterInTrouble, "memory": aFullMemory, "herd": aHerdBesideSessions,
		"floods": floodsOfIDs, "long": aLongKeyIsDeleted, "tables": tablesAndNotices,
	} {
		cases.Go(func() { t.Run(name, func(t *testing.T) { run(t, b) }) })
	}
	cases.Wait()
}

func openAlone(t *testing.T, b *browser, flags ...string) (*tab, *harness.Conn) {
	node := harness.StartNode(t, harness.Options{Memory: true, Flags: flags})
	return b.open(t, node), node.Dial()
}

// lookUp reads keys with GETORLOCK, finds no row for those that it must load, and returns how many that were.
func lookUp(conn *harness.Conn, n int, key func() string) int {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = key()
	}
	var fills [][]any
	conn.Each(n, func(i int) []any { return []any{"GETORLOCK", keys[i]} }, func(i int, reply harness.Reply) {
		if reply.Items[0].Text == "LOAD" {
			fills = append(fills, []any{"FILLABSENT", keys[i], reply.Items[2].Text})
		}
	})
	conn.Each(len(fills), func(i int) []any { return fills[i] }, nil)
	return len(fills)
}

func repeat(conn *harness.Conn, n int, args ...any) {
	conn.Each(n, func(int) []any { return args }, nil)
}

func aClusterInTrouble(t *testing.T, b *browser) {
	cluster := harness.StartCluster(t, harness.Options{Password: "sesame", Flags: []string{"--maxmemory", "2GiB"}})
	leader, followers := cluster.Leader(), cluster.Followers()
	conn, page := leader.Dial(), b.open(t, followers[0])
	conn.Each(2000, func(i int) []any {
		return []any{"SETLOGICAL", fmt.Sprint("product:", 1000+i), strings.Repeat("v", 500), "1h", "JITTER", "100%", "TAG", fmt.Sprint("shelf:", i%40)}
	}, nil)
	conn.Each(600, func(i int) []any {
		return []any{"SETEX", "session:" + digest(i), 3600 + 10*i, strings.Repeat("v", 300)}
	}, nil)
	pipeline(conn, "BF.RESERVE user-ids 0.01 10", "BF.MADD user-ids 811 812 813 814 815 816",
		"GUARD.SET product: MAXLOADS 500 BREAKER 5 STALE 5m", "GUARD.SET user: FILTER user-ids MAXLOADS 32 JITTER 10%")
	scenario.Grant(t, conn, "report:weekly", "LOCK", "10m")

	r, visitor := rand.New(rand.NewPCG(1, 2)), followers[0].Dial()
	popular := rand.NewZipf(r, 1.1, 2, 1999)
	shop := func() {
		lookUp(visitor, 300, func() string { return fmt.Sprint("product:", 1000+popular.Uint64()) })
		lookUp(visitor, 10, func() string { return fmt.Sprint("user:", 1000+r.IntN(1e6)) })
	}
	flood := func() int { return lookUp(conn, 200, func() string { return fmt.Sprint("product:-", 1+r.IntN(1e7)) }) }
	pose := func(d time.Duration) {
		for end, ticks := time.Now().Add(d), time.Tick(100*time.Millisecond); *screenshots != "" && time.Now().Before(end); <-ticks {
			page.traffic()
		}
	}
	page.traffic = shop
	pose(22 * time.Second)
	page.traffic = func() { shop(); flood() }
	pose(8 * time.Second)
	page.await("#advice", "GUARD.SET product: MATCH '[0-9]{1,20}' MAXLOADS 500 BREAKER 5 STALE 5m")
	page.audit("flood")
	page.await("#running", "report:weekly")
	page.await("#unevictable", "prefix session:")
	page.await("#figures", "Tags\n40")
	require.Contains(t, page.paste("GUARD.SET"), "OK")
	page.await("#verdict", "Healthy")
	require.Zero(t, flood())
	require.Equal(t, "HIT", conn.Do("GETORLOCK", "product:1000").Items[0].Text)
	conn.Expect("nil", "GET", "session:abc")

	page.traffic = func() {}
	followers[1].Kill()
	// The first such advice may be about a stall that the node had recovered from before it was killed.
	harness.Eventually(t, "the advised command to show the dead node", func() error {
		page.await("#advice", "a node is down", followers[1].Addr)
		if status := page.paste("corral cluster status"); !strings.Contains(status, "down") {
			return fmt.Errorf("it prints %q", status)
		}
		return nil
	})
	require.Contains(t, page.do("title"), "warning")

	leader.Kill()
	page.await("#advice", "outage", "no quorum", "2 of 3 nodes do not answer", leader.Addr, "Start those nodes")
	require.Equal(t, "Corral: outage", page.do("title"))
	require.Regexp(t, "^verdict: outage\n", visitor.Do("DIAGNOSE").Text)
	page.audit("outage")
	cluster.Start()
	page.await("#earlier", "no quorum", "Start those nodes")
	page.await("#verdict", "Healthy")

	followers[0].Kill()
	require.Regexp(t, `^This node does not answer\. .* UTC, \d+ s ago\.$`, page.await("#notice", "does not answer"))
	require.Equal(t, "Corral: no answer", page.do("title"))
	page.audit("dead")
	heard := strings.Split(page.do("heard"), "\n")
	require.Contains(t, heard, "outage")
	require.Equal(t, heard, slices.Compact(slices.Clone(heard)), "a screen reader hears only changes")
}

func aFullMemory(t *testing.T, b *browser) {
	page, conn := openAlone(t, b, "--maxmemory", "2mb")
	value := strings.Repeat("v", 1000)
	conn.Each(300, func(i int) []any { return []any{"SETEX", fmt.Sprint("session:", i), 3600 + 10*i, value} }, nil)
	written, refused := 0, false
	page.traffic = func() {
		for range 200 {
			written++
			refused = conn.Do("SETEX", fmt.Sprint("page:", written), 3600+written, value).Err() != nil
		}
	}
	page.await("#advice", "outage", "the memory is full", "GUARD.SET page: EVICT FIRST")
	page.await("#unevictable", "prefix page:", "prefix session:")
	page.audit("full")
	require.Equal(t, "OK", page.paste("EVICT FIRST"))
	page.await("#earlier", "the memory is full")
	require.False(t, refused)
	require.Len(t, conn.Do("KEYS", "session:*").Items, 300)
}

func aHerdBesideSessions(t *testing.T, b *browser) {
	page, conn := openAlone(t, b)
	const key, session = ":1:homepage", ":1:django.contrib.sessions.cache"
	conn.Expect("OK", "CLIENT", "SETINFO", "LIB-NAME", "redis-py")
	conn.Each(50, func(i int) []any { return []any{"SETEX", session + digest(i), 3600, "v"} }, nil)
	expire := func() {
		conn.Expect("OK", "PSETEX", key, 1, "v")
		time.Sleep(5 * time.Millisecond)
	}
	sharedHerd := func() {
		expire()
		repeat(conn, 100, "GET", key)
	}
	page.traffic = sharedHerd
	page.await("#advice", "key :1:homepage")
	page.traffic = func() {}
	page.await("#earlier", "It expired", "GUARD.SET :1:homepage AUTO")
	page.audit("earlier")
	_, clicked := page.copy("GUARD.SET", "mouse")
	require.Equal(t, "GUARD.SET :1:homepage AUTO", clicked)
	require.Equal(t, "OK", page.paste("GUARD.SET"))
	page.await("#earlier", "Nothing is left to do")

	// A herd now makes one query, and sessions are not held.
	herd := page.node.DialMany(t, 5)
	conn.Expect("nil", "GET", session+"new")
	herd[0].Expect("nil", "GET", session+"new")
	require.Zero(t, conn.Count("held_reads"))
	conn.Expect("OK", "GUARD.SET", key, "AUTO", "HOLD", "1m") // so that a busy machine ends no hold
	conn.Expect("nil", "GET", key)
	for _, c := range herd {
		c.Send("GET", key)
	}
	conn.WaitInfo("blocked_clients", len(herd))
	conn.Expect("OK", "SET", key, "v")
	require.Equal(t, map[string]int{"v": len(herd)}, scenario.Tally(herd))
	require.Regexp(t, `\s1\s+5\s+ready`, page.await("#guards", "\t5\t"))

	page.traffic = sharedHerd
	require.NotContains(t, page.await("#advice", "Corral's Django backend"), "GUARD.SET")
}

func floodsOfIDs(t *testing.T, b *browser) {
	page, conn := openAlone(t, b)
	const prefix = "🔥商品:"
	conn.Each(50, func(i int) []any { return []any{"MSET", fmt.Sprint(prefix, i), "v", "session:" + uuid(i), "v"} }, nil)
	n := 1000
	page.traffic = func() { conn.Each(200, func(int) []any { n++; return []any{"GET", uuid(n)} }, nil) }
	advice := page.await("#advice", "no common prefix", "No guard is safe here")
	require.NotContains(t, advice, "GUARD.SET")
	require.NotContains(t, advice, "usual", "a fresh node has seen nothing usual")

	flood := func() int { return lookUp(conn, 200, func() string { n++; return fmt.Sprint(prefix, n) }) }
	page.traffic = func() { flood() }
	page.await("#advice", "prefix "+prefix, "corral bloom load 'ids:🔥商品' --addr "+page.node.Addr)
	require.Equal(t, "EXPORT-COMMAND", page.text("#advice mark"))
	page.audit("filter")
	page.paste("corral bloom load", "EXPORT-COMMAND", "seq 0 60")
	conn.Expect("61", "BF.CARD", "ids:🔥商品")
	require.Equal(t, "OK", page.paste("FILTER \""))
	page.await("#verdict", "Healthy")
	require.Less(t, flood(), 20)
	scenario.Grant(t, conn, prefix+"55")
	conn.Expect("nil", "GET", "session:abc")
}

func aLongKeyIsDeleted(t *testing.T, b *browser) {
	page, conn := openAlone(t, b)
	conn.Expect("OK", "SELECT", 2)
	key := "report:" + strings.Repeat("é'\"$ ", 50)
	require.Len(t, key, 307)
	conn.Expect("OK", "SETLOGICAL", key, "v", "1h")
	remove := func() { conn.Expect("1", "DEL", key) }
	page.traffic = func() {
		remove()
		token := conn.Do("GETORLOCK", key, "LOCK", "1m").Items[2].Text
		repeat(conn, 100, "GETORLOCK", key)
		conn.Expect("1", "FILL", key, token, "v", "1h")
	}
	page.await("#advice", "It was deleted", "INVALIDATE \"report:", "…")
	require.Equal(t, "OK\nOK\nOK", page.paste("GUARD.SET"))
	page.traffic()
	require.Equal(t, "OK\n1\nOK", page.paste("INVALIDATE \"report:"))
	require.Equal(t, "STALE", conn.Do("PEEK", key).Items[0].Text)
	remove = func() { conn.Do("INVALIDATE", key) }
	page.await("#verdict", "Healthy")
	page.audit("over")
}

func tablesAndNotices(t *testing.T, b *browser) {
	passwords := harness.WriteFile(t, "sesame\n")
	node := harness.NewNode(t, harness.Options{Memory: true, Flags: []string{"--password-file", passwords}})
	node.Password = "sesame"
	node.Restart()
	page, conn := b.open(t, node), node.Dial()
	page.await("#start", "Nothing is using this cache yet", "-p "+harness.Port(node.Addr))
	page.await("#terms", "Origin loads")
	page.audit("idle")

	conn.Each(500, func(i int) []any { return []any{"SET", i, "v"} }, nil)
	require.Regexp(t, `\n[\d.]+ KiB$`, page.await("#figures", "Keys\n500"))
	require.Empty(t, page.text("#start"))

	const markup = `<img/src=x/onerror=alert(1)><b>商品</b>`
	long := strings.Repeat("长", 200)
	odd := []string{markup, "\xff\u202e\n", long + "one", long + "two"}
	for _, name := range odd {
		conn.Expect("OK", "SET", name, "v")
		scenario.Grant(t, conn, name+"?", "LOCK", "10m")
	}
	conn.Each(117, func(i int) []any { return []any{"GUARD.SET", fmt.Sprint("g", i, ":"), "MAXLOADS", 5} }, nil)
	pipeline(conn, "GUARD.SET y: FILTER nothing", "GUARD.SET z: RATE 1 STALE 5m JITTER 10%", "GUARD.SET "+markup+" FILTER "+markup+"!", "FEED.TAKE shop a")
	n := 0
	page.traffic = func() {
		lookUp(conn, 3, func() string { n++; return fmt.Sprint("z:", n) })
		for _, name := range odd {
			repeat(conn, 20, "GET", name)
		}
	}
	page.await("#hot", "Reads/s, last 3 s", markup, `"\xff\u202e\n"`, "长…长", "长one #", "长two #")
	page.await("#running", markup, "长one? #")
	page.await("#filters", markup)
	page.await("#feeds", "shop")
	assert.Regexp(t, `(?s)y:\s+FILTER nothing[^a-z]+filter missing.*z:\s+RATE 1[^\n]*\n[^a-z]+budget spent`, page.await("#guards", "budget spent", "20 more"))
	page.audit("tables")

	page.traffic = func() {}
	require.NoError(t, os.WriteFile(passwords, []byte("changed\n"), 0o600))
	node.Signal(syscall.SIGHUP)
	page.await("#notice", "Reload the page to sign in", "s ago")
	requests := page.do("requests")
	require.Equal(t, "Corral: signed out", page.do("title"))
	notice := page.text("#notice")
	harness.Eventually(t, "the figures to age", func() error {
		if page.text("#notice") == notice {
			return fmt.Errorf("it still says %s", notice)
		}
		return nil
	})
	require.Equal(t, requests, page.do("requests"))
}
