package tests

import (
	"fmt"
	"testing"
	"time"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

func TestGuardsSpareTheOrigin(t *testing.T) {
	onCluster(t, cases{
		"a cold start under MAXLOADS": func(s site) {
			scenario.ColdStart{Keys: 1000, Callers: 200, MaxLoads: 20}.Play(s, s.addrs)
		},
		"a cold start under RATE": func(s site) {
			scenario.ColdStart{Keys: 150, Callers: 60, MaxLoads: 20, Rate: 100}.Play(s, s.addrs)
		},
		"a flood of unknown ids":    func(s site) { scenario.Flood(s, s.addrs, 50_000) },
		"keys written together":     func(s site) { scenario.Jitter(s, s.addrs, 5000) },
		"an outage":                 func(s site) { scenario.Outage(s, s.addrs, 6, time.Second) },
		"one key that always fails": oneBadKey,
		"plain GET and SET":         func(s site) { scenario.PlainReaders(s, s.addrs, 50, 3, 200*time.Millisecond) },
	})
}

func oneBadKey(s site) {
	const breaker = 3
	s.conn.Expect("OK", "GUARD.SET", "bad:", "BREAKER", breaker)
	for range breaker + 1 {
		s.conn.Expect("1", "UNLOCK", "bad:key", s.nextLoader("bad:key", "10m"), "FAILED")
	}
	// An open breaker would let in one probe at most.
	for i, conn := range harness.DialMany(s, 3, s.addrs...) {
		scenario.Grant(s, conn, fmt.Sprint("bad:", i))
	}
}
