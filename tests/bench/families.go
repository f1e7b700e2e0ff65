package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

// A family is a kind of value, and the commands that are timed on it. Commands
// are templates, in which {k} is a key, {i} the number of one of its elements,
// {m} that element's name, and {n} a name that is not there.
type family struct {
	add   string // makes one element
	cases []familyCase
}

// A familyCase has commands that are sent in turn, each followed by the start of
// its reply. Those that change a collection come in pairs that keep its size.
type familyCase []string

func families() []family {
	return []family{
		{"HSET {k} {m} {i}", []familyCase{
			{"HGET {k} {m}", "={i}"},
			{"HSET {k} {m} {i}", ":0\r\n"},
			{"HINCRBY {k} {m} 0", ":{i}\r\n"},
			{"HSET {k} {n} 1", ":", "HDEL {k} {n}", ":"},
		}},
		{"SADD {k} {m}", []familyCase{
			{"SISMEMBER {k} {m}", ":1\r\n"},
			{"SRANDMEMBER {k}", "$14"},
			{"SADD {k} {n}", ":", "SREM {k} {n}", ":"},
		}},
		{"ZADD {k} {i} {m}", []familyCase{
			{"ZSCORE {k} {m}", "={i}"},
			{"ZRANK {k} {m}", ":{i}\r\n"},
			{"ZRANGE {k} {i} +inf BYSCORE LIMIT 0 10", "*"},
			{"ZADD {k} {i}.5 {n}", ":", "ZREM {k} {n}", ":"},
			{"ZINCRBY {k} 1000 {m}", "$"}, // last, since it changes the scores
		}},
		{"RPUSH {k} {m}", []familyCase{
			{"LINDEX {k} {i}", "={m}"},
			{"LRANGE {k} 0 9", "*10"},
			{"RPUSH {k} {m}", ":", "LPOP {k}", "$14"},
		}},
		{"SETBIT {k} {i} 1", []familyCase{
			{"GETBIT {k} {i}", ":1\r\n"},
			{"SETBIT {k} {i} 1", ":1\r\n"},
			{"BITCOUNT {k}", ":"},
		}},
	}
}

func stringCases() []familyCase {
	return []familyCase{
		{"INCR {k}", ":"},
		{"MGET {k} {k} {k} {k}", "*4"},
		{"EXISTS {k}", ":1\r\n"},
		{"EXPIRE {k} " + ttl, ":1\r\n"},
		{"TTL {k}", ":"},
		{"SET {n} 1", ok, "DEL {n}", ":"},
	}
}

// A layout is a number of collections, and the size of each.
type layout struct{ keys, elements int }

func (l layout) expand(template string, k, element int) string {
	template = strings.ReplaceAll(template, "{k}", key(k))
	template = strings.ReplaceAll(template, "{i}", strconv.Itoa(element))
	template = strings.ReplaceAll(template, "{m}", fmt.Sprintf("member:%07d", element))
	return strings.ReplaceAll(template, "{n}", fmt.Sprintf("newone:%07d", element))
}

func (l layout) command(template string, k, element int) (args []any) {
	for word := range strings.FieldsSeq(l.expand(template, k, element)) {
		args = append(args, word)
	}
	return args
}

func (l layout) build(add string, targets []target) {
	for _, t := range targets {
		conn := t.Dial()
		conn.Expect("OK", "FLUSHALL")
		conn.Each(l.keys*l.elements, func(i int) []any { return l.command(add, i/l.elements, i%l.elements) }, nil)
	}
}

// workload plays a case. A reply that starts with "=" is that bulk string.
func (l layout) workload(c familyCase) workload {
	var k, element int
	return func(i int, random *rand.Rand) request {
		step := 2 * i % len(c)
		if step == 0 {
			k, element = random.IntN(l.keys), random.IntN(l.elements)
		}
		want, isBulk := strings.CutPrefix(l.expand(c[step+1], k, element), "=")
		return request{l.command(c[step], k, element), pick(isBulk, bulk(want), want)}
	}
}

func (c familyCase) name() string {
	var names []string
	for i := 0; i < len(c); i += 2 {
		names = append(names, strings.Fields(c[i])[0])
	}
	return strings.Join(names, " and ")
}

func benchFamilies(b *bench) {
	b.pin()
	targets, c := b.inMemory(), b.comparison()
	run := func(f family, l layout, size string) {
		built := false
		for _, fc := range f.cases {
			if name, s := fc.name()+size, pipelined(16); b.wants(rowName(name, s)) {
				if !built {
					l.build(f.add, targets)
					built = true
				}
				c.add(name, s, doing(l.workload(fc), targets...)...)
			}
		}
	}
	run(family{"SET {k} 0", stringCases()}, layout{100_000, 1}, "")
	for _, f := range families() {
		for _, l := range []layout{{10_000, 16}, {1, b.size(1_000_000)}} {
			run(f, l, sentence(" on %v", l.elements))
		}
	}
}
