package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/redcon"

	"github.com/corral-cache/corral/tests/harness"
)

// With this many keys for a cache of this size, about nine reads in ten are hits.
const (
	dayKeys   = 28_000
	dayMemory = 200 << 20
)

// A request is one read by an application, with all that a miss takes. The origin takes no time.
// Corral is a default node, which syncs each lock and fill, and the peers have no disk.
func benchDay(b *bench) {
	limit := []string{"--maxmemory", strconv.Itoa(b.size(dayMemory))}
	targets := append([]target{b.corral(harness.Options{Flags: limit})}, b.peers(append(limit, "--maxmemory-policy", "allkeys-lru")...)...)
	var entries []entry
	var days []*day
	for _, t := range targets {
		d := &day{popularity: newZipf(b.size(dayKeys), 0.99), text: noise(101_000), try: pick(t.baseline, readWithMutex, readWithLock)}
		d.warm(b, t)
		days = append(days, d)
		entries = append(entries, entry{target: t, live: func(int) turn { return d.readAny }})
	}
	b.scope(func(b *bench) { b.comparison().add("A cache's day", pipelined(1), entries...) })
	t := b.table("Server", "Hit rate", "Keys held", "RSS")
	for i, d := range days {
		t.row(targets[i].name, percent(1-float64(d.misses.Load())/float64(d.reads.Load())), int(targets[i].Dial().Do("DBSIZE").Int()), mebibytes(targets[i].RSS()))
	}
}

// A day is the traffic to one server.
type day struct {
	popularity    zipf
	text          string // the values are parts of it
	try           func(c *checker, key, value string) (outcome, error)
	reads, misses atomic.Int64
}

// An outcome is how one try at reading a key ended.
type outcome int

const (
	found  outcome = iota
	loaded         // by this caller
	locked         // by another caller
)

// warm fills the cache by reading every key, the most popular last, and then lets the
// eviction policy see some of the traffic.
func (d *day) warm(b *bench, t target) {
	var taken atomic.Int64
	keys, conns := int64(len(d.popularity)), t.DialMany(b, 50)
	for taken.Load() < 4*keys {
		b.play(func(c *checker) error {
			if rank := keys - taken.Add(1); rank >= 0 {
				return d.read(c, int(rank))
			}
			return d.readAny(c)
		}, conns, 100*time.Millisecond)
	}
	require.Positive(b, t.Count("evicted_keys"))
	b.settle(t)
	d.reads.Store(0)
	d.misses.Store(0)
}

// value has a size from 100 B to 100 kB, with as many in each power of ten. Steps of the golden
// ratio spread the sizes evenly over the popular keys too.
func (d *day) value(rank int) string {
	_, share := math.Modf(float64(rank) * math.Phi)
	return d.text[rank%1000:][:int(100*math.Pow(1000, share))]
}

// sharedRandom may be used by many goroutines at once.
var sharedRandom = rand.New(runtimeSource{})

type runtimeSource struct{}

func (runtimeSource) Uint64() uint64 { return rand.Uint64() }

func (d *day) readAny(c *checker) error { return d.read(c, d.popularity.draw(sharedRandom)) }

func (d *day) read(c *checker, rank int) error {
	ended, err := d.try(c, key(rank), d.value(rank))
	d.reads.Add(1)
	if ended != found {
		d.misses.Add(1)
	}
	for ended == locked && err == nil {
		time.Sleep(time.Millisecond)
		ended, err = d.try(c, key(rank), d.value(rank))
	}
	return err
}

func readWithLock(c *checker, key, value string) (outcome, error) {
	c.queue("GETORLOCK", key)
	reply, err := c.ask("*3")
	if err != nil {
		return found, err
	}
	size, status := redcon.ReadNextRESP(reply.Data)
	more, held := redcon.ReadNextRESP(reply.Data[size:])
	_, token := redcon.ReadNextRESP(reply.Data[size+more:])
	switch string(status.Data) {
	case "RETRY":
		return locked, nil
	case "LOAD":
		c.queue("FILL", key, string(token.Data), value, ttl)
		return loaded, c.flush([]string{":1\r\n"})
	}
	return found, expectValue(held, value)
}

// readWithMutex is the cheapest form of the recipe, as in mutexCycle.
func readWithMutex(c *checker, key, value string) (outcome, error) {
	c.queue("GET", key)
	held, err := c.ask("$")
	if err != nil {
		return found, err
	}
	if held.Data != nil {
		return found, expectValue(held, value)
	}
	c.queue("SET", key+":mutex", "1", "NX", "EX", "10")
	if won, err := c.ask(""); err != nil || won.Type != redcon.String {
		return locked, err
	}
	c.queue("SET", key, value, "EX", ttl)
	c.queue("DEL", key+":mutex")
	return loaded, c.flush([]string{ok, ":"})
}

// ask sends the one command that is queued, and returns a reply that has the given beginning.
func (c *checker) ask(beginning string) (redcon.RESP, error) {
	err := c.flush([]string{beginning})
	_, reply := redcon.ReadNextRESP(c.buf)
	return reply, err
}

func expectValue(reply redcon.RESP, want string) error {
	if string(reply.Data) != want {
		return fmt.Errorf("the value is %.50q, not %.50q", reply.Raw, want)
	}
	return nil
}
