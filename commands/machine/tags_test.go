package machine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/cachestore/tags"
	"github.com/corral-cache/corral/commands"
)

// doEach applies n commands, in entries of a thousand.
func (r *rig) doEach(n int, command func(i int) string) {
	for start := 0; start < n; start += 1000 {
		var reqs []commands.Request
		for i := start; i < min(start+1000, n); i++ {
			reqs = append(reqs, r.request(strings.Fields(command(i))...))
		}
		r.apply(r.entryOf(1, reqs))
	}
}

// idle lets upkeep run for a while.
func (r *rig) idle(d time.Duration) {
	for range d / UpkeepEvery {
		r.now = r.now.Add(UpkeepEvery)
		r.do("DBSIZE")
	}
}

func (r *rig) token(key string) string {
	return tokenPattern.FindStringSubmatch(r.do("GETORLOCK", key))[1]
}

// One machine has so many other keys on each tag that it only marks the tag. The other runs
// DEL or INVALIDATE on each key that carries it. No reply may tell them apart.
func TestALargeTagActsAsDelOrInvalidateOfEachKey(t *testing.T) {
	keys := []string{"k1", "k2", "k3", "k4"}
	forms := []string{
		"GETORLOCK K", "GETORLOCK K LOCK 20ms", "GETORLOCK K FRESH", "PEEK K", "PEEK K", "PTTL K", "TAG.LIST K", "KEYS k?",
		"FILL K N 1 60 TAG T", "FILL K N 2 60 STALE 50ms TAG T TAG T", "FILL K N 3 60", "FILLABSENT K N TAG T",
		"SETLOGICAL K 4 60 STALE 90ms TAG T TAG T", "SETLOGICAL K 5 10ms TAG T", "SETLOGICAL K 6 60 STALE 30ms TAG T",
		"APPEND K 0", "INCR K", "PERSIST K", "PEXPIRE K 200", "RENAME K K", "COPY K K REPLACE", "SET K 7 NX", "INVALIDATE K", "DEL K",
		"TAG.DEL T", "TAG.INVALIDATE T", "TAG.INVALIDATE T", "TAG.INVALIDATE T",
	}
	in := &inventor{Rand: rand.New(rand.NewPCG(1, 0))}
	marks, visits := newRig(t, Options{}), newRig(t, Options{})
	tokens, pending, needsBallast := map[string]string{}, 0, true
	for step := range 3000 {
		marks.now = marks.now.Add(time.Duration(1+in.IntN(2)) * time.Millisecond)
		visits.now = marks.now
		words := strings.Fields(in.pick(forms...))
		for i, word := range words {
			switch word {
			case "K":
				words[i] = in.pick(keys...)
			case "T":
				words[i] = in.pick("a", "b")
			case "N":
				words[i] = "0" + tokens[words[1]]
			}
		}
		if words[0] == "TAG.DEL" && in.IntN(10) == 0 {
			words = []string{"TAG.FLUSH"}
		}
		if each, isTagged := map[string]string{"TAG.DEL": "DEL", "TAG.FLUSH": "DEL", "TAG.INVALIDATE": "INVALIDATE"}[words[0]]; isTagged {
			if needsBallast {
				marks.doEach(rules.SmallTag+1, func(i int) string { return fmt.Sprint("SETLOGICAL ballast", i, " v 600 TAG a TAG b") })
			}
			needsBallast = each == "DEL"
			for _, key := range keys {
				carried := strings.Fields(visits.do("TAG.LIST", key))
				if len(words) == 1 && len(carried) > 1 || len(words) > 1 && slices.Contains(carried, words[1]) {
					visits.do(each, key)
				}
			}
		}
		want := visits.do(words...)
		require.Equal(t, want, marks.do(words...), "step %d: %s", step, words)
		if token := tokenPattern.FindStringSubmatch(want); token != nil && strings.Contains(want, "\r\n"+token[1]+"\r\n") {
			tokens[words[1]] = token[1]
		}
		if marks.store.HasMarkedTags() {
			pending++
		}
		if step%100 == 0 {
			digest, used := marks.Digest(), marks.store.Used()
			marks.restoreFrom(marks)
			require.Equal(t, digest, marks.Digest())
			require.Equal(t, used, marks.store.Used())
		}
	}
	require.Greater(t, pending, 1000, "most steps must meet a mark")
}

func TestAReplicaRestoredWhileATagIsReclaimedEndsAlike(t *testing.T) {
	leader, follower := newRig(t, Options{}), newRig(t, Options{})
	leader.doEach(20_000, func(i int) string { return fmt.Sprint("SETLOGICAL k", i, " v 600 TAG all TAG half", i%2) })
	leader.token("loading")
	leader.do("TAG.DEL", "half0")
	leader.do("TAG.INVALIDATE", "all")
	leader.idle(2 * UpkeepEvery)
	require.True(t, leader.store.HasMarkedTags())
	follower.restoreFrom(leader)
	for leader.store.HasMarkedTags() {
		leader.now = leader.now.Add(UpkeepEvery)
		stamp, writes := leader.entry(1, "DBSIZE")
		leader.apply(stamp, writes)
		writes[len(writes)-1] = writes[len(writes)-1].Encoded()
		follower.apply(stamp, writes)
		require.Equal(t, leader.Checksum(), follower.Checksum())
	}
	require.Equal(t, ":10000\r\n", leader.do("DBSIZE"))
	require.Equal(t, leader.Digest(), follower.Digest())
}

func TestTagsThatComeAndGoLeaveNothing(t *testing.T) {
	const n = 5000
	for name, remove := range map[string]func(r *rig){
		"TAG.DEL of each": func(r *rig) { r.doEach(n, func(i int) string { return fmt.Sprint("TAG.DEL own", i) }) },
		"TAG.DEL of all":  func(r *rig) { r.do("TAG.DEL", "all") },
		"TAG.FLUSH":       func(r *rig) { r.do("TAG.FLUSH") },
		"DEL":             func(r *rig) { r.doEach(n, func(i int) string { return fmt.Sprint("DEL k", i) }) },
		"FLUSHDB":         func(r *rig) { r.do("TAG.INVALIDATE", "all"); r.do("FLUSHDB") },
		"expiry":          func(r *rig) { r.now = r.now.Add(time.Hour) },
	} {
		r := newRig(t, Options{})
		r.doEach(n, func(i int) string { return fmt.Sprint("SETLOGICAL k", i, " v 600 STALE 1 TAG all TAG own", i) })
		token := r.token("loading")
		remove(r)
		r.do("UNLOCK", "loading", token)
		r.idle(2 * time.Second)
		require.Zero(t, r.store.Used(), name)
	}
}

func TestTagsAreEvictedWithTheirValues(t *testing.T) {
	const limit = 1 << 20
	r := newRig(t, Options{MaxMemory: limit})
	for i := range 20_000 {
		require.Equal(t, "+OK\r\n", r.do("SETLOGICAL", fmt.Sprint("k", i), "v", "600", "TAG", fmt.Sprint("a", i), "TAG", fmt.Sprint("b", i)))
	}
	require.InDelta(t, limit, r.store.Used(), limit/20)
	require.Zero(t, r.store.Unevictable())
}

func TestFencesTakeATwentiethAndThenRefuseOlderTokens(t *testing.T) {
	const limit = 4 << 20
	r := newRig(t, Options{MaxMemory: limit})
	invalidateMany := func() { r.doEach(20_000, func(i int) string { return fmt.Sprint("TAG.INVALIDATE row", i) }) }
	invalidateMany()
	require.Zero(t, r.store.Used(), "no load is running")

	tagged, untagged := r.token("tagged"), r.token("untagged")
	before := r.store.Used()
	invalidateMany()
	require.InDelta(t, limit/20-50, r.store.Used()-before, 50)
	newer := r.token("newer")
	require.Equal(t, ":0\r\n", r.do("FILL", "tagged", tagged, "v", "60", "TAG", "untouched"))
	require.Equal(t, ":1\r\n", r.do("FILL", "untagged", untagged, "v", "60"))
	require.Equal(t, ":1\r\n", r.do("FILL", "newer", newer, "v", "60", "TAG", "row1"))
}

func TestTheMostTagsOnAValue(t *testing.T) {
	r := newRig(t, Options{})
	words := []string{"SETLOGICAL", strings.Repeat("k", 32<<10), "v", "60", "TAG", strings.Repeat("t", tags.MaxName)}
	for i := range tags.MaxPerValue - 1 {
		words = append(words, "TAG", fmt.Sprint(i))
	}
	require.Contains(t, r.do(append(words, "TAG", "more")...), "at most 10000 tags")
	require.Equal(t, "+OK\r\n", r.do(words...))
	r.restoreFrom(r)
	require.Equal(t, "$1\r\nv\r\n", r.do("GET", words[1]))
	require.Contains(t, r.do("TAG.LIST", words[1]), "*10000\r\n")
	require.Contains(t, r.do("TAG.DEL", words[5]+"t"), "1 to 1024 bytes")
	r.do("TAG.DEL", words[5])
	require.Zero(t, r.store.Used())
}

func TestATaggedHitAllocatesNothing(t *testing.T) {
	r := newRig(t, Options{})
	r.doEach(rules.SmallTag+2, func(i int) string { return fmt.Sprint("SETLOGICAL k", i, " v 600 TAG all") })
	r.do("TAG.INVALIDATE", "all")
	r.do("SETLOGICAL", "k1", "w", "60", "TAG", "all")
	require.True(t, r.store.HasMarkedTags())
	reqs := []commands.Request{r.request("GET", "k1"), r.request("GETORLOCK", "k1")}
	require.Zero(t, testing.AllocsPerRun(100, func() {
		r.session.Out.Truncate(0)
		_, _ = r.session.Read(reqs, r.now, commands.View{})
	}))
}
