//go:build external

package frameworks

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

const (
	herdSize = 36
	longTTL  = 3600
)

// An app is a framework's callers, divided into processes. The processes are spread
// over the servers, and the threads of each share a client.
type app struct {
	framework
	callers []caller
	threads int
	servers []*harness.Server
}

// order addresses an order to the server and the pool of caller i.
func (a app) order(i int, verb, key string, ttl int) order {
	process := i / a.threads
	addr := a.servers[process%len(a.servers)].Addr
	return order{verb: verb, addr: addr, pool: fmt.Sprint(a.threads, "-", process), key: a.key(key), ttl: ttl}
}

// key keeps apart the keys of apps that share servers.
func (a app) key(name string) string { return fmt.Sprint(name, "-", a.threads, "-threads") }

// alone has one caller carry out an order, for which the database answers "old".
func (a app) alone(t *testing.T, verb, key string, ttl int) {
	_, err := a.callers[0](a.order(0, verb, key, ttl), func() string { return "old" })
	require.NoError(t, err)
}

// waitGone waits until no server has the key, whatever the framework has made of its name.
func (a app) waitGone(t *testing.T, key string) {
	for _, server := range a.servers {
		harness.Eventually(t, key+" to be gone", func() error {
			keys, err := server.Ask("KEYS", "*"+a.key(key)+"*")
			if len(keys.Items) > 0 {
				return fmt.Errorf("there is %v", keys)
			}
			return err
		})
	}
}

// herd has all the callers fetch a key at once, and returns how many queries the
// database got. The database answers only when every caller is waiting, for it or for
// the cache. So the count does not depend on the machine's speed, and no caller is
// spared a query by coming late.
func (a app) herd(t *testing.T, key string) int {
	var queries, ended atomic.Int64
	start, answer := make(chan struct{}), make(chan struct{})
	release := sync.OnceFunc(func() { close(answer) })
	defer release()
	query := func() string {
		queries.Add(1)
		<-answer
		return "new"
	}

	results := make(chan error, herdSize)
	for i, call := range a.callers {
		go func() {
			<-start
			value, err := call(a.order(i, "fetch", key, longTTL), query)
			if err == nil && value != "new" {
				err = fmt.Errorf("caller %d got %q", i, value)
			}
			ended.Add(1)
			results <- err
		}()
	}
	close(start)
	harness.Eventually(t, "every caller to wait", func() error {
		asked := int(queries.Load())
		if asked == 0 && ended.Load() == 0 {
			return fmt.Errorf("no caller has asked the database for %s", key)
		}
		if n := a.waiting(asked) + int(ended.Load()); n < herdSize {
			return fmt.Errorf("%d of %d are waiting for %s, after %d queries", n, herdSize, a.key(key), asked)
		}
		return nil
	})
	release()
	for range a.callers {
		require.NoError(t, <-results)
	}
	return int(queries.Load())
}

// waiting returns how many callers are behind some queries and the reads that the servers hold.
func (a app) waiting(queries int) int {
	held := 0
	for _, server := range a.servers {
		held += int(server.Count("blocked_clients"))
	}
	if a.multiplexes {
		held *= a.threads
	}
	if a.coalesces {
		queries *= a.threads
	}
	return queries + held
}
