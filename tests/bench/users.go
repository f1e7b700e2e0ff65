package main

import (
	"slices"

	"github.com/corral-cache/corral/tests/harness"
)

// The default user is the limited one, so that no connection has to log in. Runs last a third of -time.
func benchUsers(b *bench) {
	b.pin()
	b.duration /= 3
	file := harness.WriteFile(b, "user default on nopass ~session:* %R~config:* ~product:* &events:* +@all -@dangerous +info\n")
	limited, unlimited := b.corral(harness.Options{Memory: true, Flags: []string{"--aclfile", file}}), b.corral(harness.Options{Memory: true})
	unlimited.name = "Corral, no ACL file"
	targets, keys := slices.Concat([]target{limited, unlimited}, b.peers("--aclfile", file)), usualKeyspace()
	keys.store(targets...)
	c := b.comparison()
	c.add("GET", pipelined(64), doing(keys.uniform(keys.get), targets...)...)
	c.add("SET", pipelined(64), doing(keys.uniform(keys.set), targets...)...)
}
