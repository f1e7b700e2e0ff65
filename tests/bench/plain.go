package main

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// Runs last about half of -time.
func benchPlainWrites(b *bench) {
	b.duration /= 2
	c := b.comparison()
	for _, row := range []struct{ size, conns int }{{100, 50}, {1000, 50}, {10_000, 50}, {100_000, 50}, {100, 1}, {100, 200}} {
		name, s := fmt.Sprintf("%s, -c %d", setOf(row.size), row.conns), shape{row.conns, 1}
		if b.wants(rowName(name, s)) {
			b.scope(func(b *bench) { c.add(name, s, b.realKeyspace(row.size).byRedisBenchmark("set", b.durable())...) })
		}
	}
}

// Every server has its default flags, so Corral has a disk and the peers have none.
// redis-benchmark is left out at 10,000 connections, since much of so short a run would go
// to connecting. Runs last half of -time.
func benchConnections(b *bench) {
	b.duration /= 2
	targets, keys := append([]target{b.corral(harness.Options{})}, b.peers()...), usualKeyspace()
	keys.store(targets...)
	c := b.comparison()
	for _, conns := range []int{50, 1000, 10_000} {
		c.add(sentence("Connections: %v", conns), shape{conns, 1}, doing(keys.uniform(keys.get), targets...)...)
	}
	entries := keys.byRedisBenchmark("get", targets)
	for _, conns := range []int{50, 1000} {
		c.add(fmt.Sprint("redis-benchmark -c ", conns), shape{conns, 1}, entries...)
	}
}

// byRedisBenchmark stores the keys under the names that redis-benchmark uses, and returns the
// work of one of its tests.
func (k keyspace) byRedisBenchmark(test string, targets []target) (entries []entry) {
	for _, t := range targets {
		t.Dial().Each(k.keys, func(i int) []any { return []any{"SET", fmt.Sprintf("key:%012d", i), k.value(i)} }, nil)
		entries = append(entries, entry{target: t, program: func(s shape) trial {
			return lasting(s, func(b *bench, requests int) result {
				return b.redisBenchmark(t, requests, "-t", test, "-d", len(k.value(0)), "-r", k.keys, "-c", s.conns, "-P", s.depth)
			})
		}})
	}
	return entries
}

// lasting makes runs of about -time from a program that takes a number of requests. It goes by
// the rate of the run before, and at first by that of a warm-up.
func lasting(s shape, run func(b *bench, requests int) result) trial {
	var last result
	least := max(1000, 10*s.conns)
	return func(b *bench) result {
		if last.rate == 0 {
			last = run(b, least)
		}
		last = run(b, max(least, int(last.rate*b.duration.Seconds())))
		return last
	}
}

func (b *bench) redisBenchmark(t target, requests int, flags ...any) result {
	args := []string{harness.Tool(b, harness.Redis8, "redis-benchmark"), "-p", harness.Port(t.Addr), "--csv", "-n", strconv.Itoa(requests)}
	for _, flag := range flags {
		args = append(args, fmt.Sprint(flag))
	}
	before := b.cpuTime(t)
	out, _, err := harness.Shell{}.Try(args...)
	require.NoError(b, err)
	cpu := b.cpuTime(t) - before

	rows, err := csv.NewReader(strings.NewReader(out)).ReadAll()
	require.NoError(b, err)
	require.Len(b, rows, 2)
	column := func(name string) float64 {
		figure, err := strconv.ParseFloat(rows[1][slices.Index(rows[0], name)], 64)
		require.NoError(b, err)
		return figure
	}
	return result{cpu: cpu.Seconds() / float64(requests), rate: column("rps"), p99: time.Duration(column("p99_latency_ms") * float64(time.Millisecond))}
}
