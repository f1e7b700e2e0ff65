// Package demo sends a herd and a flood at a node, with and without Corral's
// protection, and prints what reached the database behind it.
package demo

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
)

const (
	herd              = 1000
	originConnections = 100
	products          = 100_000
	filter            = "products"
	guarded           = "the same, AUTO guard" // the trial whose keys are under a guard
	rowFormat         = "  %-22s %12s %10s %10s %10s\n"
)

// A scene is one problem, which is tried with several readers.
type scene struct {
	title   string
	callers int
	reads   int             // by all callers together
	id      func(n int) int // of the product that the nth read wants
	delay   time.Duration   // of the origin
	trials  []trial
}

type trial struct {
	name string
	read reader
}

func scenes(connections int) []scene {
	callers := min(herd, connections)
	return []scene{{
		title:   "Breakdown: %s callers miss one hot key together. A query takes %v.",
		callers: callers, reads: callers, id: func(int) int { return 42 }, delay: 200 * time.Millisecond,
		trials: []trial{{"GET, then SET", getAndSet}, {guarded, getAndSet}, {"SETNX mutex, polling", mutex}, {"GETORLOCK", unfiltered}},
	}, {
		title:   "Penetration: %s reads ask for ids that do not exist. A query takes %v.",
		callers: min(callers, originConnections), reads: 10_000, id: func(n int) int { return products + n }, delay: 10 * time.Millisecond,
		trials: []trial{{"no filter", unfiltered}, {"1% Bloom filter", filtered}},
	}}
}

// Run plays the scenes against the empty node at addr, on no more than so many
// connections.
func Run(ctx context.Context, addr string, connections int, out io.Writer) error {
	client := redis.NewClient(&redis.Options{Addr: addr, PoolSize: herd})
	defer client.Close()
	if err := loadFilter(ctx, client); err != nil {
		return err
	}
	if err := client.Do(ctx, "GUARD.SET", guarded+":", "AUTO", "HOLD", longestWait).Err(); err != nil {
		return err
	}
	fmt.Fprintf(out, "A node is running on %s. Behind it, a stand-in database holds %s products\nand runs %d queries at a time.\n",
		addr, humanize.Comma(products), originConnections)
	for _, s := range scenes(max(connections, 1)) {
		if err := s.play(ctx, client, out); err != nil {
			return err
		}
	}
	return nil
}

func loadFilter(ctx context.Context, client *redis.Client) error {
	ids := make([]any, products)
	for id := range ids {
		ids[id] = id
	}
	return client.BFInsert(ctx, filter, &redis.BFInsertOptions{Capacity: products, Error: 0.01}, ids...).Err()
}

func (s scene) play(ctx context.Context, client *redis.Client, out io.Writer) error {
	fmt.Fprintf(out, "\n"+s.title+"\n\n", humanize.Comma(int64(s.reads)), s.delay)
	fmt.Fprintf(out, rowFormat, "", "origin loads", "requests", "median", "p99")
	for _, t := range s.trials {
		origin := newOrigin(s.delay)
		callers, err := connect(ctx, client, s.callers, origin)
		if err != nil {
			return err
		}
		latencies, err := s.stampede(ctx, t, callers)
		var requests int64
		for _, c := range callers {
			requests += c.requests
			c.conn.Close()
		}
		if err != nil {
			return fmt.Errorf("%s: %w", t.name, err)
		}
		fmt.Fprintf(out, rowFormat, t.name, humanize.Comma(origin.loads.Load()), humanize.Comma(requests),
			percentile(latencies, 50), percentile(latencies, 99))
	}
	return nil
}

// connect opens the connections in advance, so that no trial pays for them.
func connect(ctx context.Context, client *redis.Client, n int, origin *origin) ([]*caller, error) {
	callers := make([]*caller, n)
	for i := range callers {
		callers[i] = &caller{conn: client.Conn(), origin: origin}
		if err := callers[i].conn.Ping(ctx).Err(); err != nil {
			return nil, fmt.Errorf("connection %d of %d: %w", i+1, n, err)
		}
	}
	return callers, nil
}

// stampede shares the reads among the callers, checks every answer, and returns
// how long each took, in order. Each trial has keys of its own.
func (s scene) stampede(ctx context.Context, t trial, callers []*caller) ([]time.Duration, error) {
	latencies := make([]time.Duration, s.reads)
	group, ctx := errgroup.WithContext(ctx)
	for first, c := range callers {
		group.Go(func() error {
			for n := first; n < s.reads; n += len(callers) {
				id, start := s.id(n), time.Now()
				value, err := t.read(ctx, c, fmt.Sprint(t.name, ":", id), id)
				latencies[n] = time.Since(start)
				if err != nil {
					return err
				}
				if value != product(id) {
					return fmt.Errorf("product %d was read as %q", id, value)
				}
			}
			return nil
		})
	}
	err := group.Wait()
	slices.Sort(latencies)
	return latencies, err
}

func percentile(sorted []time.Duration, p int) string {
	return fmt.Sprintf("%.1f ms", sorted[len(sorted)*p/100].Seconds()*1000)
}
