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

const missBatch = 1000

// A pattern is traffic: it gives the key of the i-th read.
type pattern struct {
	name string
	key  func(i int, random *rand.Rand) int
}

// patterns returns traffic for a cache that holds some number of keys.
func patterns(held int) []pattern {
	keys := 10 * held
	popularity := newZipf(keys, 0.99)
	return []pattern{
		{"Zipf", func(_ int, random *rand.Rand) int { return popularity.draw(random) }},
		// A scan reads half as many new keys as the cache holds.
		{"Zipf and scans", func(i int, random *rand.Rand) int {
			return pick(i%(2*held) >= held*3/2, keys+i, popularity.draw(random))
		}},
		// Three times in the run, other keys become the popular ones.
		{"Zipf that shifts", func(i int, random *rand.Rand) int { return popularity.draw(random) + i/(3*held)*keys }},
		// New keys keep coming, and each is read less as it ages. This suits LRU best.
		{"Fading interest", func(i int, random *rand.Rand) int { return keys + i/4 - int(random.ExpFloat64()*float64(held)/4) }},
	}
}

// Each server reads the same keys at the same pace, and sets those that miss. The
// first half of the reads is not counted.
func benchMisses(b *bench) {
	limit := pick(b.short, 48<<20, 256<<20)
	held, flags := limit/150, []string{"--maxmemory", strconv.Itoa(limit)}
	t := b.table("Traffic", "Server", "RSS", "Keys held", "Miss ratio")
	for _, d := range deployments() {
		for _, p := range patterns(held) {
			name := p.name + ", " + d.name
			if !b.wants(name) {
				continue
			}
			b.scope(func(b *bench) {
				targets := []target{{Server: d.start(b, append(flags, "--evict", "ttl")...)[0].Server, name: "Corral"}}
				for _, policy := range []string{"allkeys-lru", "allkeys-lfu"} {
					targets = append(targets, b.peer(peer{"Redis 8, " + policy, harness.Redis8}, append(flags, "--maxmemory-policy", policy)...))
				}
				for i, ratio := range b.missRatios(targets, p, 12*held) {
					t.row(name, targets[i].name, mebibytes(targets[i].RSS()), int(targets[i].Dial().Do("DBSIZE").Int()), percent(ratio))
				}
			})
		}
	}
}

func mebibytes(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// growTo raises a Redis's limit so that its process can be as large as rss.
func growTo(redis target, rss int64) {
	limit := rss - (redis.RSS() - redis.Count("used_memory"))
	redis.Dial().Expect("OK", "CONFIG", "SET", "maxmemory", max(limit, redis.Count("maxmemory")))
}

// missRatios keeps the other targets as large as the first.
func (b *bench) missRatios(targets []target, p pattern, reads int) []float64 {
	random, values := rand.New(rand.NewPCG(3, 4)), usualKeyspace()
	conns, ratios := make([]*harness.Conn, len(targets)), make([]float64, len(targets))
	for i, t := range targets {
		conns[i] = t.Dial()
	}
	keys, batches := make([]int, missBatch), reads/missBatch
	for batch := range batches {
		for i := range keys {
			keys[i] = p.key(batch*missBatch+i, random)
		}
		var group errgroup.Group
		for i, conn := range conns {
			if i > 0 && batch%100 == 0 {
				growTo(targets[i], targets[0].RSS())
			}
			group.Go(func() error {
				misses, err := values.readThrough(conn, keys)
				if batch >= batches/2 {
					ratios[i] += float64(misses) / float64(missBatch*(batches-batches/2))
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
	for _, key := range missed {
		conn.Queue(k.set(key).args...)
	}
	err = cmp.Or(err, conn.Flush())
	// Redis now and then finds no victim, and answers OOM. That key will miss again.
	for i := 0; i < len(missed) && err == nil; i++ {
		_, err = conn.Receive()
	}
	return len(missed), err
}
