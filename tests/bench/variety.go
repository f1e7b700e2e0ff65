package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/dustin/go-humanize"
)

func benchSizes(b *bench) {
	b.pin()
	b.acrossSizes((*bench).inMemory, "GET", "SET")
}

func benchDurableSizes(b *bench) { b.acrossSizes((*bench).durable, "SET") }

func (b *bench) acrossSizes(start func(*bench) []target, commands ...string) {
	c := b.comparison()
	for _, size := range []int{10, 1000, 10_000, 100_000, 1_000_000} {
		// Both the data and a batch stay within what is usual.
		keys, s := newKeyspace(min(100_000, b.size(200_000_000)/size), size), pipelined(max(1, min(16, 200_000/size)))
		name := func(command string) string { return command + " of " + humanize.Bytes(uint64(size)) }
		if !slices.ContainsFunc(commands, func(command string) bool { return b.wants(rowName(name(command), s)) }) {
			continue
		}
		b.scope(func(b *bench) {
			targets := start(b)
			keys.store(targets...)
			for _, command := range commands {
				c.add(name(command), s, doing(keys.uniform(pick(command == "GET", keys.get, keys.set)), targets...)...)
			}
		})
	}
}

func benchMixed(b *bench) {
	b.pin()
	targets, keys := b.inMemory(), usualKeyspace()
	keys.store(targets...)
	popularity := newZipf(keys.keys, 0.99)
	work := func(_ int, random *rand.Rand) request {
		return pick(random.IntN(10) == 0, keys.set, keys.get)(popularity.draw(random))
	}
	c := b.comparison()
	for _, s := range []shape{{1, 1}, {1, 64}, {50, 1}, {50, 16}, {50, 64}, {1000, 1}, {1000, 16}, {10_000, 1}} {
		c.add(sentence("Connections: %v", s.conns), s, doing(work, targets...)...)
	}
}

// A zipf holds the running sum of each rank's weight. The standard library's
// cannot have a skew of 1 or less, which is what caches see.
type zipf []float64

func newZipf(n int, skew float64) zipf {
	z, sum := make(zipf, n), 0.0
	for rank := range z {
		sum += math.Pow(float64(rank+1), -skew)
		z[rank] = sum
	}
	return z
}

func (z zipf) draw(random *rand.Rand) int {
	rank, _ := slices.BinarySearch(z, random.Float64()*z[len(z)-1])
	return rank
}
