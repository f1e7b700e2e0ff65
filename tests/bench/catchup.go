package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/corral-cache/corral/tests/harness"
)

// A collectionKind says how to add the element with a number to one key, and how to count them.
type collectionKind struct {
	name, add, count string
	element          func(i int) []any
}

func collectionKinds() []collectionKind {
	member := func(i int) []any { return []any{fmt.Sprint("member:", i)} }
	sorted := func(scores string, score func(i int) int) collectionKind {
		element := func(i int) []any { return append([]any{score(i)}, member(i)...) }
		return collectionKind{"Sorted set, " + scores + " scores", "ZADD", "ZCARD", element}
	}
	return []collectionKind{
		sorted("random", func(int) int { return rand.IntN(1e9) }),
		sorted("ascending", func(i int) int { return i }),
		sorted("equal", func(int) int { return 0 }),
		{"Hash", "HSET", "HLEN", func(i int) []any { return append(member(i), i) }},
		{"Set", "SADD", "SCARD", member},
		{"List", "RPUSH", "LLEN", member},
	}
}

// fill adds a multiple of a thousand elements.
func (k collectionKind) fill(conn *harness.Conn, elements int) {
	const perCommand = 1000
	conn.Each(elements/perCommand, func(n int) []any {
		args := []any{k.add, "large"}
		for i := range perCommand {
			args = append(args, k.element(n*perCommand+i)...)
		}
		return args
	}, nil)
}

// comeBack starts a server, and waits until it serves the whole collection.
func (k collectionKind) comeBack(b *bench, server *harness.Server, elements int) time.Duration {
	return timed(func() {
		server.Launch()
		b.awaitLong(func() bool {
			count, err := server.Ask(k.count, "large")
			return err == nil && int(count.Int()) == elements
		})
	})
}

func benchCollectionRestart(b *bench) {
	elements := b.size(4_000_000)
	t := b.table("Kind", "Elements", "Corral", "Redis 8", "Valkey 9")
	for _, kind := range collectionKinds() {
		if !b.wants(kind.name) {
			continue
		}
		b.scope(func(b *bench) {
			row := []any{kind.name, elements}
			for _, server := range append([]target{b.corral(harness.Options{})}, b.peers()...) {
				conn := server.Dial()
				kind.fill(conn, elements)
				conn.Expect("OK", "SAVE")
				server.Kill()
				row = append(row, kind.comeBack(b, server.Server, elements))
				server.Kill()
			}
			t.row(row...)
		})
	}
}

// A follower comes back with an empty disk, first to an idle cluster, and then under SETs of 10 kB.
func benchCatchUp(b *bench) {
	kind, elements := collectionKinds()[0], b.size(8_000_000)
	cluster := harness.StartCluster(b, harness.Options{Flags: []string{"--maxmemory", "4GiB"}})
	kind.fill(cluster.Leader().Dial(), elements)
	cluster.WaitConverged()
	t := b.table("Sorted-set members", "SETs offered, bytes a second", "Taken meanwhile", "Ready after", "Snapshots installed")
	for _, rate := range []int{0, 30e6, 1e9} {
		leader, follower := cluster.Leader(), cluster.Followers()[0]
		follower.Kill()
		require.NoError(b, os.RemoveAll(follower.Dir))
		leader.Dial().Expect("OK", "SAVE")
		logged, stop := len(follower.Log()), b.writeAtRate(leader, rate)
		took := kind.comeBack(b, follower.Server, elements)
		taken := float64(stop()) / took.Seconds()
		t.row(elements, humanize.Bytes(uint64(rate)), humanize.Bytes(uint64(taken)), took, strings.Count(follower.Log()[logged:], "done loading the snapshot"))
		cluster.WaitConverged()
	}
}

// writeAtRate overwrites a thousand keys at up to rate bytes a second. Stopping it gives the bytes written.
func (b *bench) writeAtRate(to *harness.Node, rate int) (stop func() int) {
	const size, depth = 10_000, 32
	ctx, cancel := context.WithCancel(context.Background())
	conn, value, written := to.Dial(), strings.Repeat("v", size), 0
	var group errgroup.Group
	group.Go(func() error {
		for began := time.Now(); rate > 0 && ctx.Err() == nil; written += size * depth {
			time.Sleep(time.Until(began.Add(time.Duration(written) * time.Second / time.Duration(rate))))
			if err := conn.Pipeline(depth, func(int) []any { return []any{"SET", key(rand.IntN(1000)), value} }, nil); err != nil {
				return err
			}
		}
		return nil
	})
	return func() int {
		cancel()
		require.NoError(b, group.Wait())
		return written
	}
}
