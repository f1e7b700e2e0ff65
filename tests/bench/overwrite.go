package main

import (
	"cmp"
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
	t := b.table("Values", "Server", "Median RSS", "Highest RSS", "Highest, over the best peer's", "The program's file", "CPU per SET", "SETs/s")
	for _, size := range []int{100_000, 10_000} {
		for _, durable := range []bool{false, true} {
			name := humanize.Bytes(uint64(size)) + pick(durable, ", durable", ", in memory")
			if !b.wants(name) {
				continue
			}
			b.scope(func(b *bench) {
				targets, keys := pick(durable, b.durable, b.inMemory)(), b.realKeyspace(size)
				take := replay(record(keys.uniform(keys.set), 1, nil))
				var all []overwritten
				for _, server := range targets {
					keys.store(server)
					all = append(all, b.overwrite(server, take))
					server.Kill()
				}
				best := slices.MinFunc(all[1:], func(x, y overwritten) int { return cmp.Compare(x.highest, y.highest) })
				for i, o := range all {
					over := pick(targets[i].baseline, "", fmt.Sprintf("%+d MiB", (o.highest-best.highest)>>20))
					t.row(name, targets[i].name, mebibytes(o.median), mebibytes(o.highest), over, mebibytes(o.file),
						time.Duration(o.cpu*float64(time.Second)), int(o.rate))
				}
			})
		}
	}
}

// overwritten is how a server fared in one run.
type overwritten struct {
	result
	median, highest int64 // of its resident memory
	file            int64 // the part of that which is its program, and which the system can take back
}

func (b *bench) overwrite(server target, take turn) overwritten {
	stop := watchRSS(server.Server)
	measured := b.measure(server, take, pipelined(1))
	samples := stop()
	return overwritten{measured, quantile(samples, 0.5), slices.Max(samples), server.RSS() - server.OwnRSS()}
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
