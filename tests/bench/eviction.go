package main

import (
	"cmp"
	"math/rand/v2"
	"strconv"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/corral-cache/corral/tests/harness"
)

const (
	missMemory = 64 << 20
	missKeys   = 4_000_000 // about ten times what fits
	missReads  = 6_000_000
	missBatch  = 500
)

// A pattern gives the key of the i-th read.
type pattern struct {
	name string
	key  func(i int, random *rand.Rand) int
}

func patterns(reads int) []pattern {
	popularity := newZipf(missKeys, 0.99)
	return []pattern{
		{"Zipf", func(_ int, random *rand.Rand) int { return popularity.draw(random) }},
		// In the last quarter of each million reads, every key is a new one.
		{"Zipf and scans", func(i int, random *rand.Rand) int {
			return pick(i%1_000_000 >= 750_000, missKeys+i, popularity.draw(random))
		}},
		// Twice in the run, other keys become the popular ones.
		{"Zipf that shifts", func(i int, random *rand.Rand) int {
			return (popularity.draw(random) + i/(reads/3)*missKeys/3) % missKeys
		}},
	}
}

// Each server reads the same keys at the same pace, and sets those that miss. The
// first third of the reads is not counted. Redis's limit is chosen so that its
// process is as large as Corral's.
func benchMisses(b *bench) {
	reads := pick(b.short, missReads/2, missReads)
	t := b.table("Traffic", "Server", "RSS", "Keys held", "Miss ratio")
	for _, d := range deployments() {
		for _, p := range patterns(reads) {
			name := p.name + ", " + d.name
			if !b.wants(name) {
				continue
			}
			b.scope(func(b *bench) {
				corral := target{Server: d.start(b, "--maxmemory", strconv.Itoa(missMemory))[0].Server, name: "Corral"}
				rss := fullSize(corral)
				targets := []target{corral, b.redisOfSize(rss, "allkeys-lru"), b.redisOfSize(rss, "allkeys-lfu")}
				for i, ratio := range b.missRatios(targets, p, reads) {
					t.row(name, targets[i].name, mebibytes(targets[i].RSS()), int(targets[i].Dial().Do("DBSIZE").Int()), percent(ratio))
				}
			})
		}
	}
}

func mebibytes(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// fullSize writes more than a server can hold, and returns its RSS. It leaves the
// server empty.
func fullSize(t target) int64 {
	newKeyspace(1_200_000, 100).store(t)
	defer t.Dial().Expect("OK", "FLUSHALL")
	return t.RSS()
}

func (b *bench) redisOfSize(rss int64, policy string) target {
	start := func(limit int64) target {
		return b.peer(peer{"Redis 8, " + policy, harness.Redis8}, "--maxmemory", strconv.FormatInt(limit, 10), "--maxmemory-policy", policy)
	}
	trial := start(rss)
	defer trial.Kill()
	return start(rss - (fullSize(trial) - rss))
}

func (b *bench) missRatios(targets []target, p pattern, reads int) []float64 {
	random, values := rand.New(rand.NewPCG(3, 4)), usualKeyspace()
	conns, ratios := make([]*harness.Conn, len(targets)), make([]float64, len(targets))
	for i, t := range targets {
		conns[i] = t.Dial()
	}
	keys := make([]int, missBatch)
	for done := 0; done < reads; done += missBatch {
		for i := range keys {
			keys[i] = p.key(done+i, random)
		}
		var group errgroup.Group
		for i, conn := range conns {
			group.Go(func() error {
				misses, err := values.readThrough(conn, keys)
				if done >= reads/3 {
					ratios[i] += float64(misses) / float64(reads-reads/3)
				}
				return err
			})
		}
		require.NoError(b, group.Wait())
	}
	return ratios
}

// readThrough gets some keys, sets those that miss, and counts them.
func (k keyspace) readThrough(conn *harness.Conn, keys []int) (int, error) {
	var missed []int
	err := conn.Pipeline(len(keys), func(i int) []any { return k.get(keys[i]).args }, func(i int, reply harness.Reply) {
		if reply.Null {
			missed = append(missed, keys[i])
		}
	})
	return len(missed), cmp.Or(err, conn.Pipeline(len(missed), func(i int) []any { return k.set(missed[i]).args }, nil))
}
