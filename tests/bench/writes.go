package main

import (
	"fmt"
	"strings"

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
	cluster, keys := harness.StartCluster(b, harness.Options{}), usualKeyspace()
	corral := target{Server: cluster.Leader().Server, name: "Corral"}
	for _, n := range cluster.Followers() {
		corral.replicas = append(corral.replicas, n.Server)
	}
	entries := doing(keys.uniform(keys.set), corral)
	for _, kind := range peerKinds() {
		e := b.replicated(kind).as("WAIT 2", keys.uniform(keys.set))
		e.trailer = []request{{[]any{"WAIT", "2", "0"}, ":2\r\n"}}
		entries = append(entries, e)
	}
	for _, e := range entries {
		keys.store(e.target)
	}
	c := b.comparison()
	for _, depth := range depths() {
		c.add("Replicated SET", pipelined(depth), entries...)
	}
}

// replicated starts a peer with two replicas, all syncing every write.
func (b *bench) replicated(kind peer) target {
	primary := b.peer(kind, append(syncEveryWrite(), "--repl-diskless-sync-delay", "0")...)
	for range 2 {
		replica := b.peer(kind, append(syncEveryWrite(), "--replicaof", "127.0.0.1", harness.Port(primary.Addr))...)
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
