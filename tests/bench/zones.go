package main

import (
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// zoneRoundTrip is usual between the zones of one region.
const zoneRoundTrip = 2 * time.Millisecond

// clusterInZones starts three nodes that are a round trip apart.
func (b *bench) clusterInZones(roundTrip time.Duration) *harness.Cluster {
	cluster := harness.NewCluster(b, harness.Options{})
	var peers []string
	for _, n := range cluster.Nodes {
		peers = append(peers, b.delayed(n.PeerAddr, roundTrip))
	}
	for _, n := range cluster.Nodes {
		n.Args[slices.Index(n.Args, "--peers")+1] = strings.Join(peers, ",")
	}
	cluster.Start()
	return cluster
}

// One client, beside the node that it calls, sends one command at a time.
func benchZones(b *bench) {
	cluster := b.clusterInZones(zoneRoundTrip)
	median := func(addr string, command ...any) time.Duration {
		conn, times := harness.Dial(b, addr), make([]time.Duration, 500)
		for i := range times {
			times[i] = timed(func() { require.NoError(b, conn.Do(command...).Err()) })
		}
		slices.Sort(times)
		return times[len(times)/2]
	}
	leader, follower := cluster.Leader().Addr, cluster.Followers()[0].Addr
	t := b.table("Called", "A write", "A read")
	for _, row := range [][2]string{{"The leader", leader}, {"A follower", follower}, {"The leader, from another zone", b.delayed(leader, zoneRoundTrip)}} {
		t.row(row[0], median(row[1], "SET", "k", "v"), median(row[1], "GET", "k"))
	}
}
