package main

import (
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

const (
	soakSampleEvery    = 2 * time.Second
	samplesPerFailover = 30
	// soakGrowth is how far a gauge may rise from the middle third to the last.
	soakGrowth = 1.15
)

// A gauge is something that a leak would make grow.
type gauge struct {
	name string
	// quantile picks the sample that stands for a third of the run. Sizes are
	// judged by their peaks. Counts are not, since a thawed node accepts at once
	// all the connections that have queued up.
	quantile float64
	slack    float64 // what comes and goes with a few connections, or one file of the log
	show     func(float64) string
	read     func(*bench, *harness.Node) float64
}

func gauges() []gauge {
	size := func(v float64) string { return humanize.IBytes(uint64(v)) }
	count := func(v float64) string { return fmt.Sprint(v) }
	return []gauge{
		{"Peak RSS", 1, 0, size, metric("process_resident_memory_bytes")},
		{"Median goroutines", 0.5, 5, count, metric("go_goroutines")},
		{"Median descriptors", 0.5, 5, count, metric("process_open_fds")},
		{"Peak disk", 1, 16 << 20, size, diskUsed},
	}
}

// The first third warms up, and the other two are compared. The first
// node is never restarted, since that would hide a leak.
func benchSoak(b *bench) {
	require.GreaterOrEqual(b, b.soak, time.Minute, "-soak")
	cluster := harness.StartCluster(b, harness.Options{Flags: []string{"--maxmemory", "48MiB"}})
	churn, elder := scenario.StartChurn(b, cluster.Nodes), cluster.Nodes[0]
	series, failovers := map[string][]float64{}, 0
	for began, samples := time.Now(), 1; time.Since(began) < b.soak && !b.Failed(); samples++ {
		time.Sleep(soakSampleEvery)
		for i, n := range cluster.Nodes {
			for _, g := range gauges() {
				series[fmt.Sprint(i, g.name)] = append(series[fmt.Sprint(i, g.name)], g.read(b, n))
			}
		}
		if samples%samplesPerFailover == 0 {
			failOver(cluster, elder)
			failovers++
		}
	}
	churn.Stop()
	cluster.WaitConverged()

	b.scope(func(b *bench) {
		b.table("Time", "Commands", "Failovers", "Expired", "Evicted", "Snapshots of node 1").row(b.soak.String(), int(churn.Commands.Load()),
			failovers, int(elder.Count("expired_keys")), int(elder.Count("evicted_keys")), int(elder.Count("raft_snapshots")))
	})
	t := b.table("Node", "Gauge", "First third", "Middle third", "Last third")
	for i := range cluster.Nodes {
		for _, g := range gauges() {
			values := series[fmt.Sprint(i, g.name)]
			in := func(third int) float64 {
				return quantile(values[third*len(values)/3:(third+1)*len(values)/3], g.quantile)
			}
			t.row(i+1, g.name, g.show(in(0)), g.show(in(1)), g.show(in(2)))
			if in(2) > in(1)*soakGrowth+g.slack {
				b.Errorf("%s of node %d is not flat", g.name, i+1)
			}
		}
	}
}

// failOver kills the leader and starts it again, or only freezes it if it is spared.
func failOver(cluster *harness.Cluster, spared *harness.Node) {
	if leader := cluster.Leader(); leader == spared {
		leader.Freeze()
		cluster.Leader()
		leader.Thaw()
	} else {
		leader.Kill()
		cluster.Leader()
	}
	cluster.Start()
}

func metric(name string) func(*bench, *harness.Node) float64 {
	return func(b *bench, n *harness.Node) float64 {
		response, err := http.Get("http://" + n.HTTPAddr + "/metrics")
		require.NoError(b, err)
		defer response.Body.Close()
		page, err := io.ReadAll(response.Body)
		require.NoError(b, err)
		_, rest, _ := strings.Cut(string(page), "\n"+name+" ")
		text, _, _ := strings.Cut(rest, "\n")
		value, err := strconv.ParseFloat(text, 64)
		require.NoError(b, err, name)
		return value
	}
}

func diskUsed(_ *bench, n *harness.Node) (bytes float64) {
	// Files come and go during the walk.
	_ = filepath.Walk(n.Dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil {
			bytes += float64(info.Size())
		}
		return nil
	})
	return bytes
}
