// Package recipes_test holds one suite that every recipe must pass.
package recipes_test

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// A recipe makes concurrent calls, whose load is a GET of the origin's URL with
// 404 for a missing row. Each call's outcome is "value HEX", "absent" or
// "error TEXT".
type recipe func(t *testing.T, c call) []string

type call struct {
	node        *harness.Node
	origin, key string
	timeout     time.Duration
	callers     int
}

func value(v string) string { return "value " + hex.EncodeToString([]byte(v)) }

// A trial is one case of the suite, with a key and an origin of its own.
type trial struct {
	*testing.T
	call
	recipe recipe
	conn   *harness.Conn
	loads  atomic.Int64
}

func (t *trial) serve(origin http.HandlerFunc) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.loads.Add(1)
		origin(w, r)
	}))
	t.Cleanup(server.Close)
	t.origin = server.URL
}

func (t *trial) fetch(callers int) []string {
	c := t.call
	c.callers = callers
	outcomes := t.recipe(t.T, c)
	require.Len(t, outcomes, callers)
	return outcomes
}

func (t *trial) expect(callers int, want string) {
	t.Helper()
	assert.Equal(t, slices.Repeat([]string{want}, callers), t.fetch(callers))
}

func (t *trial) await(want string, command ...any) {
	harness.Eventually(t, want, func() error {
		if got := t.conn.Do(command...).String(); got != want {
			return fmt.Errorf("got %s", got)
		}
		return nil
	})
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}
}

func runSuite(t *testing.T, r recipe) {
	node := harness.StartNode(t, harness.Options{Memory: true})
	// The cases mostly wait, so they all run at once, whatever -parallel says.
	var wg sync.WaitGroup
	for name, run := range map[string]func(*trial){
		"herd": herd, "missing row": missingRow, "failing origin": failingOrigin, "hung origin": hungOrigin,
		"hung holder": hungHolder, "racing DEL": racingDel, "binary value": binaryValue, "empty value": emptyValue,
		"stale value": staleValue, "failed refresh": failedRefresh, "wrong type": wrongType, "full memory": fullMemory,
	} {
		wg.Go(func() {
			t.Run(name, func(t *testing.T) {
				c := call{node: node, key: "a key " + rand.Text(), timeout: harness.Patience}
				run(&trial{T: t, call: c, recipe: r, conn: node.Dial()})
			})
		})
	}
	wg.Wait()
}

func herd(t *trial) {
	t.serve(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(700 * time.Millisecond) // longer than a recipe's WAIT
		reply(200, "v")(w, r)
	})
	t.expect(12, value("v"))
	assert.EqualValues(t, 1, t.loads.Load())
	assert.InDelta(t, 600, t.conn.Do("TTL", t.key).Int(), 90, "the drivers' ttl is 600 s")
}

func missingRow(t *trial) {
	t.serve(reply(404, ""))
	t.expect(1, "absent")
	t.expect(1, "absent")
	assert.EqualValues(t, 1, t.loads.Load())
}

// A back-off lasts only 100 ms, too short to look for after a process has ended.
// A parked caller is told of it for certain, so the origin fails only once the
// test has one.
func failingOrigin(t *trial) {
	parked := t.node.Dial()
	t.serve(func(w http.ResponseWriter, r *http.Request) {
		parked.Queue("PING") // answered as the connection parks
		parked.Queue("GETORLOCK", t.key, "WAIT", "60s")
		assert.NoError(t, parked.Flush())
		_, err := parked.Receive()
		assert.NoError(t, err)
		reply(500, "")(w, r)
	})
	assert.Regexp(t, "^error ", t.fetch(1)[0])
	assert.Regexp(t, "^-ORIGINDOWN ", parked.Next().String())
	t.conn.Expect("[MISS nil nil]", "PEEK", t.key)
}

func hungOrigin(t *trial) {
	t.serve(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	assert.Regexp(t, "^error ", t.fetch(1)[0])
	assert.EqualValues(t, 1, t.loads.Load())
}

func hungHolder(t *trial) {
	t.serve(reply(200, "v"))
	t.conn.Do("GETORLOCK", t.key, "LOCK", "1h")
	t.timeout = time.Second
	began := time.Now()
	assert.Regexp(t, "^error .*(gave up|deadline)", t.fetch(1)[0])
	assert.GreaterOrEqual(t, time.Since(began), t.timeout)
	assert.Zero(t, t.loads.Load())
}

func racingDel(t *trial) {
	t.serve(func(w http.ResponseWriter, r *http.Request) {
		if t.loads.Load() > 1 {
			reply(200, "new")(w, r)
			return
		}
		_, err := t.node.Ask("DEL", t.key)
		assert.NoError(t, err)
		reply(200, "old")(w, r)
	})
	t.expect(1, value("old"))
	t.conn.Expect("nil", "GET", t.key)
	t.expect(1, value("new"))
}

func binaryValue(t *trial) {
	data := []byte("\n\r\n")
	for b := range 256 {
		data = append(data, byte(b))
	}
	roundTrip(t, string(data)+"\n\n")
}

func emptyValue(t *trial) { roundTrip(t, "") }

func roundTrip(t *trial, v string) {
	t.serve(reply(200, v))
	t.expect(1, value(v))
	assert.Equal(t, v, t.conn.Do("GET", t.key).Text)
	t.expect(1, value(v))
	assert.EqualValues(t, 1, t.loads.Load())
}

func (t *trial) setStale(v string) {
	t.conn.Expect("OK", "SETLOGICAL", t.key, v, "1h", "STALE", "1h")
	t.conn.Expect("1", "INVALIDATE", t.key)
}

func staleValue(t *trial) {
	t.serve(reply(200, "new"))
	t.setStale("old")
	token := t.conn.Do("GETORLOCK", t.key, "LOCK", "1h").Items[2].Text
	t.expect(1, value("old"))
	assert.Zero(t, t.loads.Load(), "STALE is no turn to load")

	t.conn.Expect("1", "UNLOCK", t.key, token)
	assert.Contains(t, []string{value("old"), value("new")}, t.fetch(1)[0], "REFRESH")
	t.await("new", "GET", t.key)
}

func failedRefresh(t *trial) {
	t.serve(reply(500, ""))
	t.setStale("old")
	t.expect(1, value("old"))
	t.conn.Expect("old", "GET", t.key)
}

func wrongType(t *trial) {
	t.serve(reply(200, "v"))
	t.conn.Do("BF.ADD", t.key, "item")
	assert.Regexp(t, "^error .*WRONGTYPE", t.fetch(1)[0])
}

// A fill that Corral refuses is no failure of the origin, and must not trip a breaker.
func fullMemory(t *trial) {
	t.node = harness.StartNode(t.T, harness.Options{Memory: true, Flags: []string{"--maxmemory", "16MiB", "--evict", "none"}})
	conn := t.node.Dial()
	t.serve(func(w http.ResponseWriter, r *http.Request) {
		for size := 16 << 20; size >= 8<<10; size /= 2 { // each is stored if it fits
			_, _ = t.node.Ask("SETRANGE", size, size, "x")
		}
		reply(200, strings.Repeat("v", 24<<10))(w, r)
	})
	t.fetch(1)
	conn.Expect("nil", "GET", t.key)
	assert.Zero(t, conn.Count("loads_failed"))
}
