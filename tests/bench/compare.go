package main

import (
	"fmt"
	"math"
	"runtime"
	"time"
)

// An entry is a target with the work that it is to do.
type entry struct {
	target
	work workload
	// trailer follows each batch, and is not counted as requests.
	trailer []request
	// live, if set, replaces both, for requests that depend on replies.
	live func(depth int) turn
	// program, if set, replaces all three, for load that another program sends.
	program func(shape) trial
}

// A trial makes one run.
type trial func(*bench) result

func (e entry) trial(s shape) trial {
	if e.program != nil {
		return e.program(s)
	}
	take := e.turn(s.depth)
	return func(b *bench) result { return b.measure(e.target, take, s) }
}

func (e entry) turn(depth int) turn {
	if e.live != nil {
		return e.live(depth)
	}
	return replay(record(e.work, depth, e.trailer))
}

// doing gives every target the same work.
func doing(work workload, targets ...target) (entries []entry) {
	for _, t := range targets {
		entries = append(entries, entry{target: t, work: work})
	}
	return entries
}

// as gives a target some work, and adds a word about it to its name.
func (t target) as(label string, work workload) entry {
	t.name += ", " + label
	return entry{target: t, work: work}
}

// A result is what one run measured.
type result struct {
	cpu  float64 // the server's seconds per request
	rate float64 // requests per second
	p99  time.Duration
}

// A comparison is a table of entries that ran side by side.
type comparison struct {
	b     *bench
	table table
}

func (b *bench) comparison() comparison {
	return comparison{b, b.table("Work", "Server", "CPU per request", "Requests/s", "p99", "Gain in CPU", "Gain in rate")}
}

func rowName(work string, s shape) string { return fmt.Sprintf("%s, depth %d", work, s.depth) }

// add measures the entries, and prints each with its gain over the best baseline.
func (c comparison) add(name string, s shape, entries ...entry) {
	name = rowName(name, s)
	if !c.b.wants(name) {
		return
	}
	var results []result
	c.b.scope(func(b *bench) { results = b.alternate(s, entries) })
	best := result{cpu: math.Inf(1)}
	for i, r := range results {
		if entries[i].baseline {
			best.cpu, best.rate = min(best.cpu, r.cpu), max(best.rate, r.rate)
		}
	}
	for i, r := range results {
		baseline := entries[i].baseline
		c.table.row(name, entries[i].name, fmt.Sprintf("%.3f µs", r.cpu*1e6), int(r.rate), r.p99,
			pick(baseline, "", times(best.cpu/r.cpu)), pick(baseline, "", times(r.rate/best.rate)))
	}
}

// alternate runs the entries in turn, so that a slow spell of the machine falls
// on all alike, and returns each one's medians.
func (b *bench) alternate(s shape, entries []entry) []result {
	trials := make([]trial, len(entries))
	for i, e := range entries {
		trials[i] = e.trial(s)
	}
	runs := make([][]result, len(entries))
	for range b.runs {
		for i, e := range entries {
			b.scope(func(b *bench) { runs[i] = append(runs[i], trials[i](b)) })
			b.settle(e.target)
		}
	}
	medians := make([]result, len(entries))
	for i, results := range runs {
		medians[i] = result{
			cpu:  medianOf(results, func(r result) float64 { return r.cpu }),
			rate: medianOf(results, func(r result) float64 { return r.rate }),
			p99:  medianOf(results, func(r result) time.Duration { return r.p99 }),
		}
	}
	return medians
}

// measure connects, warms up, and makes one run.
func (b *bench) measure(t target, take turn, s shape) result {
	if t.prepare != nil {
		t.prepare()
	}
	conns := t.DialMany(b, s.conns)
	runtime.GC()
	b.play(take, conns, b.duration/8)

	cpu, start := b.cpuTime(t), time.Now()
	latencies := b.play(take, conns, b.duration)
	elapsed, cpu := time.Since(start), b.cpuTime(t)-cpu
	requests := float64(len(latencies) * s.depth)
	return result{cpu: cpu.Seconds() / requests, rate: requests / elapsed.Seconds(), p99: quantile(latencies, 0.99)}
}
