package fleet

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"
)

// A Cost is what one hit takes.
type Cost struct {
	Time               time.Duration
	Allocations, Bytes int
}

// Hits returns the median cost of a hit in the first worker, over some runs.
func (f *Fleet) Hits(runs int) Cost {
	var costs []Cost
	for range runs {
		costs = append(costs, all[Cost](f, "Hits", Order{Keys: 1000, Duration: 500 * time.Millisecond})[0])
	}
	slices.SortFunc(costs, func(a, b Cost) int { return cmp.Compare(a.Time, b.Time) })
	return costs[runs/2]
}

// Hits reads Keys values of 100 bytes in turn, on one goroutine, for Duration.
// The load is a closure made for each call, as an application's is.
func (w *worker) Hits(o Order, cost *Cost) error {
	keys, value := make([]string, o.Keys), strings.Repeat("v", 100)
	for i := range keys {
		keys[i] = fmt.Sprint("product:", i)
	}
	run := func(duration time.Duration) (hits int, err error) {
		for began := time.Now(); time.Since(began) < duration || hits < 3*len(keys); hits += len(keys) {
			for _, key := range keys {
				if _, err := w.library(context.Background(), key, func(context.Context) (string, error) { return value, nil }); err != nil {
					return 0, err
				}
			}
		}
		return hits, nil
	}
	if _, err := run(o.Duration / 2); err != nil {
		return err
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	began := time.Now()
	hits, err := run(o.Duration)
	if err != nil {
		return err
	}
	elapsed := time.Since(began)
	runtime.ReadMemStats(&after)
	*cost = Cost{elapsed / time.Duration(hits), int(after.Mallocs-before.Mallocs) / hits, int(after.TotalAlloc-before.TotalAlloc) / hits}
	return nil
}
