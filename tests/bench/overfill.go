package main

import (
	"fmt"
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

func benchOverfill(b *bench) {
	limit := int64(b.size(256 << 20))
	t := b.table("Values", "--maxmemory", "Highest RSS", "Stated margin")
	for _, d := range deployments() {
		for _, sizes := range [][]int{{100}, {33_000}, {100, 50_000, 1000, 1_000_000, 10_000}} {
			if name := fmt.Sprintf("%v bytes, %s", sizes, d.name); b.wants(name) {
				b.scope(func(b *bench) {
					peak := scenario.Overfill(b, d.start(b, "--maxmemory", strconv.FormatInt(limit, 10)), sizes...)
					t.row(name, mebibytes(limit), mebibytes(peak), mebibytes(scenario.RSSLimit(limit)))
					assert.LessOrEqual(b, peak, scenario.RSSLimit(limit))
				})
			}
		}
	}
}

// A token is kept for a minute after its lock has run out.
func benchAbandoned(b *bench) {
	node := b.corral(harness.Options{Memory: true})
	conn, t := node.Dial(), b.table("When", "Keys with a lock or token", "Stored", "RSS")
	show := func(when string) {
		t.row(when, int(conn.Count("load_records")), mebibytes(conn.Count("used_memory")), mebibytes(node.RSS()))
	}
	show("At the start")
	baseline := conn.Count("used_memory")
	granted := scenario.AbandonLocks(b, conn, 1_000_000, "1s")
	show(sentence("%v of 1,000,000 granted", granted))
	time.Sleep(time.Minute)
	conn.WaitInfo("used_memory", baseline)
	time.Sleep(5 * time.Second)
	show("Once they have lapsed")
}
