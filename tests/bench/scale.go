package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/corral-cache/corral/tests/harness"
)

// steadyRate is about half of what three nodes take on two cores.
const steadyRate = 150_000

// Keys have 20 bytes and a ttl, and values 100. The nodes and the writers share
// the machine, so a reader's wait includes that for a core.
func benchScale(b *bench) {
	var sizes [][]any
	b.scope(func(b *bench) {
		events := b.table("Keys", "During", "Time", "Worst read, leader", "Worst read, followers", "Elections")
		for _, count := range []int{b.size(1_000_000), b.size(10_000_000)} {
			if b.wants(sentence("%v", count)) {
				b.scope(func(b *bench) { sizes = append(sizes, b.atScale(newKeyspace(count, 100), events)) })
			}
		}
	})
	t := b.table("Keys", "Load", "Largest RSS", "Bytes a key", "Restart", "Catch-up from an empty disk")
	for _, row := range sizes {
		t.row(row...)
	}
}

func (b *bench) atScale(keys keyspace, events table) []any {
	cluster := harness.StartCluster(b, harness.Options{Flags: []string{"--maxmemory", "4GiB"}})
	during := func(event string, run func(leader *harness.Node)) time.Duration {
		leader := cluster.Leader()
		term, stop := leader.Count("raft_term"), b.watchReads(append(cluster.Followers(), leader))
		took := timed(func() { run(leader) })
		worst := stop()
		events.row(keys.keys, event, took, worst[2], slices.Max(worst[:2]), int(cluster.Leader().Count("raft_term")-term))
		return took
	}

	load := during("growth, with both cores saturated", func(leader *harness.Node) {
		b.writeAll(leader, keys.keys, func(i int) []any { return keys.set(i).args })
	})
	var rss int64
	during("a snapshot on each node in turn", func(*harness.Node) {
		for _, n := range cluster.Nodes {
			rss = max(rss, n.RSS())
			n.Dial().Expect("OK", "SAVE")
		}
	})

	follower := cluster.Followers()[0]
	comeBack := func() { b.comeBack(follower.Server, keys.keys) }
	follower.Kill()
	restart := timed(comeBack)
	follower.Kill()
	require.NoError(b, os.RemoveAll(follower.Dir))
	catchUp := timed(comeBack)

	doomed := b.size(1_000_000)
	onset := time.Now().Add(2*time.Second + 2*load*time.Duration(doomed)/time.Duration(keys.keys))
	b.writeAll(cluster.Leader(), doomed, func(i int) []any {
		return []any{"SET", key(keys.keys + i), keys.value(i), "PXAT", onset.UnixMilli() + int64(i%1000)}
	})
	require.Positive(b, time.Until(onset), "the keys began to expire before all were written")
	time.Sleep(time.Until(onset))
	during(sentence("%v more keys expiring in 1 s", doomed), func(leader *harness.Node) {
		conn := leader.Dial()
		b.awaitLong(func() bool { return int(conn.Count("expired_keys")) >= doomed })
	})
	during("FLUSHALL, and the second after", func(leader *harness.Node) {
		leader.Dial().Expect("OK", "FLUSHALL")
		time.Sleep(time.Second) // the memory goes back beside the readers
	})
	during(sentence("growth at %v keys a second", steadyRate), func(leader *harness.Node) {
		began, sent := time.Now(), new(atomic.Int64)
		b.writeAll(leader, keys.keys, func(i int) []any {
			time.Sleep(time.Until(began.Add(time.Duration(sent.Add(1)) * time.Second / steadyRate)))
			return keys.set(i).args
		})
	})
	cluster.WaitConverged()
	return []any{keys.keys, load, humanize.IBytes(uint64(rss)), int(rss) / keys.keys, restart, catchUp}
}

// comeBack starts a server, and waits until it serves all its keys.
func (b *bench) comeBack(server *harness.Server, keys int) {
	server.Launch()
	b.awaitLong(func() bool {
		size, err := server.Ask("DBSIZE")
		return err == nil && int(size.Int()) == keys
	})
}

func timed(run func()) time.Duration {
	start := time.Now()
	run()
	return time.Since(start)
}

// awaitLong waits for what may take longer than a test would allow.
func (b *bench) awaitLong(holds func() bool) {
	for start := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		require.Less(b, time.Since(start), 2*time.Minute)
	}
}

// writeAll sends n commands, each once, over a few pipelines.
func (b *bench) writeAll(to *harness.Node, n int, command func(i int) []any) {
	const writers = 4
	var group errgroup.Group
	for w, conn := range harness.DialMany(b, writers, to.Addr) {
		from, until := w*n/writers, (w+1)*n/writers
		group.Go(func() error { return conn.Pipeline(until-from, func(i int) []any { return command(from + i) }, nil) })
	}
	require.NoError(b, group.Wait())
}

// watchReads reads from each node every millisecond. Stopping it gives each one's
// slowest read.
func (b *bench) watchReads(nodes []*harness.Node) (stop func() []time.Duration) {
	ctx, cancel := context.WithCancel(context.Background())
	var group errgroup.Group
	worst := make([]time.Duration, len(nodes))
	for i, n := range nodes {
		conn := n.Dial()
		group.Go(func() error {
			for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
				start := time.Now()
				if _, err := conn.Call("GET", key(0)); err != nil {
					return fmt.Errorf("a read on %s: %w", n.Addr, err)
				}
				worst[i] = max(worst[i], time.Since(start))
			}
			return nil
		})
	}
	return func() []time.Duration {
		cancel()
		require.NoError(b, group.Wait())
		return worst
	}
}
