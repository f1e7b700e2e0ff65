package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/corral-cache/corral/tests/harness"
)

// The writes share a pool of 50 connections, as an application's would. The figures are over
// all the runs together, which last half of -time each.
func benchArrivals(b *bench) {
	b.duration /= 2
	t := b.table("Work", "Server", "Median", "p99", "Gain in median", "Gain in p99")
	for _, row := range []struct{ size, rate int }{{100, 1000}, {100, 20_000}, {1000, 10_000}, {10_000, 3000}, {100_000, 500}} {
		name := sentence("%v, %v a second", setOf(row.size), row.rate)
		if !b.wants(name) {
			continue
		}
		b.scope(func(b *bench) {
			targets := b.durable()
			latencies := b.arrivalsAt(targets, b.realKeyspace(row.size), row.rate)
			gain := func(i int, q float64) string {
				best := time.Duration(math.MaxInt64)
				for _, ofPeer := range latencies[1:] {
					best = min(best, quantile(ofPeer, q))
				}
				return pick(targets[i].baseline, "", times(best.Seconds()/quantile(latencies[i], q).Seconds()))
			}
			for i, server := range targets {
				t.row(name, server.name, quantile(latencies[i], 0.5), quantile(latencies[i], 0.99), gain(i, 0.5), gain(i, 0.99))
			}
		})
	}
}

// arrivalsAt has the targets take turns at the same plans, and returns each one's latencies.
func (b *bench) arrivalsAt(targets []target, keys keyspace, rate int) [][]time.Duration {
	take, pools := replay(record(keys.uniform(keys.set), 1, nil)), make([][]*harness.Conn, len(targets))
	for i, t := range targets {
		keys.store(t)
		pools[i] = t.DialMany(b, 50)
		b.play(take, pools[i], b.duration/8)
		b.settle(t)
	}
	random, latencies := rand.New(rand.NewPCG(5, 6)), make([][]time.Duration, len(targets))
	for range b.runs {
		plan := poisson(random, rate, b.duration)
		for i, t := range targets {
			latencies[i] = append(latencies[i], b.playPlan(take, pools[i], plan)...)
			b.settle(t)
		}
	}
	return latencies
}

// poisson returns the times of arrivals that know nothing of each other, at a rate a second.
func poisson(random *rand.Rand, rate int, length time.Duration) (plan []time.Duration) {
	for at := time.Duration(0); at < length; at += time.Duration(random.ExpFloat64() * float64(time.Second) / float64(rate)) {
		plan = append(plan, at)
	}
	return plan
}

// playPlan starts a turn at each planned time, on a connection that is free. Latency counts
// from that time, so a server that stalls is charged for all that queues behind the stall.
func (b *bench) playPlan(take turn, pool []*harness.Conn, plan []time.Duration) []time.Duration {
	var group errgroup.Group
	arrived, latencies := make(chan time.Time, len(plan)), make([][]time.Duration, len(pool))
	for i, conn := range pool {
		require.NoError(b, conn.SetDeadline(time.Now().Add(slices.Max(plan)+harness.Patience)))
		group.Go(func() error {
			c := &checker{conn: conn.Stream}
			for planned := range arrived {
				if err := take(c); err != nil {
					return err
				}
				latencies[i] = append(latencies[i], time.Since(planned))
			}
			return nil
		})
	}
	alarm, start := newAlarm(), time.Now()
	defer alarm.close()
	for _, at := range plan {
		alarm.sleepUntil(start.Add(at))
		arrived <- start.Add(at)
	}
	close(arrived)
	require.NoError(b, group.Wait())
	return slices.Concat(latencies...)
}
