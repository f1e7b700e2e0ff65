package main

import (
	"net"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// delayed returns an address that leads to another, with half of roundTrip added each way.
func (b *bench) delayed(to string, roundTrip time.Duration) string {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(b, err)
	b.Cleanup(func() { _ = ln.Close() })
	go func() {
		for {
			near, err := ln.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", to)
			if err != nil {
				_ = near.Close()
				continue
			}
			go relay(near, far, roundTrip/2)
			go relay(far, near, roundTrip/2)
		}
	}()
	return ln.Addr().String()
}

// relay delays each piece by itself, so that the delay does not limit the bandwidth.
func relay(from, to net.Conn, delay time.Duration) {
	type piece struct {
		data []byte
		due  time.Time
	}
	pieces := make(chan piece, 1024)
	defer close(pieces)
	go func() {
		defer to.Close()
		for p := range pieces {
			time.Sleep(time.Until(p.due))
			_, _ = to.Write(p.data) // the relay in the other direction sees the end too
		}
	}()
	for buffer := make([]byte, 256<<10); ; {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		pieces <- piece{slices.Clone(buffer[:n]), time.Now().Add(delay)}
	}
}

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
	const roundTrip = 2 * time.Millisecond
	cluster := b.clusterInZones(roundTrip)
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
	for _, row := range [][2]string{{"The leader", leader}, {"A follower", follower}, {"The leader, from another zone", b.delayed(leader, roundTrip)}} {
		t.row(row[0], median(row[1], "SET", "k", "v"), median(row[1], "GET", "k"))
	}
}
