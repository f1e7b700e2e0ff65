package main

import (
	"strconv"
	"time"

	"github.com/corral-cache/corral/tests/harness"
)

// The figure is the growth of the process, a second after the last write, for
// keys of 20 bytes with a ttl and values of 100. It depends on how full the hash
// table happens to be, so there are several counts.
func benchRSS(b *bench) {
	t := b.table("Keys", "Corral, SET", "Corral, FILL", "Corral, durable SET", "Redis 8", "Valkey 9")
	for _, count := range []int{b.size(700_000), b.size(1_000_000), b.size(3_000_000)} {
		if !b.wants(sentence("%v", count)) {
			continue
		}
		b.scope(func(b *bench) {
			keys := newKeyspace(count, 100)
			perKey := func(t target, write func(...target)) int {
				defer t.Kill()
				before := t.RSS()
				write(t)
				time.Sleep(time.Second)
				t.Dial().Expect(strconv.Itoa(count), "DBSIZE")
				return int(t.RSS()-before) / count
			}
			row := []any{
				count,
				perKey(b.corral(harness.Options{Memory: true}), keys.store),
				perKey(b.corral(harness.Options{Memory: true}), keys.fill),
				perKey(b.corral(harness.Options{}), keys.store),
			}
			for _, peer := range b.peers() {
				row = append(row, perKey(peer, keys.store))
			}
			t.row(row...)
		})
	}
}
