package main

import (
	"crypto/sha1" //nolint:gosec // Laravel names its keys with it
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

// everyKeysTag is the first of each key's tags.
const everyKeysTag = "products"

// tagsOf returns five tags: one on every key, one on a key alone, and three in between.
func tagsOf(i int) []string {
	return []string{everyKeysTag, fmt.Sprint("shop.", i%10), fmt.Sprint("category.", i%1000), fmt.Sprint("brand.", i%100_000), fmt.Sprint("product.", i)}
}

// A tagLayout is one way to keep tags.
type tagLayout struct {
	// store returns the commands that write a value. Their number depends only on that of the tags.
	store  func(key, value string, tags []string) [][]any
	remove func(conn *harness.Conn, tag string)
}

func corralTags() tagLayout {
	return tagLayout{
		store: func(key, value string, tags []string) [][]any {
			args := []any{"SETLOGICAL", key, value, ttl}
			for _, tag := range tags {
				args = append(args, "TAG", tag)
			}
			return [][]any{args}
		},
		remove: func(conn *harness.Conn, tag string) { conn.Expect("OK", "TAG.DEL", tag) },
	}
}

// emptySetScript sends the commands with which Symfony empties a tag's set, in one script as it does.
const emptySetScript = `
local page = {'0'}
repeat
  page = redis.call('SSCAN', KEYS[1], page[1], 'COUNT', 5000)
  for i = 1, #page[2] do redis.call('DEL', page[2][i]) end
  if page[2][1] then redis.call('SREM', KEYS[1], unpack(page[2])) end
until page[1] == '0'`

// symfonyTags is the layout of Symfony's RedisTagAwareAdapter: a set of keys for each tag, and
// the tags again in front of the value, as a serialised PHP array behind a header of 13 bytes.
func symfonyTags() tagLayout {
	const setPrefix = "\x01tags\x01"
	return tagLayout{
		store: func(key, value string, tags []string) (commands [][]any) {
			var list strings.Builder
			for _, tag := range tags {
				fmt.Fprintf(&list, `s:%d:"%s";s:%[1]d:"%[2]s";`, len(tag), tag)
				commands = append(commands, []any{"SADD", setPrefix + tag, key})
			}
			if len(tags) > 0 {
				value = fmt.Sprintf("%13sa:%d:{%s}%s", "", len(tags), &list, value)
			}
			return append(commands, []any{"SETEX", key, ttl, value})
		},
		remove: func(conn *harness.Conn, tag string) { conn.Do("EVAL", emptySetScript, 1, setPrefix+tag) },
	}
}

// laravelTags is the layout of Laravel's RedisTaggedCache: a sorted set of keys for each tag,
// by their expiry, and a digest of the tags in front of the key.
func laravelTags() tagLayout {
	set := func(tag string) string { return "tag:" + tag + ":entries" }
	expiry := time.Now().Add(2 * time.Hour).Unix()
	return tagLayout{
		store: func(key, value string, tags []string) (commands [][]any) {
			if len(tags) > 0 {
				key = fmt.Sprintf("%x:%s", sha1.Sum([]byte(strings.Join(tags, "|"))), key) //nolint:gosec // as above
			}
			for _, tag := range tags {
				commands = append(commands, []any{"ZADD", set(tag), expiry, key})
			}
			return append(commands, []any{"SETEX", key, ttl, value})
		},
		remove: func(conn *harness.Conn, tag string) {
			for cursor, done := "0", false; !done; done = cursor == "0" {
				page, del := conn.Do("ZSCAN", set(tag), cursor, "MATCH", "*", "COUNT", 1000), []any{"DEL"}
				for pair := range slices.Chunk(page.Items[1].Items, 2) {
					del = append(del, pair[0].Text)
				}
				if len(del) > 1 {
					conn.Do(del...)
				}
				cursor = page.Items[0].Text
			}
			conn.Do("DEL", set(tag))
		},
	}
}

// write stores every key with the first few of its tags.
func (l tagLayout) write(conn *harness.Conn, keys keyspace, tags int) {
	commandsOf := func(i int) [][]any { return l.store(key(i), keys.value(i), tagsOf(i)[:tags]) }
	commands := commandsOf(0)
	each := len(commands)
	conn.Each(keys.keys*each, func(n int) []any {
		if n%each == 0 {
			commands = commandsOf(n / each)
		}
		return commands[n%each]
	}, nil)
}

// Each of a million keys has five tags, and a value of 100 bytes. The memory of the tags is how
// much more the process grows than one that gets the same keys without them. Nothing is pinned,
// so a reader's wait includes that for a core.
func benchTags(b *bench) {
	keys := newKeyspace(b.size(1_000_000), 100)
	t := b.table("Server", "Keys", "Bytes a key, untagged", "More for five tags", "Reply to deleting a tag", "All reclaimed", "Worst read")
	row := func(name string, layout tagLayout, start func(*bench) []*harness.Node) {
		if b.wants(name) {
			t.row(append([]any{name, keys.keys}, b.removeTag(keys, layout, start)...)...)
		}
	}
	for _, d := range deployments() {
		row("Corral, "+d.name, corralTags(), func(b *bench) []*harness.Node { return d.start(b, "--maxmemory", "4GiB") })
	}
	redis := func(b *bench) []*harness.Node {
		return []*harness.Node{{Server: b.peer(peerKinds()[0], "--busy-reply-threshold", "600000").Server}}
	}
	row("Symfony's layout on Redis 8", symfonyTags(), redis)
	row("Laravel's layout on Redis 8", laravelTags(), redis)
}

// removeTag returns the measured cells of one row.
func (b *bench) removeTag(keys keyspace, layout tagLayout, start func(*bench) []*harness.Node) (cells []any) {
	fill := func(server *harness.Node, tags int) (perKey int) {
		before := server.RSS()
		layout.write(server.Dial(), keys, tags)
		time.Sleep(time.Second)
		return int(server.RSS()-before) / keys.keys
	}
	var untagged int
	b.scope(func(b *bench) { untagged = fill(start(b)[0], 0) })
	b.scope(func(b *bench) {
		servers := start(b)
		tagged, conn := fill(servers[0], 5), servers[0].Dial()
		left := conn.Do("DBSIZE").Int() - int64(keys.keys)
		stop, began := b.watchReads(servers), time.Now()
		reply := timed(func() { layout.remove(conn, everyKeysTag) })
		for conn.Do("DBSIZE").Int() > left {
			require.Less(b, time.Since(began), 5*time.Minute, "the keys must be reclaimed")
			time.Sleep(20 * time.Millisecond)
		}
		cells = []any{untagged, tagged - untagged, reply, time.Since(began), slices.Max(stop())}
	})
	return cells
}

// Both frameworks read a tagged value with one GET, so the peer's plain GET stands for them.
func benchTagHits(b *bench) {
	b.pin()
	untagged, tagged := b.corral(harness.Options{Memory: true}), b.corral(harness.Options{Memory: true})
	redis, keys := b.peer(peerKinds()[0]), usualKeyspace()
	untagged.baseline = true
	corralTags().write(untagged.Dial(), keys, 0)
	corralTags().write(tagged.Dial(), keys, 5)
	keys.store(redis)
	hits, c := keys.uniform(keys.hit), b.comparison()
	for _, depth := range depths() {
		c.add("A hit with five tags", pipelined(depth), tagged.as("five tags", hits), untagged.as("none", hits), redis.as("GET", keys.uniform(keys.get)))
	}
}

// Ten thousand pages are stored again and again, each time with ten new tags. As many tags that
// nothing carries are invalidated, while a load is running whose token keeps their fences.
func benchTagChurn(b *bench) {
	const pages, perPage, rounds = 10_000, 10, 10
	server, layout := b.corral(harness.Options{Memory: true, Flags: []string{"--maxmemory", "256MiB"}}), corralTags()
	conn, perRound := server.Dial(), b.size(10_000_000)/rounds
	scenario.Grant(b, conn, "loading", "LOCK", "1h")
	t := b.table("Tags so far", "Counted memory", "Resident memory", "Tags stored a second", "Invalidations a second")
	for round := range rounds {
		first := round * perRound
		storing := timed(func() {
			conn.Each(perRound/perPage, func(i int) []any {
				tags := make([]string, perPage)
				for n := range tags {
					tags[n] = fmt.Sprint("row.", first+i*perPage+n)
				}
				return layout.store(key(i%pages), "page", tags)[0]
			}, nil)
		})
		invalidating := timed(func() {
			conn.Each(perRound, func(i int) []any { return []any{"TAG.INVALIDATE", fmt.Sprint("uncached.", first+i)} }, nil)
		})
		rate := func(took time.Duration) int { return int(float64(perRound) / took.Seconds()) }
		t.row(first+perRound, humanize.IBytes(uint64(conn.Count("used_memory"))), humanize.IBytes(uint64(server.RSS())), rate(storing), rate(invalidating))
	}
}
