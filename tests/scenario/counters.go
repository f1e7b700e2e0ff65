package scenario

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// Counters is a write load that can tell whether each write took effect exactly
// once. Every connection sends pipelines of INCR to a key of its own, until it is
// stopped or meets any error.
type Counters struct {
	t       harness.T
	writers []*counter
	stop    atomic.Bool
	running sync.WaitGroup
}

type counter struct {
	conn *harness.Conn
	key  string

	rounds atomic.Int64 // pipelines that were acknowledged whole
	ended  atomic.Bool  // the fields below may be read

	acknowledged int64
	doubtful     int64 // sent, and then neither acknowledged nor refused
	pause        time.Duration
	err          error
	wrong        error
}

// Count starts connections, spread over addrs, that each keep depth commands on
// their way. It returns once all have been answered.
func Count(t harness.T, addrs []string, connections, depth int) *Counters {
	t.Helper()
	c, run := &Counters{t: t}, time.Now().UnixNano()
	for i, conn := range harness.DialMany(t, connections, addrs...) {
		w := &counter{conn: conn, key: fmt.Sprint("count:", run, ":", i)}
		c.writers = append(c.writers, w)
		c.running.Go(func() {
			defer w.ended.Store(true)
			for w.pipeline(depth); w.err == nil && !c.stop.Load(); w.pipeline(depth) {
				w.rounds.Add(1)
			}
		})
	}
	t.Cleanup(func() { c.stop.Store(true) })
	c.WaitProgress()
	return c
}

func (w *counter) pipeline(depth int) {
	for range depth {
		w.conn.Queue("INCR", w.key)
	}
	sent := time.Now()
	broken := w.conn.Flush()
	for range depth {
		var reply harness.Reply
		if broken == nil {
			reply, broken = w.conn.Receive()
		}
		switch {
		case broken != nil:
			w.doubtful++
			w.err = broken
		case reply.Err() != nil:
			if w.err = reply.Err(); !strings.HasPrefix(reply.Text, "CLUSTERDOWN") {
				w.doubtful++
			}
		case reply.Int() != w.acknowledged+1:
			w.wrong = fmt.Errorf("INCR number %d of %s gave %s", w.acknowledged+1, w.key, reply)
			w.err = w.wrong
		default:
			w.acknowledged++
		}
	}
	w.pause = max(w.pause, time.Since(sent))
}

// WaitProgress waits until every connection has had a further write
// acknowledged that was sent after the call.
func (c *Counters) WaitProgress() {
	c.t.Helper()
	for range 2 {
		before := make([]int64, len(c.writers))
		for i, w := range c.writers {
			before[i] = w.rounds.Load()
		}
		harness.Eventually(c.t, "writes to go on", func() error {
			for i, w := range c.writers {
				if w.ended.Load() {
					require.NoError(c.t, w.err, "writing %s", w.key)
				}
				if w.rounds.Load() == before[i] {
					return fmt.Errorf("%s is stuck", w.key)
				}
			}
			return nil
		})
	}
}

// A CountResult is what the connections of Counters saw.
type CountResult struct {
	Acknowledged int
	// Pause is the longest that any pipeline waited for its replies.
	Pause time.Duration
	// Errors has one error for each connection that met any.
	Errors []error
}

// Stop ends the load.
func (c *Counters) Stop() (result CountResult) {
	c.stop.Store(true)
	c.running.Wait()
	for _, w := range c.writers {
		_ = w.conn.Close()
		result.Acknowledged += int(w.acknowledged)
		if result.Pause = max(result.Pause, w.pause); w.err != nil {
			result.Errors = append(result.Errors, w.err)
		}
	}
	return result
}

// Verify stops the load, and requires that every reply was the next number, and
// that each key, read through conn, counts what was acknowledged plus at most
// what was left in doubt.
func (c *Counters) Verify(conn *harness.Conn) CountResult {
	c.t.Helper()
	result := c.Stop()
	for _, w := range c.writers {
		require.NoError(c.t, w.wrong)
		held := conn.Do("INCRBY", w.key, 0)
		require.NoError(c.t, held.Err())
		require.GreaterOrEqual(c.t, held.Int(), w.acknowledged, "%s lost acknowledged writes", w.key)
		require.LessOrEqual(c.t, held.Int(), w.acknowledged+w.doubtful, "%s had a write applied twice, or after CLUSTERDOWN", w.key)
	}
	return result
}
