package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/feed/origin"
	"github.com/corral-cache/corral/tests/harness"
)

// A fedCache is a database, one durable node, and a feed between them. Each row has a key, a tag and an item in a filter.
type fedCache struct {
	*origin.Database
	b    *bench
	node *harness.Node
	conn *harness.Conn
	feed *harness.Process
}

// eachEngine runs a scenario on each database that -rows lets through.
func eachEngine(b *bench, run func(*fedCache)) {
	for _, engine := range []origin.Engine{origin.Postgres, origin.MariaDB, origin.MySQL} {
		if !b.wants(string(engine)) {
			continue
		}
		b.scope(func(b *bench) {
			c := &fedCache{Database: origin.Start(b, engine).NewDatabase(b), b: b, node: harness.StartNode(b, harness.Options{})}
			c.conn = c.node.Dial()
			c.Run("CREATE TABLE products (id bigint PRIMARY KEY, category int, cents int)")
			c.Publish("products")
			c.feed = origin.StartFeed(b, c.File(`tables: {products: {keys: "product:{id}", tags: "category:{category}", filters: {ids: "{id}"}}}`), c.node.Addr)
			run(c)
		})
	}
}

func benchFeed(b *bench) {
	t := b.table("Database", "Transactions a second", "Commit to invalidation, p50", "p99", "Rows a second that the database writes", "That the feed applies")
	eachEngine(b, func(c *fedCache) {
		rate, delays := c.delays(1000, b.size(4000))
		rows := b.size(200_000)
		written, applied, _ := c.flood(rows)
		t.row(c.Server.Engine, rate, quantile(delays, 0.5), quantile(delays, 0.99), perSecondOf(rows, written), perSecondOf(rows, applied))
	})
}

func benchFeedLarge(b *bench) {
	t := b.table("Database", "Rows in one transaction", "From its commit until all are applied", "The feed's memory before", "At the most")
	eachEngine(b, func(c *fedCache) {
		rows, before := b.size(10_000_000), c.feed.RSS()
		_, applied, most := c.flood(rows)
		t.row(c.Server.Engine, rows, applied, humanize.IBytes(uint64(before)), humanize.IBytes(uint64(most)))
	})
}

func perSecondOf(n int, took time.Duration) int { return int(float64(n) / took.Seconds()) }

// flood inserts rows in one transaction. It returns how long that took, how long the feed
// took from then on, and the most memory that it had.
func (c *fedCache) flood(rows int) (written, applied time.Duration, memory int64) {
	const first = 1 << 30
	c.conn.Expect("OK", "SET", "product:0", "v")
	written = timed(func() {
		c.Run(fmt.Sprintf("BEGIN; INSERT INTO products SELECT %d + n, n %% 1000, 0 FROM %s; INSERT INTO products (id) VALUES (0); COMMIT", first, c.Series(rows)))
	})
	applied = timed(func() {
		for ; c.conn.Do("EXISTS", "product:0").Int() == 1; time.Sleep(5 * time.Millisecond) {
			require.True(c.b, c.feed.Running())
			memory = max(memory, c.feed.RSS())
		}
	})
	return written, applied, memory
}

// delays updates cached rows, one in each transaction, at random times. It returns the rate that it
// reached, and the time from each commit's reply until a subscriber was told that its key is gone.
func (c *fedCache) delays(rate, count int) (reached int, delays []time.Duration) {
	const writers = 16
	c.SetMaxIdleConns(writers)
	c.conn.Expect("OK", "SET", "product:"+strconv.Itoa(count+1), "v")
	c.Run("INSERT INTO products SELECT n, n % 1000, 0 FROM "+c.Series(count), fmt.Sprintf("INSERT INTO products (id) VALUES (%d)", count+1))
	c.feed.Await("the first rows", func() error { return expectZero(c.conn.Do("EXISTS", "product:"+strconv.Itoa(count+1))) })
	c.conn.Each(count, func(i int) []any { return []any{"SETLOGICAL", fmt.Sprint("product:", i+1), "v", "1h"} }, nil)
	c.conn.Expect("OK", "CONFIG", "SET", "notify-keyspace-events", "Eg")
	events := c.node.Dial()
	events.Do("SUBSCRIBE", "__keyevent@0__:del")

	committed, dropped := make([]time.Time, count), make([]time.Time, count)
	ids := make(chan int, count)
	var running sync.WaitGroup
	for range writers {
		running.Go(func() {
			for i := range ids {
				if _, err := c.Exec(fmt.Sprint("UPDATE products SET cents = 1 WHERE id = ", i+1)); err != nil {
					c.b.Errorf("%v", err)
				}
				committed[i] = time.Now()
			}
		})
	}
	start := time.Now()
	go func() {
		defer close(ids)
		for i, due := 0, start; i < count; i++ {
			due = due.Add(time.Duration(rand.ExpFloat64() * float64(time.Second) / float64(rate)))
			time.Sleep(time.Until(due))
			ids <- i
		}
	}()
	for range count {
		id, err := strconv.Atoi(strings.TrimPrefix(events.Next().Items[2].Text, "product:"))
		require.NoError(c.b, err)
		dropped[id-1] = time.Now()
	}
	running.Wait()
	for i := range count {
		delays = append(delays, max(dropped[i].Sub(committed[i]), 0))
	}
	reached = perSecondOf(count, time.Since(start))
	c.conn.Expect("OK", "CONFIG", "SET", "notify-keyspace-events", "")
	return reached, delays
}

func expectZero(reply harness.Reply) error {
	if reply.Int() != 0 {
		return fmt.Errorf("the reply is %v", reply)
	}
	return nil
}
