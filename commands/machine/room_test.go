package machine

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

// untilAnswered sends a command again for as long as it waits, as the server does.
// Another command is behind it in the pipeline, and must not overtake it.
func (r *rig) untilAnswered(line string) string {
	for range 100 {
		stamp, writes := r.entryOf(1, []commands.Request{r.request(strings.Fields(line)...), r.request("SET", "behind", "v")})
		r.apply(stamp, writes)
		result := writes[len(writes)-1].Result
		if !result.Outcomes[0].Waits {
			return string(result.Replies)
		}
		require.Len(r.t, result.Outcomes, 1)
	}
	return "-it never got its room"
}

func fullOfCopies(t *testing.T, limit int64, first string) *rig {
	r := newRig(t, Options{MaxMemory: limit})
	for line := range strings.SplitSeq(first, ";") {
		require.NotRegexp(t, "^-", r.untilAnswered(line))
	}
	value := strings.Repeat("v", 64<<10)
	for i := range limit >> 16 {
		r.do("SETLOGICAL", fmt.Sprint("copy:", i), value, "1h")
	}
	return r
}

func TestRoomIsMadeBeforeALargeAllocation(t *testing.T) {
	const limit = 16 << 20
	for line, first := range map[string]string{
		"BF.REBUILD BEGIN f 0.01 8000000":      "PING",
		"BF.RESERVE f 0.01 5000000":            "PING",
		"BF.INSERT f CAPACITY 5000000 ITEMS a": "PING",
		"BF.MADD f a b c d e f g h i j k l m n o p q r s t u v w x y z A B C D E F G H I J K L M N O P Q R S T U V W X Y Z": "BF.RESERVE f 1e-9 50 EXPANSION 20000",
		"SETRANGE k 6000000 x":         "PING",
		"SETBIT k 48000000 1":          "PING",
		"BITFIELD k SET u8 48000000 1": "PING",
		"COPY k j":                     "SETRANGE k 4000000 x",
		"BITOP NOT j k":                "SETRANGE k 4000000 x",
	} {
		r := fullOfCopies(t, limit, first)
		pinned := r.store.Unevictable()
		require.NotContains(t, r.untilAnswered(line), "-", line)
		require.Greater(t, r.store.Unevictable(), pinned+3<<20, line)
		require.InEpsilon(t, limit, r.store.Used(), 0.04, line)
	}
}

// So many keys must go that one entry cannot evict them all.
func TestWritesWaitUntilEvictionHasCaughtUp(t *testing.T) {
	const limit = 48 << 20
	r := newRig(t, Options{MaxMemory: limit})
	driver := NewDirect(r.Machine, DirectOptions{})
	defer driver.Close()
	send := func(reqs ...commands.Request) (replies string) {
		for len(reqs) > 0 {
			w := r.session.Pack(reqs)
			require.NoError(t, driver.Write(w, r.now))
			replies += string(w.Result.Replies)
			reqs = reqs[len(w.Result.Outcomes):]
		}
		return replies
	}
	long := strings.Repeat("k", 4000)
	for i := range limit / len(long) {
		send(r.request("SETLOGICAL", fmt.Sprint(long, i), "v", "1h"))
	}
	grow := r.request("EVAL", "return redis.call('SETRANGE', 'large', 4e7, 'x')", "0")
	script := r.request("EVAL", "return redis.call('INCR', 'n')", "0")
	require.Equal(t, ":40000001\r\n:1\r\n+OK\r\n", send(grow, script, r.request("SET", "k", "v")))
}

func TestALimitThatIsTooLowCanBeRaisedWhileWritesWait(t *testing.T) {
	r := newRig(t, Options{MaxMemory: 256 << 20})
	for i := range 24 {
		r.do("SETLOGICAL", fmt.Sprint("k", i), strings.Repeat("v", 1<<20), "1h")
	}
	r.store.Settings.MaxMemory = 1 << 20
	isPostponed := func(w Write) bool {
		r.apply(Stamp{Micros: r.now.UnixMicro(), Rules: rules.Latest}, []Write{w})
		return w.Result.Postponed
	}
	require.True(t, isPostponed(r.session.Pack([]commands.Request{r.request("SET", "k", "v")})))
	require.False(t, isPostponed(r.session.PackOption("maxmemory", "268435456")))
}

func TestNothingIsEvictedForWhatCannotFit(t *testing.T) {
	r := fullOfCopies(t, 8<<20, "PING")
	require.Contains(t, r.untilAnswered("BF.REBUILD BEGIN f 0.01 10000000"), "-OOM")
	r.do("PING")
	require.InEpsilon(t, 8<<20, r.store.Used(), 0.04)
}

func TestAnAbandonedReservationLapses(t *testing.T) {
	r := fullOfCopies(t, 8<<20, "PING")
	r.do("BF.RESERVE", "f", "0.01", "5000000")
	r.now = r.now.Add(2e9)
	value := strings.Repeat("v", 64<<10)
	for i := range 128 {
		r.do("SETLOGICAL", fmt.Sprint("later:", i), value, "1h")
	}
	require.InEpsilon(t, 8<<20, r.store.Used(), 0.04)
}

func heapInUse() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapInuse)
}

func TestDefragmentingFreesWhatDeletesLeft(t *testing.T) {
	const count = 8000
	text := strings.Repeat("v", 50)
	for name, c := range map[string]struct{ add, remove string }{
		"small hashes":      {"HSET %d a # b # c #", "DEL %d"},
		"small sets":        {"SADD %d a# b# c#", "DEL %d"},
		"small lists":       {"RPUSH %d # # #", "DEL %d"},
		"small sorted sets": {"ZADD %d 1 a# 2 b# 3 c#", "DEL %d"},
		"a large hash":      {"HSET k %d ######", "HDEL k %d"},
	} {
		r := newRig(t, Options{})
		r.do("PING")
		empty, add := heapInUse(), strings.ReplaceAll(c.add, "#", text)
		for i := range count {
			r.do(strings.Fields(fmt.Sprintf(add, i))...)
		}
		full := heapInUse() - empty
		for i := range count {
			if i%8 != 0 {
				r.do(strings.Fields(fmt.Sprintf(c.remove, i))...)
			}
		}
		digest := r.Digest()
		thinned := heapInUse()
		r.Defragment()
		require.Greater(t, thinned-heapInUse(), full/3, name)
		require.Equal(t, digest, r.Digest(), name)
		r.Close()
	}
}
