package main

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/tidwall/redcon"
)

// A request here is one whole cycle on a key that nobody has asked for, with an
// origin that takes no time. At a depth, that many keys take each step together.
// The durable runs are not pinned, as in benchDurable. Runs last half of -time.
func benchCycle(b *bench) {
	b.duration /= 2
	c := b.comparison()
	compare := func(name string, start func(b *bench) []target) {
		b.scope(func(b *bench) {
			var entries []entry
			for _, t := range start(b) {
				conn := t.Dial()
				t.prepare = func() { conn.Expect("OK", "FLUSHALL") }
				entries = append(entries, entry{target: t, live: pick(t.baseline, mutexCycle, lockCycle)})
			}
			for _, depth := range []int{1, 16} {
				c.add(name, pipelined(depth), entries...)
			}
		})
	}
	compare("In memory", func(b *bench) []target {
		b.pin()
		return b.inMemory()
	})
	compare("Durable", (*bench).durable)
}

// lockCycle is GETORLOCK, and then FILL with the token.
func lockCycle(depth int) turn {
	const granted = "*3\r\n$4\r\nLOAD\r\n$-1\r\n$"
	grants, fills := slices.Repeat([]string{granted}, depth), slices.Repeat([]string{":1\r\n"}, depth)
	value := strings.Repeat("v", 100)
	return onColdKeys(depth, func(c *checker, keys []string) error {
		for _, key := range keys {
			c.queue("GETORLOCK", key)
		}
		if err := c.flush(grants); err != nil {
			return err
		}
		replies := c.buf
		for _, key := range keys {
			var token []byte
			_, replies, _ = bytes.Cut(replies[len(granted):], []byte("\r\n"))
			token, replies, _ = bytes.Cut(replies, []byte("\r\n"))
			c.queue("FILL", key, string(token), value, ttl)
		}
		return c.flush(fills)
	})
}

// mutexCycle is the cheapest form of the usual recipe: it takes no second look once
// it holds the mutex, and sends a bare DEL along with the value.
func mutexCycle(depth int) turn {
	misses, locks := slices.Repeat([]string{"$-1\r\n"}, depth), slices.Repeat([]string{ok}, depth)
	fills, value := slices.Repeat([]string{ok, ":1\r\n"}, depth), strings.Repeat("v", 100)
	return onColdKeys(depth, func(c *checker, keys []string) error {
		for _, key := range keys {
			c.queue("GET", key)
		}
		if err := c.flush(misses); err != nil {
			return err
		}
		for _, key := range keys {
			c.queue("SET", key+":mutex", "1", "NX", "EX", "10")
		}
		if err := c.flush(locks); err != nil {
			return err
		}
		for _, key := range keys {
			c.queue("SET", key, value, "EX", ttl)
			c.queue("DEL", key+":mutex")
		}
		return c.flush(fills)
	})
}

// onColdKeys gives each turn new keys of 20 bytes.
func onColdKeys(n int, cycle func(c *checker, keys []string) error) turn {
	var last atomic.Int64
	return func(c *checker) error {
		keys := make([]string, n)
		for i := range keys {
			keys[i] = "product:" + strconv.FormatInt(1e11+last.Add(1), 10)
		}
		return cycle(c, keys)
	}
}

// queue is harness.Conn's, without its allocations.
func (c *checker) queue(args ...string) {
	c.wire = redcon.AppendArray(c.wire, len(args))
	for _, arg := range args {
		c.wire = redcon.AppendBulkString(c.wire, arg)
	}
}

func (c *checker) flush(wants []string) error {
	wire := c.wire
	c.wire = wire[:0]
	return c.exchange(wire, wants)
}
