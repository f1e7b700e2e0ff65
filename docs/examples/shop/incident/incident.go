// Package incident replays four incidents against the shop, on a real
// PostgreSQL and three real Corral nodes.
package incident

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/docs/examples/shop"
	"github.com/corral-cache/corral/tests/harness"
)

// Onset is how long the traffic runs before the trouble begins.
const Onset = time.Second

// products is the size of the catalogue in the shop's schema.
const products = 10_000

// An Incident is some traffic, and what goes wrong under it.
type Incident struct {
	Name string
	// Readers each have a connection, and ask once a second.
	Readers int

	id       func(rng *rand.Rand, since time.Duration) int // what a reader asks for
	cached   int                                           // the products from 1 to this are cached at the start
	expiring bool                                          // and all expire at the onset
	strike   func(*Stage)                                  // what else happens then
}

// All returns the four incidents.
func All() []Incident { return []Incident{FlashSale(), Flood(), MassExpiry(), Failover()} }

// FlashSale is a breakdown: the key that everyone reads expires.
func FlashSale() Incident {
	return Incident{
		Name: "A flash-sale key expires", Readers: 10_000, cached: 1, expiring: true,
		id: func(*rand.Rand, time.Duration) int { return 1 },
	}
}

// Flood is penetration: requests turn to well-formed ids that do not exist.
func Flood() Incident {
	return Incident{
		Name: "A flood of unknown ids", Readers: 3000, cached: products,
		id: func(rng *rand.Rand, since time.Duration) int {
			if since < Onset {
				return anyProduct(rng, since)
			}
			return products + 1 + rng.IntN(1e9)
		},
	}
}

// MassExpiry is an avalanche: a catalogue that was cached together expires together.
func MassExpiry() Incident {
	return Incident{Name: "The whole catalogue expires", Readers: 5000, cached: products, expiring: true, id: anyProduct}
}

// Failover kills the leader. A few products are not cached, so that loads are
// under way when it dies.
func Failover() Incident {
	return Incident{
		Name: "The cache's leader is killed", Readers: 3000, cached: products * 98 / 100, id: anyProduct,
		strike: func(s *Stage) { s.Cluster.Leader().Kill() },
	}
}

func anyProduct(rng *rand.Rand, _ time.Duration) int { return 2 + rng.IntN(products-1) }

// A Mode is one of the shop's two ways of caching. Both run against Corral.
type Mode string

// The modes, each named as in the shop's URLs.
const (
	Plain   Mode = "plain"
	Guarded Mode = "corral"
)

// Label names the mode for people.
func (m Mode) Label() string {
	if m == Plain {
		return "GET and SET"
	}
	return "Corral's commands"
}

// A Size says how hard and how long an incident is played.
type Size struct {
	Scale    float64       // the share of its readers
	Duration time.Duration // of the traffic, the time before the onset included
}

// Full is the size of the published figures.
func Full() Size { return Size{Scale: 1, Duration: 6 * time.Second} }

// A Result is what the readers saw, and what PostgreSQL counted.
type Result struct {
	Readers, Requests int
	Unknown           int // requests for ids that do not exist
	Errors            int // requests that failed, or got a wrong answer
	P99               time.Duration

	Queries int             // from pg_stat_statements
	AtOnce  int             // the most that ran at one instant
	Began   []time.Duration // when each began, from the start of the traffic
}

// Play runs one incident from a clean slate. A node that it kills stays down
// until the next Play.
func (s *Stage) Play(i Incident, mode Mode, size Size) Result {
	s.Reset(mode)
	s.resetCounts()
	crowd := gather(s.t, s.Addr, max(1, int(float64(i.Readers)*size.Scale)))
	defer crowd.leave()

	s.warm(i, mode)
	start := time.Now()
	done := make(chan Result, 1)
	go func() { done <- crowd.read(i, mode, start, size.Duration) }()
	if i.strike != nil {
		time.Sleep(Onset)
		i.strike(s)
	}
	result := <-done
	s.count(start, &result)
	return result
}

// warm caches products as a nightly job would, all with the same ttl.
func (s *Stage) warm(i Incident, mode Mode) {
	command, ttl := "SET", time.Hour
	if mode == Guarded {
		command = "SETLOGICAL" // takes the guard's STALE and JITTER
	}
	if i.expiring {
		ttl = Onset
	}
	conn := s.Cluster.Leader().Dial()
	defer conn.Close()
	conn.Each(i.cached, func(n int) []any {
		data, err := json.Marshal(s.products[n])
		require.NoError(s.t, err)
		return []any{command, fmt.Sprint(shop.Prefix, s.products[n].ID), data, "PX", ttl.Milliseconds()}
	}, func(_ int, reply harness.Reply) { require.NoError(s.t, reply.Err()) })
}
