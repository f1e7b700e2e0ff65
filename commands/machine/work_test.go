package machine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
)

func (r *rig) requests(lines string) (reqs []commands.Request) {
	for line := range strings.SplitSeq(lines, ",") {
		reqs = append(reqs, r.request(strings.Fields(line)...))
	}
	return reqs
}

func (r *rig) transact(reqs []commands.Request) *Result {
	w := r.session.PackTransaction(nil, reqs)
	r.apply(Stamp{Micros: r.now.UnixMicro(), Seed: 1, Rules: rules.Latest}, []Write{w})
	return w.Result
}

func (r *rig) steps(lines string) int {
	r.transact(r.requests(lines))
	return r.writer.call.DB.Steps
}

// newLoadedRig holds something large of every kind.
func newLoadedRig(t testing.TB) *rig {
	r := newRig(t, Options{})
	r.fillEach(10_000)
	for i := range 10_000 {
		r.do("SET", fmt.Sprint("key:", i), "v")
	}
	r.doEach(2000, func(i int) string {
		return fmt.Sprint("SETLOGICAL tagged:", i, " v 1h TAG large TAG ", []string{"small", "other"}[i%2])
	})
	r.steps("SETRANGE long 1000000 x, SETRANGE text 1000 x, SET float 1e4000, GUARD.SET slow: MATCH .*a{300}b ABSENTAS none")
	r.steps("GUARD.SET busy: MAXLOADS 5000")
	for i := range 5000 {
		r.do("GUARD.SET", fmt.Sprint("guard:", i))
		r.do("GETORLOCK", fmt.Sprint("busy:", i))
	}
	return r
}

// costly has commands that are short, and so are their replies.
func costly() []string {
	return []string{
		"RENAME long other, RENAME other long", "COPY long copy REPLACE", "INVALIDATE long",
		"MOVE long 1, SELECT 1, MOVE long 0, SELECT 0", "SETRANGE new 1000000 x, DEL new",
		"BITOP OR out long long", "BITCOUNT long", "BITPOS long 1", "LCS text text LEN", "INCRBYFLOAT float 1",
		"SUNIONSTORE out set set", "SINTERCARD 2 set set", "SDIFF set set", "ZUNIONSTORE out 2 zset zset",
		"ZRANGESTORE out zset 0 -1", "COPY zset out REPLACE, ZREMRANGEBYRANK out 1 -1",
		"SORT list ALPHA LIMIT 0 1", "SORT list BY nosort GET key:* STORE out",
		"LREM list 0 none", "LPOS list none", "LINSERT list BEFORE none x",
		"KEYS none*", "PREFIX.DEL none", "SCAN 0 MATCH none COUNT 100000", "HSCAN hash 0 MATCH none COUNT 100000",
		"GUARD.SET key: MATCH [0-9]+", `GUARD.SET x MATCH \pL\pL\pL\pL`, "GUARD.SET x MATCH a{1000}b{1000}c{1000}", "GUARD.DEL none",
		"GET slow:" + strings.Repeat("a", 1000), "GETORLOCK busy:more",
		"BF.RESERVE f 0.01 1000000, DEL f", "BF.REBUILD BEGIN f 0.01 1000000", "BF.INSERT f CAPACITY 30 EXPANSION 32768 ITEMS " + fmt.Sprint(rand.Perm(40)) + ", DEL f",
		"TAG.INVALIDATE small", "TAG.INVALIDATE large", "SWAPDB 1 2", "SELECT 1, FLUSHDB, SELECT 0",
	}
}

func TestCostlyCommandsCountTheirWork(t *testing.T) {
	r := newLoadedRig(t)
	for _, lines := range costly() {
		assert.GreaterOrEqual(t, r.steps(lines), 2500, "%.40s", lines)
	}
	for _, lines := range []string{
		"SET a v, GET a, INCR n", "BITCOUNT long 0 9", "BITPOS long 0", "SETBIT long 5 1", "SINTER set missing",
		"LPUSH list x, LPOS list x, LINSERT list AFTER x x, LREM list 2 x", "RPUSH list x, LPOS list x RANK -1, LREM list -1 x",
		"ZRANGESTORE out zset 0 1", "SORT list BY nosort LIMIT 0 2", "SCAN 0", "RENAME set other, RENAME other set",
	} {
		assert.Less(t, r.steps(lines), 300, "%s is quick however large its key is", lines)
	}
}

// BenchmarkSteps shows how far each count is from the 4 ns that a step stands for.
func BenchmarkSteps(b *testing.B) {
	r := newLoadedRig(b)
	for _, lines := range costly() {
		b.Run(fmt.Sprintf("%.30s", lines), func(b *testing.B) {
			steps := 0
			for b.Loop() {
				steps += r.steps(lines)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(steps), "ns/step")
		})
	}
}

const (
	transactionSteps = 1_200_000_000
	errOverworked    = "ERR the work of this transaction or command is over the limit of 1200000000 steps; send less at once"
)

// A SINTERCARD is charged in full, although its LIMIT ends it at once.
func costlyAndQuick(r *rig) (req commands.Request, steps int) {
	r.fillEach(1000)
	line := "SINTERCARD 100" + strings.Repeat(" set", 100) + " LIMIT 1"
	return r.requests(line)[0], r.steps(line)
}

func TestATransactionStopsAtItsLimitOfSteps(t *testing.T) {
	r := newRig(t, Options{})
	req, steps := costlyAndQuick(r)
	for over, last := range []string{":1\r\n", "-" + errOverworked + "\r\n"} {
		result := r.transact(append(slices.Repeat([]commands.Request{req}, transactionSteps/steps+over), r.request("INCR", "n")))
		require.Equal(t, strings.Repeat(":1\r\n", transactionSteps/steps+over)+last, string(result.Replies))
	}
	require.Equal(t, ":2\r\n", r.do("INCR", "n"))

	result, next := r.session.ReadAll(slices.Repeat([]commands.Request{req}, transactionSteps/steps+2), r.now, commands.View{})
	require.Equal(t, commands.Answered, next)
	require.Equal(t, 1, strings.Count(string(result.Replies), errOverworked), "reads hold the writer up too")
}

func TestAPipelineOfCostlyCommandsLetsOthersIn(t *testing.T) {
	r := newRig(t, Options{})
	req, steps := costlyAndQuick(r)
	reqs := slices.Repeat([]commands.Request{req}, 100)
	w := r.session.Pack(reqs)
	r.apply(Stamp{}, []Write{w})
	require.Len(t, w.Result.Outcomes, rules.TurnSteps/steps+1)
	n, next := r.session.Read(reqs, r.now, commands.View{})
	require.Equal(t, commands.Answered, next)
	require.Equal(t, rules.TurnSteps/steps+1, n)
}

func TestALargeTransactionOfPlainCommandsRunsWhole(t *testing.T) {
	r := newRig(t, Options{})
	r.steps("GUARD.SET k: MATCH [1-9][0-9]{0,9} AUTO ABSENTAS none")
	var reqs []commands.Request
	for i := range 100_000 {
		reqs = append(reqs, r.requests(fmt.Sprintf("GET k:%d, SET k:%[1]d v EX 60", i))...)
	}
	require.NotContains(t, string(r.transact(reqs).Replies), "-ERR")
	require.Equal(t, ":100000\r\n", r.do("DBSIZE"))
}

func TestWhatAMatchMayCost(t *testing.T) {
	r := newRig(t, Options{})
	r.steps("GUARD.SET p: MATCH a{1000}b{22} ABSENTAS none") // 1,024 steps
	key := "p:" + strings.Repeat("x", 2048)
	require.Contains(t, r.do("PEEK", key), "ABSENT")
	require.Contains(t, r.do("PEEK", key+"x"), "MISS")

	mget := func(n int) string { return r.do(append([]string{"MGET"}, slices.Repeat([]string{key}, n)...)...) }
	const most = transactionSteps>>21 + 1
	require.Equal(t, most, strings.Count(mget(most), "none"))
	require.Contains(t, mget(most+1), errOverworked)
}

// The node that was called also counts, tracks and waits, which must not show in its steps.
func TestEveryNodeCountsTheSameSteps(t *testing.T) {
	in := &inventor{Rand: rand.New(rand.NewPCG(1, 0))}
	called, other, total := newRig(t, Options{}), newRig(t, Options{}), 0
	for range 20_000 {
		called.now = called.now.Add(time.Duration(in.IntN(40)) * time.Millisecond)
		words := in.command(called.Table)
		stamp, writes := called.entry(in.Uint64(), words...)
		called.apply(stamp, writes)
		last := &writes[len(writes)-1]
		if lines := strings.Fields(string(last.Result.Replies)); words[0] == "getorlock" && len(lines[len(lines)-1]) == 16 {
			in.tokens = append(in.tokens, lines[len(lines)-1])
		}
		last.Result = nil
		other.apply(stamp, writes)
		require.Equal(t, called.writer.call.DB.Steps, other.writer.call.DB.Steps, "%.40q", words)
		total += other.writer.call.DB.Steps
	}
	require.Positive(t, total)
}
