package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidisaside"

	"github.com/corral-cache/corral/tests/fleet"
	"github.com/corral-cache/corral/tests/harness"
)

const aside = "rueidisaside"

// libraries are Corral's client and its nearest peer.
func libraries() fleet.Libraries {
	all := fleet.Corral()
	all[aside] = func(addr string) (fleet.Fetch, error) {
		cache, err := rueidisaside.NewClient(rueidisaside.ClientOption{ClientOption: rueidis.ClientOption{InitAddress: []string{addr}}})
		return func(ctx context.Context, key string, load func(context.Context) (string, error)) (string, error) {
			return cache.Get(ctx, time.Hour, key, func(ctx context.Context, _ string) (string, error) { return load(ctx) })
		}, err
	}
	return all
}

// eachLibrary runs a part of a scenario for each library, on a server of its kind.
func (b *bench) eachLibrary(run func(b *bench, library string, server target)) {
	for _, library := range []string{fleet.Local, fleet.Remote, aside} {
		if !b.wants(library) {
			continue
		}
		b.scope(func(b *bench) {
			if library == aside {
				run(b, library, b.peer(peerKinds()[0]))
			} else {
				run(b, library, b.corral(harness.Options{Memory: true}))
			}
		})
	}
}

func benchFetch(b *bench) {
	t := b.table("Library", "Server", "Time per hit", "Allocations", "Bytes")
	b.eachLibrary(func(b *bench, library string, server target) {
		r := fleet.Start(b, library, 1, server.Addr).Hits(b.runs)
		t.row(library, server.name, r.Time, r.Allocations, r.Bytes)
	})
}

func benchFetchHerd(b *bench) {
	t := b.table("Library", "Server", "Callers", "Most loads", "Median delay", "p99 delay", "Allocations per caller", "Another key, median")
	b.eachLibrary(func(b *bench, library string, server target) {
		workers := fleet.Start(b, library, 4, server.Addr)
		var sum fleet.HerdResult
		for run := range b.runs {
			r := workers.Herd(fmt.Sprint("hot:", run), b.size(10_000))
			sum = fleet.HerdResult{
				Loads: max(sum.Loads, r.Loads), Mallocs: sum.Mallocs + r.Mallocs,
				Delays: slices.Concat(sum.Delays, r.Delays), Others: slices.Concat(sum.Others, r.Others),
			}
		}
		t.row(library, server.name, len(sum.Delays)/b.runs, sum.Loads, quantile(sum.Delays, 0.5), quantile(sum.Delays, 0.99),
			fmt.Sprintf("%.1f", float64(sum.Mallocs)/float64(len(sum.Delays))), quantile(sum.Others, 0.5))
	})
}

func benchInvalidation(b *bench) {
	t := b.table("Setting", "Result")
	row := func(name string, run func(b *bench) string) {
		if b.wants(name) {
			b.scope(func(b *bench) { t.row(name, run(b)) })
		}
	}
	delay := func(b *bench, writer, reader *harness.Node) string {
		delays := fleet.Start(b, fleet.Local, 1, reader.Addr).Delays(writer.Dial(), b.size(500))
		return sentence("the old value is last served %v after DEL is sent (median), %v at p99", quantile(delays, 0.5), quantile(delays, 0.99))
	}
	row("One node in memory", func(b *bench) string {
		node := harness.StartNode(b, harness.Options{Memory: true})
		return delay(b, node, node)
	})
	row("Three nodes, the reader on a follower", func(b *bench) string {
		cluster := harness.StartCluster(b, harness.Options{})
		return delay(b, cluster.Leader(), cluster.Followers()[0])
	})
	row("Updates race reads on three nodes", func(b *bench) string {
		cluster, duration := harness.StartCluster(b, harness.Options{}), time.Duration(b.size(60))*time.Second
		r := fleet.Start(b, fleet.Local, 3, cluster.Addrs()...).Race(cluster.Leader().Dial(), duration)
		return sentence("%v updates, %v reads and %v loads in %v; no process is left with an old price", r.Updates, r.Reads, r.Loads, duration)
	})
}
