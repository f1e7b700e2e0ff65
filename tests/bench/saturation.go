package main

import (
	"math/rand/v2"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// Every node is sent as many reads and writes as the machine can make.
func benchSaturation(b *bench) {
	cluster, keys := harness.StartCluster(b, harness.Options{}), newKeyspace(b.size(1_000_000), 100)
	keys.store(target{Server: cluster.Leader().Server})
	count := func(field string) (n int) {
		for _, node := range cluster.Nodes {
			n += int(node.Count(field))
		}
		return n
	}
	term, snapshots := cluster.Leader().Count("raft_term"), count("raft_snapshots")

	const depth = 64
	sets, gets := keys.uniform(keys.set), keys.uniform(keys.get)
	tape := append(record(sets, depth, nil), record(gets, depth, nil)...)
	rand.Shuffle(len(tape), func(i, j int) { tape[i], tape[j] = tape[j], tape[i] })
	duration := time.Duration(pick(b.short, 15, 60)) * b.duration
	latencies := b.play(replay(tape), harness.DialMany(b, 150, cluster.Addrs()...), duration)

	elections := cluster.Leader().Count("raft_term") - term
	b.table("Time", "Keys", "Requests/s", "p99", "Worst", "Snapshots", "Elections").row(duration, keys.keys,
		int(float64(len(latencies)*depth)/duration.Seconds()), quantile(latencies, 0.99), slices.Max(latencies), count("raft_snapshots")-snapshots, elections)
	require.Zero(b, elections)
	cluster.WaitConverged()
}
