package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/corral-cache/corral/tests/harness"
)

// Each server is overwritten as fast as it allows, for three times -time. The child in which
// a Redis rewrites its log is not counted.
func benchOverwriteRSS(b *bench) {
	b.duration *= 3
	t := b.table("Values", "Server", "Median RSS", "Highest RSS", "Highest, over the best peer's", "CPU per SET", "SETs/s")
	for _, size := range []int{100_000, 10_000} {
		for _, durable := range []bool{false, true} {
			name := humanize.Bytes(uint64(size)) + pick(durable, ", durable", ", in memory")
			if !b.wants(name) {
				continue
			}
			b.scope(func(b *bench) {
				targets, keys := pick(durable, b.durable, b.inMemory)(), b.realKeyspace(size)
				take := replay(record(keys.uniform(keys.set), 1, nil))
				var results []result
				var samples [][]int64
				var peaks []int64
				for _, server := range targets {
					keys.store(server)
					stop := watchRSS(server.Server)
					results = append(results, b.measure(server, take, pipelined(1)))
					seen := stop()
					samples, peaks = append(samples, seen), append(peaks, slices.Max(seen))
					server.Kill()
				}
				for i, server := range targets {
					over := pick(server.baseline, "", fmt.Sprintf("%+d MiB", (peaks[i]-slices.Min(peaks[1:]))>>20))
					t.row(name, server.name, mebibytes(quantile(samples[i], 0.5)), mebibytes(peaks[i]), over,
						time.Duration(results[i].cpu*float64(time.Second)), int(results[i].rate))
				}
			})
		}
	}
}

// watchRSS samples a server's resident memory until it is stopped.
func watchRSS(server *harness.Server) (stop func() []int64) {
	done := make(chan []int64)
	go func() {
		samples := []int64{server.RSS()}
		for tick := time.Tick(10 * time.Millisecond); ; {
			select {
			case <-tick:
				samples = append(samples, server.RSS())
			case done <- samples:
				return
			}
		}
	}()
	return func() []int64 { return <-done }
}
