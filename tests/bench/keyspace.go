package main

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/redcon"

	"github.com/corral-cache/corral/tests/harness"
)

// ttl outlasts every run.
const ttl = "7200"

const ok = "+OK\r\n"

func bulk(text string) string { return string(redcon.AppendBulkString(nil, text)) }

// key returns a key of 20 bytes.
func key(i int) string { return fmt.Sprintf("product:%012d", i) }

// A keyspace is a number of keys and their values. The values differ enough that
// a reply for the wrong key shows.
type keyspace struct {
	keys          int
	values, bulks []string
}

func newKeyspace(keys, valueSize int) keyspace {
	return keyspaceOf(keys, func(letter rune) string { return strings.Repeat(string(letter), valueSize) })
}

// realSizes span the values that applications cache.
func realSizes() []int { return []int{100, 1000, 10_000, 100_000} }

// realKeyspace has 200 MB of values, or 100,000 keys if that is less. Compression
// gains no server anything on them.
func (b *bench) realKeyspace(valueSize int) keyspace {
	return keyspaceOf(min(100_000, b.size(200_000_000)/valueSize), func(rune) string { return noise(valueSize) })
}

func noise(size int) string {
	text := make([]byte, size)
	for i := range text {
		text[i] = '0' + rand.N[byte](64)
	}
	return string(text)
}

func setOf(valueSize int) string { return "SET of " + humanize.Bytes(uint64(valueSize)) }

func keyspaceOf(keys int, valueFor func(letter rune) string) keyspace {
	k := keyspace{keys: keys}
	for _, letter := range "abcdefg" {
		value := valueFor(letter)
		k.values, k.bulks = append(k.values, value), append(k.bulks, bulk(value))
	}
	return k
}

// usualKeyspace has 100,000 keys with values of 100 bytes.
func usualKeyspace() keyspace { return newKeyspace(100_000, 100) }

func (k keyspace) value(i int) string { return k.values[i%len(k.values)] }
func (k keyspace) bulk(i int) string  { return k.bulks[i%len(k.bulks)] }

func (k keyspace) get(i int) request { return request{[]any{"GET", key(i)}, k.bulk(i)} }
func (k keyspace) set(i int) request { return request{[]any{"SET", key(i), k.value(i), "EX", ttl}, ok} }

func (k keyspace) hit(i int) request {
	return request{[]any{"GETORLOCK", key(i)}, "*3\r\n" + bulk("HIT") + k.bulk(i) + "$-1\r\n"}
}

// uniform makes requests for keys that are chosen evenly.
func (k keyspace) uniform(ask func(i int) request) workload {
	return func(_ int, random *rand.Rand) request { return ask(random.IntN(k.keys)) }
}

// store writes every key with SET.
func (k keyspace) store(targets ...target) {
	for _, t := range targets {
		t.Dial().Each(k.keys, func(i int) []any { return k.set(i).args }, nil)
	}
}

// fill writes every key as a caller of GETORLOCK would.
func (k keyspace) fill(targets ...target) {
	const chunk = 1000
	for _, t := range targets {
		conn := t.Dial()
		for start := 0; start < k.keys; start += chunk {
			tokens := make([]string, min(chunk, k.keys-start))
			conn.Each(len(tokens), func(i int) []any { return []any{"GETORLOCK", key(start + i)} },
				func(i int, reply harness.Reply) { tokens[i] = reply.Items[2].Text })
			conn.Each(len(tokens), func(i int) []any { return []any{"FILL", key(start + i), tokens[i], k.value(start + i), ttl} }, nil)
		}
	}
}
