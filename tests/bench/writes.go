package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/corral-cache/corral/tests/harness"
)

func syncEveryWrite() []string { return []string{"--appendonly", "yes", "--appendfsync", "always"} }

func benchSet(b *bench) {
	b.pin()
	targets, keys := b.inMemory(), usualKeyspace()
	keys.store(targets...)
	c := b.comparison()
	for _, depth := range depths() {
		c.add("SET", pipelined(depth), doing(keys.uniform(keys.set), targets...)...)
	}
}

// There is room for a third of the keys, so most writes evict one.
func benchSetFull(b *bench) {
	b.pin()
	limit, keys := []string{"--maxmemory", "12000000"}, newKeyspace(10_000_000, 100)
	corral := b.corral(harness.Options{Memory: true, Flags: append(limit, "--evict", "ttl")})
	targets := append([]target{corral}, b.peers(append(limit, "--maxmemory-policy", "allkeys-lru")...)...)
	usualKeyspace().store(targets...)
	c := b.comparison()
	for _, depth := range depths() {
		c.add("SET", pipelined(depth), doing(keys.uniform(keys.set), targets...)...)
	}
}

// Nothing is pinned: every server here writes its log from more than one thread
// or process.
func benchDurable(b *bench) {
	targets, keys := b.durable(), usualKeyspace()
	keys.store(targets...)
	c := b.comparison()
	for _, depth := range depths() {
		c.add("Durable SET", pipelined(depth), doing(keys.uniform(keys.set), targets...)...)
	}
}

// Nothing is pinned, and the CPU time is that of all three processes.
func benchReplicated(b *bench) {
	keys := usualKeyspace()
	entries := keys.replicatedSets(b.threeNodes(0))
	c := b.comparison()
	for _, depth := range depths() {
		c.add("Replicated SET", pipelined(depth), entries...)
	}
}

// Runs last a quarter of -time.
func benchReplicatedSizes(b *bench) {
	b.duration /= 4
	b.scope(showProxy)
	c := b.comparison()
	for _, roundTrip := range []time.Duration{0, zoneRoundTrip} {
		for _, size := range realSizes() {
			name := setOf(size) + pick(roundTrip == 0, ", loopback", sentence(", %v apart", roundTrip))
			if b.wants(rowName(name, pipelined(1))) {
				b.scope(func(b *bench) {
					c.add(name, pipelined(1), b.realKeyspace(size).replicatedSets(b.threeNodes(roundTrip))...)
				})
			}
		}
	}
}

// replicatedSets stores the keys, and returns the work of overwriting them. A peer gets its
// WAIT in the same write as the SETs.
func (k keyspace) replicatedSets(targets []target) []entry {
	k.store(targets...)
	entries := doing(k.uniform(k.set), targets...)
	for i := range entries {
		if entries[i].baseline {
			entries[i].name += ", WAIT 2"
			entries[i].trailer = []request{{[]any{"WAIT", "2", "0"}, ":2\r\n"}}
		}
	}
	return entries
}

// threeNodes starts a cluster, and each peer with two replicas. The nodes are a round trip
// apart, and clients are beside the leader.
func (b *bench) threeNodes(roundTrip time.Duration) []target {
	cluster := b.clusterInZones(roundTrip)
	corral := target{Server: cluster.Leader().Server, name: "Corral"}
	for _, n := range cluster.Followers() {
		corral.replicas = append(corral.replicas, n.Server)
	}
	targets := []target{corral}
	for _, kind := range peerKinds() {
		targets = append(targets, b.replicated(kind, roundTrip))
	}
	return targets
}

// replicated starts a peer with two replicas, all syncing every write.
func (b *bench) replicated(kind peer, roundTrip time.Duration) target {
	primary := b.peer(kind, append(syncEveryWrite(), "--repl-diskless-sync-delay", "0")...)
	for range 2 {
		replica := b.peer(kind, append(syncEveryWrite(), "--replicaof", "127.0.0.1", harness.Port(b.delayed(primary.Addr, roundTrip)))...)
		replica.WaitInfo("master_link_status", "up")
		primary.replicas = append(primary.replicas, replica.Server)
	}
	primary.Await("both replicas", func() error {
		if info := primary.Info("slave0") + primary.Info("slave1"); strings.Count(info, "state=online") != 2 {
			return fmt.Errorf("they are at %s", info)
		}
		return nil
	})
	return primary
}
