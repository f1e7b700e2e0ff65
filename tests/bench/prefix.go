package main

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// Every tenth key is under the prefix, and they are written among the rest. Values have 100
// bytes. Nothing is pinned, so a reader's wait includes that for a core.
func benchPrefix(b *bench) {
	keys := newKeyspace(b.size(10_000_000), 100)
	t := b.table("Server", "Keys", "Removed", "Time", "Worst read", "Time with none to remove")
	row := func(name string, start func(*bench) []*harness.Node, remove func(*harness.Conn) int) {
		if b.wants(name) {
			b.scope(func(b *bench) { t.row(append([]any{name}, b.removePrefix(keys, start(b), remove)...)...) })
		}
	}
	for _, d := range deployments() {
		row("Corral, PREFIX.DEL, "+d.name,
			func(b *bench) []*harness.Node { return d.start(b, "--maxmemory", "4GiB") },
			func(conn *harness.Conn) int { return int(conn.Do("PREFIX.DEL", doomedPrefix).Int()) })
	}
	for _, kind := range peerKinds() {
		row(kind.name+", SCAN and UNLINK, in memory",
			func(b *bench) []*harness.Node { return []*harness.Node{{Server: b.peer(kind).Server}} }, scanAndUnlink)
	}
}

const doomedPrefix = "listing:"

// removePrefix returns the cells of one row. Each run puts the prefix's keys back.
func (b *bench) removePrefix(keys keyspace, servers []*harness.Node, remove func(*harness.Conn) int) []any {
	doomed := keys.keys / 10
	set := func(i int) []any {
		args := keys.set(i).args
		if i%10 == 9 {
			args[1] = doomedPrefix + key(i)[len(doomedPrefix):]
		}
		return args
	}
	b.writeAll(servers[0], keys.keys, set)
	conn, took := servers[0].Dial(), make([]time.Duration, b.runs)
	var worst time.Duration
	for run := range took {
		if run > 0 {
			b.writeAll(servers[0], doomed, func(i int) []any { return set(10*i + 9) })
		}
		stop := b.watchReads(servers)
		took[run] = timed(func() { require.Equal(b, doomed, remove(conn)) })
		worst = max(worst, slices.Max(stop()))
	}
	idle := timed(func() { require.Zero(b, remove(conn)) })
	require.Equal(b, keys.keys-doomed, int(conn.Do("DBSIZE").Int()))
	return []any{keys.keys, doomed, quantile(took, 0.5), worst, idle}
}

// scanAndUnlink sends the next SCAN behind each UNLINK, and so keeps the server busy.
func scanAndUnlink(conn *harness.Conn) (removed int) {
	scan := func(cursor string) { conn.Send("SCAN", cursor, "MATCH", doomedPrefix+"*", "COUNT", 5000) }
	scan("0")
	for done := false; !done; {
		page := conn.Next()
		cursor, unlink := page.Items[0].Text, []any{"UNLINK"}
		for _, key := range page.Items[1].Items {
			unlink = append(unlink, key.Text)
		}
		if len(unlink) > 1 {
			conn.Send(unlink...)
		}
		done = cursor == "0"
		if !done {
			scan(cursor)
		}
		if len(unlink) > 1 {
			removed += int(conn.Next().Int())
		}
	}
	return removed
}
