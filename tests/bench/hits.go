package main

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/corral-cache/corral/tests/harness"
)

func depths() []int { return []int{1, 16, 64} }

func benchGet(b *bench) {
	b.pin()
	targets, keys := b.inMemory(), usualKeyspace()
	keys.store(targets...)
	floor, c := b.floor(keys.get(0)), b.comparison()
	for _, depth := range depths() {
		c.add("GET", pipelined(depth), append(doing(keys.uniform(keys.get), targets...), floor)...)
	}
}

// getOrLockScript is the least that does GETORLOCK's work on a peer.
const getOrLockScript = `
local value = redis.call('GET', KEYS[1])
if value then return {'HIT', value} end
if redis.call('SET', KEYS[1] .. ':lock', ARGV[1], 'NX', 'PX', 10000) then return {'LOAD'} end
return {'RETRY'}`

// loadScript gives a script to the targets, and returns its digest.
func loadScript(script string, targets ...target) (sha string) {
	for _, t := range targets {
		sha = t.Dial().Do("SCRIPT", "LOAD", script).Text
	}
	return sha
}

func (k keyspace) scriptedHit(sha string) workload {
	return k.uniform(func(i int) request {
		return request{[]any{"EVALSHA", sha, "1", key(i), "token"}, "*2\r\n" + bulk("HIT") + k.bulk(i)}
	})
}

func benchGetOrLock(b *bench) {
	b.pin()
	corral, peers, keys := b.corral(harness.Options{Memory: true}), b.peers(), usualKeyspace()
	keys.fill(corral)
	keys.store(peers...)
	hits, scripted := doing(keys.uniform(keys.hit), corral), keys.scriptedHit(loadScript(getOrLockScript, peers...))
	c := b.comparison()
	for _, depth := range depths() {
		c.add("GETORLOCK against GET", pipelined(depth), slices.Concat(hits, doing(keys.uniform(keys.get), peers...))...)
		c.add("GETORLOCK against Lua", pipelined(depth), slices.Concat(hits, doing(scripted, peers...))...)
	}
}

// The peers' builds have no filters, so their GET stands in. The items are all
// in the filter, which is the slow case: every bit is tested.
func benchCheck(b *bench) {
	b.pin()
	corral, peers, keys := b.corral(harness.Options{Memory: true}), b.peers(), usualKeyspace()
	keys.store(peers...)
	items := keyspace{keys: 1_000_000}
	conn := corral.Dial()
	conn.Expect("OK", "BF.RESERVE", "ids", "0.01", items.keys)
	conn.Each(items.keys, func(i int) []any { return []any{"BF.ADD", "ids", strconv.Itoa(i)} }, nil)

	var entries []entry
	for _, command := range []string{"BF.CHECK", "BF.EXISTS"} {
		entries = append(entries, corral.as(command, items.uniform(func(i int) request {
			return request{[]any{command, "ids", strconv.Itoa(i)}, ":1\r\n"}
		})))
	}
	for _, t := range peers {
		entries = append(entries, t.as("GET", keys.uniform(keys.get)))
	}
	c := b.comparison()
	for _, depth := range depths() {
		c.add("A million ids at 1%", pipelined(depth), entries...)
	}
}

// The node that is asked has a core to itself, and only its CPU time counts. The
// other two share the load generator's.
func benchClusterHits(b *bench) {
	b.pin()
	single, keys := b.corral(harness.Options{}), usualKeyspace()
	single.name, single.baseline = "Single node", true
	cluster := harness.StartCluster(b, harness.Options{CPUs: b.cores})
	leader, follower := target{Server: cluster.Leader().Server, name: "Leader"}, target{Server: cluster.Followers()[0].Server, name: "Follower"}
	for _, asked := range []*target{&leader, &follower, &single} {
		asked.prepare = func() {
			for _, n := range cluster.Nodes {
				b.moveTo(pick(n.Server == asked.Server, serverCore, loadCore), n.PID())
			}
		}
	}
	keys.fill(single, leader)
	c := b.comparison()
	for _, depth := range depths() {
		c.add("GETORLOCK", pipelined(depth), doing(keys.uniform(keys.hit), leader, follower, single)...)
	}
	if cluster.Leader().Server != leader.Server {
		b.Errorf("the leader changed during the runs")
	}
}

func benchGuardCost(b *bench) {
	b.pin()
	guarded, bare := b.corral(harness.Options{Memory: true}), b.corral(harness.Options{Memory: true})
	guarded.name, bare.name, bare.baseline = "1,000 guards", "No guards", true
	// Each key is under one of the guards.
	guarded.Dial().Each(1000, func(i int) []any {
		return []any{"GUARD.SET", fmt.Sprintf("product:%010d", i), "MATCH", "[0-9]+", "MAXLOADS", 1000, "AUTO"}
	}, nil)
	keys := usualKeyspace()
	keys.fill(guarded, bare)
	c := b.comparison()
	c.add("GETORLOCK", pipelined(64), doing(keys.uniform(keys.hit), guarded, bare)...)
	c.add("GET", pipelined(64), doing(keys.uniform(keys.get), guarded, bare)...)
}

// Every key is under the first pattern, which both servers have. EVICT makes a write look its guard up.
func benchPatternCost(b *bench) {
	b.pin()
	many, one := b.corral(harness.Options{Memory: true}), b.corral(harness.Options{Memory: true})
	many.name, one.name, one.baseline = "1,000 patterns", "One pattern", true
	pattern := func(i int) []any {
		prefix := pick(i == 0, "*:", fmt.Sprintf(pick(i%2 == 0, "*:%d:", "product:*:%d:*:"), i*i))
		return []any{"GUARD.SET", prefix, "MATCH", "[0-9]+", "MAXLOADS", 1000, "EVICT", "FIRST"}
	}
	many.Dial().Each(1000, pattern, nil)
	one.Dial().Each(1, pattern, nil)
	keys := usualKeyspace()
	keys.fill(many, one)
	miss := func(i int) request {
		return request{[]any{"GETORLOCK", key(i) + ":junk"}, "*3\r\n" + bulk("ABSENT") + "$-1\r\n$-1\r\n"}
	}
	c := b.comparison()
	c.add("GETORLOCK", pipelined(64), doing(keys.uniform(keys.hit), many, one)...)
	c.add("A miss that MATCH rules out", pipelined(64), doing(keys.uniform(miss), many, one)...)
	c.add("SET", pipelined(64), doing(keys.uniform(keys.set), many, one)...)
}
