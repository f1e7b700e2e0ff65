package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// The peers' builds have no filters, so they load an exact set, which answers the
// same question in far more memory. Their input is encoded beforehand, where Corral
// reads lines. Nothing is pinned, and ten million ids are loaded once.
func benchBloomLoad(b *bench) {
	t := b.table("Ids", "Server", "Time", "Ids/s", "Growth in RSS")
	for _, size := range []struct{ ids, runs int }{{b.size(1_000_000), b.runs}, {b.size(10_000_000), 1}} {
		if !b.wants(sentence("%v", size.ids)) {
			continue
		}
		lines, commands := idFiles(b, size.ids)
		row := func(name string, start func(*bench) target, load func(*bench, target)) {
			times, growth := make([]time.Duration, size.runs), make([]int64, size.runs)
			for run := range times {
				b.scope(func(b *bench) {
					server := start(b)
					before := server.RSS()
					times[run] = timed(func() { load(b, server) })
					growth[run] = server.RSS() - before
				})
			}
			took := quantile(times, 0.5)
			t.row(size.ids, name, took, int(float64(size.ids)/took.Seconds()), humanize.IBytes(uint64(quantile(growth, 0.5))))
		}
		for _, memory := range []bool{true, false} {
			row("Corral, a filter at 1%, "+pick(memory, "in memory", "durable"),
				func(b *bench) target { return b.corral(harness.Options{Memory: memory}) },
				func(b *bench, server target) {
					report := harness.Run(b, harness.Binary(b), "bloom", "load", "ids", "--addr", server.Addr, "--capacity", strconv.Itoa(size.ids), lines)
					require.Contains(b, report, sentence("Loaded %v ids", size.ids))
				})
		}
		for _, kind := range peerKinds() {
			row(kind.name+", SADD of 1,000 at a time, in memory",
				func(b *bench) target { return b.peer(kind) },
				func(b *bench, server target) {
					harness.Shell{Stdin: commands}.Run(b, b.cli(server, "--pipe")...)
					server.Dial().Expect(strconv.Itoa(size.ids), "SCARD", "ids")
				})
		}
	}
}

// idFiles returns the path of a file of ids, and the same ids as SADD commands.
func idFiles(b *bench, ids int) (path, commands string) {
	var lines strings.Builder
	var wire []byte
	for start := 0; start < ids; start += 1000 {
		command := []any{"SADD", "ids"}
		for i := start; i < min(ids, start+1000); i++ {
			id := strconv.Itoa(i)
			lines.WriteString(id + "\n")
			command = append(command, id)
		}
		wire = harness.AppendCommand(wire, command...)
	}
	return harness.WriteFile(b, lines.String()), string(wire)
}

// A backup is a synced file on the client's side: corral backup, or redis-cli --rdb.
// A restart runs from kill -9 after a SAVE until all keys are served. The peers
// neither compress nor pause before they send, which are their fastest settings.
func benchBackup(b *bench) {
	keys := newKeyspace(b.size(1_000_000), 100)
	targets := append([]target{b.corral(harness.Options{})}, b.peers("--rdbcompression", "no", "--repl-diskless-sync-delay", "0")...)
	keys.store(targets...)
	results := make([][]upkeep, len(targets))
	for range b.runs {
		for i, t := range targets {
			b.scope(func(b *bench) { results[i] = append(results[i], b.upkeep(t, keys.keys)) })
		}
	}
	table := b.table("Keys", "Server", "Backup", "Its size", "SAVE", "Restart")
	for i, r := range results {
		table.row(keys.keys, targets[i].name, medianOf(r, func(u upkeep) time.Duration { return u.backup }), humanize.IBytes(uint64(r[0].size)),
			medianOf(r, func(u upkeep) time.Duration { return u.save }), medianOf(r, func(u upkeep) time.Duration { return u.restart }))
	}
}

// An upkeep is what one run of benchBackup measured.
type upkeep struct {
	backup, save, restart time.Duration
	size                  int64
}

func (b *bench) upkeep(t target, keys int) (u upkeep) {
	file := filepath.Join(b.TempDir(), "backup")
	backup := []string{harness.Binary(b), "backup", file, "--addr", t.Addr}
	if t.baseline {
		backup = b.cli(t, "--rdb", file)
	}
	conn := t.Dial()
	change := func() { conn.Expect("OK", "SET", key(0), "changed", "KEEPTTL") } // or the last snapshot would do

	change()
	u.backup = timed(func() { harness.Run(b, backup...) })
	info, err := os.Stat(file)
	require.NoError(b, err)
	u.size = info.Size()

	if t.baseline {
		conn.WaitInfo("rdb_bgsave_in_progress", 0)
	}
	change()
	u.save = timed(func() { conn.Expect("OK", "SAVE") })
	t.Kill()
	u.restart = timed(func() { b.comeBack(t.Server, keys) })
	return u
}
