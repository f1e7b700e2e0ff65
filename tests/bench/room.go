package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

// limited starts a single node with a memory limit.
func (b *bench) limited(options harness.Options, limit int) target {
	options.Flags = []string{"--maxmemory", strconv.Itoa(limit)}
	return b.corral(options)
}

// peakRSS returns the most resident memory that a target has ever had, less that of its file.
func (b *bench) peakRSS(t target) int64 {
	process, err := procfs.NewProc(t.PID())
	require.NoError(b, err)
	status, err := process.NewStatus()
	require.NoError(b, err)
	return int64(status.VmHWM - status.RssFile)
}

// A bystander is how another client fared during some work.
type bystander struct {
	slowest time.Duration
	refused int
}

// beside repeats a command while work runs.
func (b *bench) beside(t target, command func(i int) []any, work func()) (seen bystander) {
	var done atomic.Bool
	var client sync.WaitGroup
	conn := t.Dial()
	client.Go(func() {
		for i := 0; !done.Load(); i++ {
			start := time.Now()
			if reply, err := conn.Call(command(i)...); err != nil || reply.Err() != nil {
				seen.refused++
			}
			seen.slowest = max(seen.slowest, time.Since(start))
			time.Sleep(time.Millisecond)
		}
	})
	defer done.Store(true)
	work()
	done.Store(true)
	client.Wait()
	return seen
}

// fillUp writes until nine tenths of the limit are used, and returns how many commands that took.
func fillUp(conn *harness.Conn, command func(i int) []any) (count int) {
	const batch = 10_000
	for limit := conn.Count("maxmemory"); conn.Count("used_memory") < limit*9/10; count += batch {
		conn.Each(batch, func(i int) []any { return command(count + i) }, nil)
	}
	return count
}

func copyOf(key any, value string) []any { return []any{"SETLOGICAL", key, value, "1h"} }

func thinnedHashes(t target, limit int) {
	conn, text := t.Dial(), strings.Repeat("v", 40)
	hashes := fillUp(conn, func(i int) []any { return []any{"HSET", fmt.Sprint("hash:", i), "a", text, "b", text, "c", text} })
	conn.Each(hashes/8*7, func(i int) []any { return []any{"DEL", fmt.Sprint("hash:", i/7*8+i%7)} }, nil)
	value := strings.Repeat("v", 1000)
	conn.Each(limit/1000, func(i int) []any { return copyOf(i, value) }, nil)
}

func filterInASnapshot(t target, limit int) {
	conn, saver := t.Dial(), t.Dial()
	conn.Expect("OK", "BF.RESERVE", "ids", 0.01, limit/16*9)
	add := func(round int) {
		conn.Each(100_000, func(i int) []any { return []any{"BF.ADD", "ids", round*100_000 + i} }, nil)
	}
	for round := range 6 {
		add(2 * round)
		saver.Send("SAVE")
		add(2*round + 1)
		saver.Next()
	}
}

func mixedSizes(t target, limit int) {
	conn, random := t.Dial(), rand.New(rand.NewPCG(1, 2))
	value := strings.Repeat("v", 20_000)
	// Each turn has one size, so every class of every database grows and shrinks again.
	for written := 0; written < 6*limit; {
		size := int(16 * math.Pow(float64(len(value)/16), random.Float64()))
		count := min(250_000/size, 1000)
		conn.Expect("OK", "SELECT", random.IntN(16))
		conn.Each(count, func(i int) []any { return copyOf(written+i, value[:size]) }, nil)
		written += count * size
	}
}

func benchResident(b *bench) {
	t := b.table("Load", "--maxmemory", "Highest RSS", "Stated bound", "Slowest read")
	for _, row := range []struct {
		name    string
		limit   int
		options harness.Options
		load    func(t target, limit int)
	}{
		{"Small hashes, delete 7 in 8, then strings", 512 << 20, harness.Options{Memory: true}, thinnedHashes},
		{"A large filter, with BF.ADD during SAVE", 512 << 20, harness.Options{}, filterInASnapshot},
		{"Mixed sizes in 16 databases", 128 << 20, harness.Options{Memory: true}, mixedSizes},
	} {
		if !b.wants(row.name) {
			continue
		}
		b.scope(func(b *bench) {
			limit := pick(b.short, 128<<20, row.limit)
			node := b.limited(row.options, limit)
			reads := b.beside(node, func(int) []any { return []any{"GET", "other"} }, func() { row.load(node, limit) })
			peak, bound := b.peakRSS(node), scenario.RSSLimit(int64(limit))
			t.row(row.name, mebibytes(int64(limit)), mebibytes(peak), mebibytes(bound), reads.slowest)
			assert.LessOrEqual(b, peak, bound)
		})
	}
}

func benchRoom(b *bench) {
	limit, value := b.size(128<<20), strings.Repeat("v", 100)
	node := b.limited(harness.Options{}, limit)
	conn := node.Dial()
	conn.Each(limit/140, func(i int) []any { return copyOf(i, value) }, nil)
	var took time.Duration
	writes := b.beside(node, func(i int) []any { return copyOf(-i, value) }, func() {
		start := time.Now()
		require.NoError(b, conn.Do("BF.REBUILD", "BEGIN", "ids", 0.01, b.size(50_000_000)).Err())
		took = time.Since(start)
		time.Sleep(time.Second)
	})
	b.table("BF.REBUILD BEGIN", "Others' writes refused", "Their slowest").row(took, writes.refused, writes.slowest)
	assert.Zero(b, writes.refused)
}

// The keys that must stay lie among the copies, and are of their size. Each copy is read
// after it is written, so that it is left to the hand.
func benchUnevictable(b *bench) {
	limit, value := b.size(128<<20), strings.Repeat("v", 100)
	lasting := value + strings.Repeat("v", 16) // a copy has that much more beside its value
	writes := b.size(500_000)
	t := b.table("Cannot be evicted", "Server's CPU for a write and its read", "One at a time, a second")
	for _, share := range []int{0, 50, 99} {
		b.scope(func(b *bench) {
			node := b.limited(harness.Options{Memory: true}, limit)
			conn, key := node.Dial(), func(i int) string { return fmt.Sprintf("key:%012d", i) }
			held := limit / 164
			conn.Each(held, func(i int) []any {
				return pick(i%100 < share, []any{"SET", key(i), lasting}, copyOf(key(i), value))
			}, nil)
			step := func(i int) []any {
				return pick(i%2 == 0, copyOf(key(held+i/2), value), []any{"GET", key(held + i/2)})
			}
			before := b.cpuTime(node)
			conn.Each(2*writes, step, nil)
			each := (b.cpuTime(node) - before) / time.Duration(writes)

			start, steps := time.Now(), 0
			for ; time.Since(start) < b.duration; steps++ {
				require.NoError(b, conn.Do(step(2*writes+steps)...).Err())
			}
			t.row(fmt.Sprint(share, "%"), each, int(float64(steps/2)/time.Since(start).Seconds()))
		})
	}
}
