package main

import (
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

// An incident plays a scenario at its full size, and says how it went.
type incident struct {
	name string
	play func(b *bench, addrs []string) string
}

func benchIncidents(b *bench) {
	t := b.table("Incident", "Result")
	for _, i := range []incident{
		{"A missing hot key", playHerd},
		{"A stale hot key", playStaleHotKey},
		{"A hot key with a ttl of 2 s", playHotKey},
		{"Loads that race a DEL", playRacingDeletes},
		{"GET and SET under AUTO", playPlainReaders},
		{"A cold start on plain GET under AUTO", playPlainColdStart},
		{"A cold start under MAXLOADS 20", playColdStart(100_000, 0)},
		{"A cold start under RATE 500 too", playColdStart(100_000, 500)},
		{"Keys written together under JITTER 10%", playJitter},
		{"An outage under BREAKER 5", playOutage},
		{"Unknown ids behind a 1% filter", playFlood},
		{"A filter's rebuild under traffic", playRebuild},
	} {
		if b.wants(i.name) {
			b.scope(func(b *bench) {
				cluster := harness.StartCluster(b, harness.Options{})
				t.row(i.name, i.play(b, cluster.Addrs()))
				cluster.WaitConverged()
			})
		}
	}
}

func playHerd(b *bench, addrs []string) string {
	conns := harness.DialMany(b, b.size(10_000), addrs...)
	r := scenario.Herd(b, conns, "hot", scenario.Caller{Wait: true}.Fetch)
	require.Equal(b, 1, r.Loads, "loads")
	return sentence("%v callers, %v requests, %v load", len(conns), r.Requests, r.Loads)
}

func playStaleHotKey(b *bench, addrs []string) string {
	scenario.StaleHotKey(b, addrs, 1000)
	return "1,000 readers, one REFRESH, and nobody waits"
}

func playHotKey(b *bench, addrs []string) string {
	duration := time.Duration(b.size(20)) * time.Second
	r := scenario.HotKey(b, harness.DialMany(b, 1000, addrs...), "hot", 2*time.Second, duration)
	require.Zero(b, r.Misses, "misses")
	return sentence("%v reads in %v, %v refreshes, %v misses", r.Reads, duration, r.Refreshes, r.Misses)
}

func playRacingDeletes(b *bench, addrs []string) string {
	scenario.RacingDeletes(b, addrs, 200)
	return "all 200 late fills are refused"
}

func playPlainReaders(b *bench, addrs []string) string {
	expiries := b.size(20)
	reads := scenario.PlainReaders(b, addrs, 1000, expiries, time.Second)
	return sentence("1,000 readers, %v reads, one reload for each of %v expiries", reads, expiries)
}

func playPlainColdStart(b *bench, addrs []string) string {
	keys := b.size(5000)
	r := scenario.PlainColdStart(b, addrs, keys, 200, "5s")
	return sentence("%v keys, 200 callers: %v loads of 20 ms in %v, at most %v at once", keys, r.Loads, r.Elapsed, r.AtOnce)
}

func playColdStart(keys, rate int) func(*bench, []string) string {
	return func(b *bench, addrs []string) string {
		start := scenario.ColdStart{Keys: b.size(keys), Callers: 2000, MaxLoads: 20, Rate: rate}
		r := start.Play(b, addrs)
		return sentence("%v keys, %v callers: %v loads in %v, at most %v at once and %v in a second",
			start.Keys, start.Callers, r.Loads, r.Elapsed, r.AtOnce, r.BusiestSecond)
	}
}

func playJitter(b *bench, addrs []string) string {
	keys := b.size(100_000)
	parts := scenario.Jitter(b, addrs, keys)
	return sentence("%v keys: from %v to %v expire in each tenth of the spread", keys, slices.Min(parts), slices.Max(parts))
}

func playOutage(b *bench, addrs []string) string {
	duration := time.Duration(b.size(10)) * time.Second
	r := scenario.Outage(b, addrs, 20, duration)
	require.Less(b, r.Resumed, 5*time.Second, "time to resume")
	return sentence("%v requests from 20 callers, %v loads in an outage of %v; loading resumes after %v",
		r.Requests, r.FailedLoads, duration, r.Resumed)
}

func playFlood(b *bench, addrs []string) string {
	ids := b.size(1_000_000)
	loads := scenario.Flood(b, addrs, ids)
	return sentence("%v of %v (%v) reach the origin, none twice, and no malformed id does",
		loads, ids, percent(float64(loads)/float64(ids)))
}

func playRebuild(b *bench, addrs []string) string {
	ids := b.size(10_000_000)
	r := scenario.Rebuild(b, addrs, ids)
	return sentence("%v ids in %v, beside %v adds and %v checks: no false negative", ids, r.Elapsed, r.Adds, r.Checks)
}
