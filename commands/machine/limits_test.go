package machine

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands/resp"
)

func TestAWatchLastsAnHour(t *testing.T) {
	for age, aborted := range map[time.Duration]bool{time.Hour - time.Millisecond: false, time.Hour: true} {
		r := newRig(t, Options{})
		watch := r.session.PackWatch([][]byte{[]byte("k")})
		r.apply(Stamp{Micros: r.now.UnixMicro(), Seed: 1, Rules: rules.Latest}, []Write{watch})
		exec := r.session.PackTransaction([]Watch{{0, "k", watch.Result.Token}}, nil)
		r.apply(Stamp{Micros: r.now.Add(age).UnixMicro(), Seed: 1, Rules: rules.Latest}, []Write{exec})
		require.Equal(t, aborted, exec.Result.Aborted, age)
	}
}

func TestARebuildMayIdleForTenMinutes(t *testing.T) {
	r := newRig(t, Options{})
	id := lastToken.FindString(r.do("BF.REBUILD", "BEGIN", "f", "0.01", "10"))
	r.now = r.now.Add(10*time.Minute - time.Millisecond)
	require.Equal(t, ":1\r\n", r.do("BF.REBUILD", "ADD", "f", id, "a"))
	r.now = r.now.Add(10 * time.Minute)
	require.Contains(t, r.do("BF.REBUILD", "ADD", "f", id, "b"), "no such build")
}

func TestTheScriptsThatAreLoadedAreBounded(t *testing.T) {
	r := newRig(t, Options{})
	load := func(i int) string { return r.do("SCRIPT", "LOAD", strings.Repeat(" ", 255<<10+i)) }
	for i := range 63 {
		require.NotContains(t, load(i), "ERR")
	}
	load(63) // whether it fits depends on the overhead
	require.Contains(t, load(64), "limit of 16 MiB")
}

func TestTheNamesOfDeletedFiltersAreBounded(t *testing.T) {
	r := newRig(t, Options{})
	retire := func(name string) {
		r.do("BF.RESERVE", name, "0.01", "10")
		r.do("DEL", name)
	}
	remembered := func(name string) bool {
		r.do("BF.ADD", name, "row")
		return r.do("BF.CHECK", name, "other") == ":1\r\n"
	}
	for i := range 10_001 {
		retire(strconv.Itoa(i))
	}
	require.False(t, remembered("0"))
	require.True(t, remembered("1"))
}

func TestTheElementsThatACommandVisits(t *testing.T) {
	r, size := newRig(t, Options{}), 0
	for i := 0; size < 1<<12; i++ {
		r.do("SADD", "set", strconv.Itoa(i))
		r.View(func(db *cachestore.Txn) {
			it, _ := db.Get([]byte("set"))
			size = it.Object.(interface{ Len() int }).Len() + int(it.Object.Size()/256)
		})
	}
	intersect := func(sets int) string {
		return r.do(slices.Concat([]string{"SINTERCARD", strconv.Itoa(sets)}, slices.Repeat([]string{"set"}, sets), []string{"LIMIT", "1"})...)
	}
	require.Equal(t, ":1\r\n", intersect(1<<25/size))
	require.Contains(t, intersect(1<<25/size+1), "over the limit of 33554432")
}

func TestAReplyHoldsTheLongestString(t *testing.T) {
	for over, overflows := range []bool{false, true} {
		w := resp.Writer{Buf: make([]byte, 512<<20, 514<<20)} // never touched, so it costs no memory
		w.Bulk(make([]byte, 1<<20+over))
		require.Equal(t, overflows, w.Overflow)
	}
}

func TestALongPatternIsRefused(t *testing.T) {
	a := func(n int) string { return strings.Repeat("a", n) }
	r := newRig(t, Options{})
	require.Contains(t, r.do("keys", "*"+a(200)+"*"+a(57)+"*"), "limit of 256")
	require.Contains(t, r.do("scan", "0", "match", a(64<<10+1)), "limit of 65536")
}
