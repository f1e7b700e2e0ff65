package scenario

import (
	"errors"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// A ColdStart is an empty cache under full traffic, with a guard's budget.
type ColdStart struct {
	Keys, Callers int
	MaxLoads      int
	Rate          int // 0 for none
}

// A ColdStartResult says what reached the origin.
type ColdStartResult struct {
	Loads, AtOnce int
	// BusiestSecond is the most loads that were granted within one second.
	BusiestSecond int
	Elapsed       time.Duration
}

// Play has every key fetched by two callers. All must be served, by one load for
// each key, within the budget.
func (c ColdStart) Play(t harness.T, addrs []string) ColdStartResult {
	t.Helper()
	prefix := fmt.Sprintf("cold-%d-%d:", c.MaxLoads, c.Rate)
	guard := []any{"GUARD.SET", prefix, "MAXLOADS", c.MaxLoads}
	if c.Rate > 0 {
		guard = append(guard, "RATE", c.Rate)
	}
	conns := harness.DialMany(t, c.Callers, addrs...)
	conns[0].Expect("OK", guard...)

	// A budget is no queue: an unlucky caller is served only at the very end.
	fetch := Fetch(Caller{Deadline: harness.Patience + time.Duration(c.Keys)*5*time.Millisecond}.Fetch)
	origin, start := &Origin{Delay: 2 * time.Millisecond}, time.Now()
	tokens := make([]int64, 2*c.Keys)
	var next atomic.Int64
	Together(t, conns, func(_ int, conn *harness.Conn) error {
		for i := int(next.Add(1)) - 1; i < len(tokens); i = int(next.Add(1)) - 1 {
			outcome, err := fetch.Served(conn, fmt.Sprint(prefix, i/2), origin)
			if err != nil {
				return err
			}
			tokens[i] = outcome.Token
		}
		return nil
	})

	result := ColdStartResult{len(origin.Calls()), origin.Peak(), busiestSecond(tokens, c.MaxLoads), time.Since(start)}
	require.Equal(t, c.Keys, result.Loads, "loads")
	require.LessOrEqual(t, result.AtOnce, c.MaxLoads, "loads at once")
	if c.Rate > 0 {
		require.LessOrEqual(t, result.BusiestSecond, c.Rate, "loads in a second")
	}
	return result
}

// PlainColdStart has callers that know only GET and SET read cold keys, under AUTO MAXLOADS 20.
// A caller whose hold ends goes to the origin all the same, so a test must give a long one.
func PlainColdStart(t harness.T, addrs []string, keys, callers int, hold string) ColdStartResult {
	t.Helper()
	const maxLoads = 20
	conns := harness.DialMany(t, callers, addrs...)
	conns[0].Expect("OK", "GUARD.SET", "plain:", "AUTO", "MAXLOADS", maxLoads, "HOLD", hold)
	fetch, origin, start := plainFetch(time.Hour), &Origin{Delay: 20 * time.Millisecond}, time.Now()
	var next atomic.Int64
	Together(t, conns, func(_ int, conn *harness.Conn) (err error) {
		for i := int(next.Add(1)); err == nil && i <= keys; i = int(next.Add(1)) {
			_, err = fetch.Served(conn, fmt.Sprint("plain:", i), origin)
		}
		return err
	})
	require.LessOrEqual(t, origin.Peak(), maxLoads, "loads at once")
	return ColdStartResult{Loads: len(origin.Calls()), AtOnce: origin.Peak(), Elapsed: time.Since(start)}
}

// busiestSecond reads the time of each grant from its token, which no stall of
// this program can blur. A token is ahead of its time by a microsecond for each
// one that was granted with it.
func busiestSecond(tokens []int64, together int) (most int) {
	tokens = slices.DeleteFunc(tokens, func(token int64) bool { return token == 0 })
	slices.Sort(tokens)
	for i, token := range tokens {
		end, _ := slices.BinarySearch(tokens, token+time.Second.Microseconds()-int64(together))
		most = max(most, end-i)
	}
	return most
}

// Jitter writes keys together under JITTER 10%, and requires that they expire
// evenly over that tenth. It returns how many expire in each of its ten parts.
func Jitter(t harness.T, addrs []string, keys int) []int {
	t.Helper()
	const ttl = 500 * time.Hour // beside which the writing takes no time
	key := func(i int) string { return fmt.Sprint("jittered:", i) }
	writer, reader := harness.Dial(t, addrs[0]), harness.Dial(t, addrs[len(addrs)-1])
	writer.Expect("OK", "GUARD.SET", "jittered:", "JITTER", "10%")
	earliest := time.Now().Add(ttl).Truncate(time.Millisecond)
	writer.Each(keys, func(i int) []any { return []any{"SETLOGICAL", key(i), "v", ttl, "STALE", 0} }, nil)
	latest := time.Now().Add(ttl + ttl/10)

	parts := make([]int, 10)
	reader.Each(keys, func(i int) []any { return []any{"PEXPIRETIME", key(i)} }, func(_ int, reply harness.Reply) {
		at := time.UnixMilli(reply.Int())
		require.WithinRange(t, at, earliest, latest)
		parts[min(9, at.Sub(earliest)/(ttl/100))]++
	})
	mean := float64(keys) / 10
	for _, count := range parts {
		require.InDelta(t, mean, count, 6*math.Sqrt(mean), "expiries by part: %v", parts)
	}
	return parts
}

// An OutageResult says how a breaker did.
type OutageResult struct {
	Requests, FailedLoads int
	// Resumed is the time from the origin's recovery to its first good load.
	Resumed time.Duration
}

// Outage has the origin fail for a time under BREAKER 5, while callers ask for
// stale keys and missing ones. The stale ones must be served throughout, the
// origin must get only probes, and loading must resume.
func Outage(t harness.T, addrs []string, callers int, duration time.Duration) OutageResult {
	t.Helper()
	const breaker = 5
	conns := harness.DialMany(t, callers, addrs...)
	conns[0].Expect("OK", "GUARD.SET", "outage:", "BREAKER", breaker)
	staleKey := func(caller int) string { return fmt.Sprint("outage:stale:", caller) }
	for i, conn := range conns {
		SetStale(t, conn, staleKey(i))
	}

	recovery := time.Now().Add(duration)
	origin := &Origin{Delay: 5 * time.Millisecond, Fails: func(string) bool { return time.Now().Before(recovery) }}
	fetch := Fetch(Caller{}.Fetch)
	var requests atomic.Int64
	Together(t, conns, func(i int, conn *harness.Conn) error {
		for ; time.Since(recovery) < harness.Patience; time.Sleep(10 * time.Millisecond) {
			if _, err := fetch.Served(conn, staleKey(i), origin); err != nil {
				return err
			}
			_, err := fetch.Served(conn, fmt.Sprint("outage:missing:", requests.Add(2)), origin)
			if !IsOriginDown(err) {
				return err
			}
		}
		return errors.New("loading did not resume")
	})

	calls := origin.Calls()
	good := slices.IndexFunc(calls, func(c Call) bool { return !c.Failed })
	result := OutageResult{Requests: int(requests.Load()), FailedLoads: good, Resumed: calls[good].Start.Sub(recovery)}
	// Each caller may have a load under way when the breaker opens.
	require.LessOrEqual(t, result.FailedLoads, breaker+callers+probesWithin(duration), "loads in the outage")
	return result
}

// probesWithin bounds the probes of a back-off that doubles from 100 ms to 5 s.
func probesWithin(duration time.Duration) int {
	return bits.Len(uint(min(duration, 5*time.Second)/(100*time.Millisecond))) + int(duration/(5*time.Second))
}

// IsOriginDown reports whether a fetch failed for its own load's failure, or for
// another's.
func IsOriginDown(err error) bool {
	return errors.Is(err, errOrigin) || err != nil && strings.HasPrefix(err.Error(), "ORIGINDOWN")
}
