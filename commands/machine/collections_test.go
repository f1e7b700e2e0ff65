package machine

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
)

func (r *rig) say(line string) string { return r.do(strings.Fields(line)...) }

// fillEach makes a hash, a set, a sorted set and a list of n elements.
func (r *rig) fillEach(n int) {
	for i := range n {
		for _, line := range []string{"HSET hash # #", "SADD set #", "ZADD zset # #", "RPUSH list #"} {
			r.say(strings.ReplaceAll(line, "#", strconv.Itoa(i)))
		}
	}
}

// An eventLog is an Observer that notes each event with its key.
type eventLog []string

func (*eventLog) Listening() bool              { return true }
func (*eventLog) EndEntry()                    {}
func (*eventLog) Replaced()                    {}
func (*eventLog) Receivers(string, []byte) int { return 0 }

func (l *eventLog) Changed(changes []cachestore.Change, _ any, _ *cachestore.Txn) {
	for _, change := range changes {
		*l = append(*l, change.Event+" "+string(change.Key))
	}
}

func TestCollectionsAnnounceRedisEvents(t *testing.T) {
	r, events := newRig(t, Options{}), new(eventLog)
	r.Observe(events)
	for _, step := range [][2]string{
		{"HSET h a 1", "hset h"},
		{"HSETNX h a 2", ""},
		{"HINCRBY h a 1", "hincrby h"},
		{"HDEL h a", "hdel h, del h"},
		{"SADD s a", "sadd s"},
		{"SADD s a", ""},
		{"SMOVE s t a", "srem s, del s, sadd t"},
		{"SUNIONSTORE u t", "sunionstore u"},
		{"SPOP t 5", "spop t, del t"},
		{"SDIFFSTORE u u u", "del u"},
		{"ZADD z 1 a 2 b", "zadd z"},
		{"ZADD z 1 a", ""},
		{"ZADD z INCR 5 a", "zincr z"},
		{"BZMPOP 0 1 z MAX", "zpopmax z"},
		{"ZREMRANGEBYSCORE z 0 9", "zremrangebyscore z, del z"},
		{"RPUSHX l a", ""},
		{"RPUSH l 1", "rpush l"},
		{"SORT l STORE sorted", "sortstore sorted"},
		{"RPOPLPUSH l m", "lpush m, rpop l, del l"},
		{"LTRIM m 1 0", "ltrim m, del m"},
		{"SETBIT b 0 1", "setbit b"},
		{"SETBIT b 0 1", ""},
		{"BITFIELD b SET u1 0 1", ""},
		{"BITFIELD b SET u1 0 0 SET u1 1 1", "setbit b"},
		{"BITOP NOT c b", "set c"},
	} {
		*events = nil
		r.say(step[0])
		assert.Equal(t, step[1], strings.Join(*events, ", "), step[0])
	}
}

func TestJobsThatWouldStallANodeAreRefused(t *testing.T) {
	r := newRig(t, Options{})
	r.fillEach(2000)
	r.do("SET", "long", strings.Repeat("x", 1<<20))
	r.do("SADD", "wide", strings.Repeat("x", 1<<20))
	r.do(append([]string{"RPUSH", "names"}, slices.Repeat([]string{"long"}, 1000)...)...)
	const many = 20_000
	repeat := func(words ...string) []string { return slices.Repeat(words, many) }
	before := r.store.Used()
	for _, words := range [][]string{
		append([]string{"SUNIONSTORE", "out"}, repeat("set")...),
		append([]string{"SINTER"}, repeat("set")...),
		append([]string{"ZDIFF", strconv.Itoa(many)}, repeat("zset")...),
		append([]string{"SORT", "list"}, repeat("GET", "#")...),
		append([]string{"BITOP", "OR", "out"}, repeat("long")...),
		{"SORT", "list", "STORE", strings.Repeat("k", 1<<16)},
		append([]string{"SUNION"}, repeat("wide")...),
		{"SORT", "names", "BY", "*", "ALPHA"},
		{"HRANDFIELD", "hash", "-2000000"},
	} {
		assert.Regexp(t, "^-ERR .*over the limit", r.do(words...), words[0])
	}
	assert.Equal(t, before, r.store.Used())
}

func TestAResultThatDoesNotFitLeavesTheDestination(t *testing.T) {
	r := newRig(t, Options{MaxMemory: 1 << 20})
	r.fillEach(1000)
	r.do("SET", "out", "kept")
	r.do("SET", "ballast", strings.Repeat("x", 1<<20-int(r.store.Used())-2000))
	for _, line := range []string{
		"SUNIONSTORE out set", "ZRANGESTORE out zset 0 -1", "SORT list STORE out", "BITOP NOT out ballast",
	} {
		assert.Regexp(t, "^-OOM", r.say(line), line)
	}
	assert.Equal(t, "$4\r\nkept\r\n", r.say("GET out"))
	assert.Equal(t, "$1\r\n0\r\n", r.say("LPOP list"))
}

func TestLargeCollectionsReplayAlikeFromASnapshot(t *testing.T) {
	leader, follower := newRig(t, Options{}), newRig(t, Options{})
	leader.fillEach(1500)
	churn := func(r *rig) (replies []string) {
		for i := range 200 {
			for _, line := range []string{
				"SPOP set 2", "HDEL hash #", "HRANDFIELD hash 2", "HSCAN hash 700", "ZINCRBY zset 7 #", "ZPOPMAX zset",
				"ZRANDMEMBER zset", "LREM list 1 #", "LSET list # changed",
			} {
				replies = append(replies, r.say(strings.ReplaceAll(line, "#", strconv.Itoa(i*3))))
			}
		}
		return replies
	}
	churn(leader)
	snapshot := leader.Snapshot()
	defer snapshot.Release()
	want := churn(leader)

	var saved bytes.Buffer
	_, err := snapshot.WriteTo(&saved)
	require.NoError(t, err)
	require.NoError(t, follower.Restore(&saved))
	require.Equal(t, want, churn(follower))
	require.Equal(t, leader.store.Used(), follower.store.Used())
}

func TestReadsOfCollectionsAllocateNothing(t *testing.T) {
	for _, n := range []int{10, 1000} {
		r := newRig(t, Options{})
		r.fillEach(n)
		for _, line := range []string{
			"HGET hash 1", "HGET missing 1", "HGETALL hash", "SISMEMBER set 1", "SRANDMEMBER set", "SMEMBERS set",
			"ZSCORE zset 1", "ZRANK zset 1", "ZRANGE zset 1.5 +inf BYSCORE LIMIT 0 5 WITHSCORES",
			"LINDEX list 5", "LRANGE list 0 5", "BITCOUNT missing",
		} {
			reqs := []commands.Request{r.request(strings.Fields(line)...)}
			assert.Zero(t, testing.AllocsPerRun(10, func() {
				r.session.Out.Truncate(0)
				_, _ = r.session.Read(reqs, r.now, commands.View{})
			}), line)
		}
	}
}
