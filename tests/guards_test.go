package tests

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/server/frame"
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
		"a flood of unknown ids":          func(s site) { scenario.Flood(s, s.addrs, 50_000) },
		"keys written together":           func(s site) { scenario.Jitter(s, s.addrs, 5000) },
		"an outage":                       func(s site) { scenario.Outage(s, s.addrs, 6, time.Second) },
		"a batch under one ID":            oneBatch,
		"a value that is too long":        oversizedFill,
		"pages that each fetch a product": nestedPages,
		"one key that always fails":       oneBadKey,
		"plain GET and SET":               func(s site) { scenario.PlainReaders(s, s.addrs, 50, 3, 200*time.Millisecond) },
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

func oneBatch(s site) {
	const ids = 200
	s.conn.Expect("OK", "GUARD.SET", "batch:", "MAXLOADS", 2, "RATE", 2)
	var tokens [ids]string
	s.conn.Each(ids, func(i int) []any { return []any{"GETORLOCK", fmt.Sprint("batch:", i), "LOCK", "10m", "ID", "query"} },
		func(i int, reply harness.Reply) {
			require.Equal(s, "LOAD", reply.Items[0].Text)
			tokens[i] = reply.Items[2].Text
		})
	scenario.Grant(s, s.conn, "batch:other") // the batch has left one place and one start
	s.conn.Each(ids, func(i int) []any { return []any{"FILL", fmt.Sprint("batch:", i), tokens[i], "v", "1h"} },
		func(_ int, reply harness.Reply) { require.Equal(s, "1", reply.String()) })
	require.Contains(s, s.conn.Do("GUARD.LIST").String(), "running 1 granted 201")
}

func oversizedFill(s site) {
	loader := s.dial()
	token := fmt.Sprint(scenario.Grant(s, loader, "large"))
	_, err := fmt.Fprintf(loader, "*5\r\n$4\r\nFILL\r\n$5\r\nlarge\r\n$%d\r\n%s\r\n$%d\r\n", len(token), token, frame.MaxArg+1)
	require.NoError(s, err)
	require.ErrorContains(s, loader.Next().Err(), "the limit is 32 MiB")
	s.conn.Expect("[MISS nil nil]", "PEEK", "large")
}

// Twenty pages have taken all the places, on three nodes, before any asks for its product.
func nestedPages(s site) {
	const pages = 20
	s.conn.Expect("OK", "GUARD.SET", "shop:", "MAXLOADS", pages)
	conns := harness.DialMany(s, pages, s.addrs...)
	var pageTokens, productTokens [pages]string
	for i, conn := range conns {
		pageTokens[i] = scenario.Grant(s, conn, fmt.Sprint("shop:page:", i), "LOCK", "10m")
	}
	for i, conn := range conns {
		page := fmt.Sprint("shop:page:", i)
		productTokens[i] = scenario.Grant(s, conn, fmt.Sprint("shop:product:", i), "LOCK", "10m", "INSIDE", page, pageTokens[i])
		conn.Expect("[RETRY nil nil]", "GETORLOCK", "shop:other", "INSIDE", page, pageTokens[i])
	}
	s.conn.Expect("[RETRY nil nil]", "GETORLOCK", "shop:other")
	for i, conn := range conns {
		conn.Expect("1", "FILL", fmt.Sprint("shop:product:", i), productTokens[i], "product", "1h")
		conn.Expect("1", "FILL", fmt.Sprint("shop:page:", i), pageTokens[i], "page", "1h")
	}
	require.Contains(s, s.conn.Do("GUARD.LIST").String(), "running 0 granted 40 ")
}
