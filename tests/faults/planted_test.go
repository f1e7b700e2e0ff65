package faults

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// A bug is a patch in which PLANTED stands for its switch, with the fault and
// the objects that bring it out.
type bug struct {
	name           string
	file, old, new string
	also           []patch // where one patch is not enough to show the bug
	fault          string
	victim         role
	focus          []string
}

func (b bug) patches() []patch {
	all := append([]patch{{b.file, b.old, b.new}}, b.also...)
	for i := range all {
		all[i].new = strings.ReplaceAll(all[i].new, "PLANTED", fmt.Sprintf("rig.Planted(%q)", b.name))
	}
	return all
}

func plantedBugs() []bug {
	return []bug{{
		name: "read without the lease", fault: "partition", victim: leader,
		file: "raftstore/quorum/quorum.go", old: "q.Wanted.Advance(arrived)",
		new: `if term := q.view.Term(); PLANTED && (term.Leads() || term.Leader == "") { return nil }; q.Wanted.Advance(arrived)`,
	}, {
		name: "read before the follower has caught up", fault: "resets", victim: follower, focus: []string{"left", "right"},
		file: "raftstore/follower.go", old: "f.fsm.applied.Load() >= index",
		new: "PLANTED || f.fsm.applied.Load() >= index",
	}, {
		name: "forward without its identity", fault: "resets", victim: follower, focus: []string{"left", "right"},
		file: "raftstore/fsm.go", old: "if batch.Origin == 0 {",
		new: "if PLANTED || batch.Origin == 0 {",
	}, {
		name: "reply before the commit", fault: "partition", victim: leader,
		file: "server/route.go", old: "reqs = reqs[:runLength(reqs)]",
		new: `if PLANTED && commands.Is(reqs[0].Args[0], "setlogical") {
			payload := append([]byte(nil), c.session.Pack(reqs[:1]).Encoded().Payload...)
			go c.srv.backend.Write(machine.Write{Payload: payload}, c.batch.arrived)
			c.Out.OK()
			return 1
		}; reqs = reqs[:runLength(reqs)]`,
	}, {
		name: "fill without the token check", fault: "calm",
		file: "cachestore/fill.go", old: "g, ok := l.spend(key, token, tagNames)\n\tif !ok {",
		new: "g, ok := l.spend(key, token, tagNames); ok = ok || PLANTED\n\tif !ok {",
	}, {
		name: "fill of what was loaded before an invalidation", fault: "calm", focus: []string{"key1", "key3"},
		file: "cachestore/loads/load.go", old: ".Invalidated = true",
		new: ".Invalidated = !PLANTED",
	}, {
		name: "fill past the fence of a tag", fault: "calm", focus: []string{"page0", "page1"},
		file: "cachestore/tags/fences.go", old: "effect = max(effect, fs.get(fenceID(db, name)).since(token))",
		new: "if !PLANTED { effect = max(effect, fs.get(fenceID(db, name)).since(token)) }",
	}, {
		name: "prefix that passes over loads", fault: "calm", focus: []string{"page0", "page1"},
		file: "cachestore/purge.go", old: "found = append(found, foundKey{",
		new: "if PLANTED && space == loadSpace { continue }; found = append(found, foundKey{",
	}, {
		name: "add that misses the rebuild", fault: "calm", focus: []string{"filter"},
		file: "commands/stampede/filters_add.go", old: "build := build(c, key); build != nil",
		new: "build := build(c, key); build != nil && !PLANTED",
	}, {
		name: "expiry by one node's clock", fault: "clock ahead", victim: follower, focus: []string{"key0", "key2"},
		file: "cachestore/txn.go", old: "return t.latestReached != 0 &&",
		new:  "return !PLANTED && t.latestReached != 0 &&",
		also: []patch{{"commands/machine/clock.go", "base != 0 {", "base != 0 && !PLANTED {"}},
	}}
}

// attempts allows for a run in which no client happens to see the bug.
const attempts = 10

func TestPlantedBugIsCaught(t *testing.T) {
	t.Parallel()
	bugs := plantedBugs()
	if harness.Raced {
		bugs = bugs[:1]
	}
	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			s := step{faults: []string{b.fault}, victim: b.victim, lasts: 500 * time.Millisecond, ops: 500}
			for seed := range uint64(attempts) {
				if v := play(t, schedule{seed: seed, bug: b.name, focus: b.focus, steps: []step{s}}).check(t); v != nil {
					t.Logf("caught in run %d: %v", seed+1, v)
					require.NoError(t, os.Remove(v.draw(t)))
					return
				}
			}
			require.Fail(t, "no history showed the bug")
		})
	}
}
