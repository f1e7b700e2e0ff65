package main

import (
	"fmt"
	"slices"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// benchCounting compares hits with those of a build from which the counting is
// compiled out. The difference is far below the machine's drift, so the two take
// short turns, in both orders, and each pair of turns gives one ratio.
func benchCounting(b *bench) {
	unmetered, err := harness.Build("corral-unmetered", "-tags", "unmetered")
	require.NoError(b, err)
	b.pin()
	node := harness.NewNode(b, harness.Options{Memory: true, CPUs: b.cores})
	node.Args[0] = unmetered
	node.Restart()
	with, without, keys := b.corral(harness.Options{Memory: true}), target{Server: node.Server}, usualKeyspace()
	keys.fill(with, without)

	table := b.table("Work", "CPU without counting", "With", "Cost, median", "Quartiles")
	for _, work := range []struct {
		name string
		ask  func(int) request
	}{{"GET", keys.get}, {"GETORLOCK", keys.hit}} {
		s := pipelined(64)
		if !b.wants(rowName(work.name, s)) {
			continue
		}
		take := replay(record(keys.uniform(work.ask), s.depth, nil))
		var costs, counted, bare []float64
		for round := range 8 * b.runs {
			order, cpu := []target{with, without}, map[*harness.Server]float64{}
			if round%2 == 1 {
				slices.Reverse(order)
			}
			for _, t := range order {
				b.scope(func(b *bench) { cpu[t.Server] = b.measure(t, take, s).cpu })
			}
			counted, bare = append(counted, cpu[with.Server]), append(bare, cpu[without.Server])
			costs = append(costs, 100*(cpu[with.Server]/cpu[without.Server]-1))
		}
		table.row(rowName(work.name, s), fmt.Sprintf("%.1f ns", 1e9*quantile(bare, 0.5)), fmt.Sprintf("%.1f ns", 1e9*quantile(counted, 0.5)),
			fmt.Sprintf("%.1f%%", quantile(costs, 0.5)), fmt.Sprintf("%.1f%% to %.1f%%", quantile(costs, 0.25), quantile(costs, 0.75)))
	}
	require.Positive(b, with.Count("keyspace_hits"))
	require.Zero(b, without.Count("keyspace_hits"))
}
