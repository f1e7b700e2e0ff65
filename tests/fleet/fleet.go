// Package fleet runs the Go client in several processes at once, as an
// application would, for the tests and the benchmarks. Each process is a copy
// of the running program.
package fleet

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/rpc"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// A Fleet is some worker processes, and the origin from which they load.
type Fleet struct {
	t       harness.T
	workers []*rpc.Client
	origin  atomic.Pointer[func(key string) string]
}

// Start starts n workers, spread over the servers at addrs.
func Start(t harness.T, library string, n int, addrs ...string) *Fleet {
	f := &Fleet{t: t}
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, (*f.origin.Load())(r.URL.Path[1:]))
	}))
	t.Cleanup(origin.Close)
	self, err := os.Executable()
	require.NoError(t, err)
	for i := range n {
		c := config{library, addrs[i%len(addrs)], origin.URL, harness.FreeAddr(t)}
		encoded, err := json.Marshal(c)
		require.NoError(t, err)
		process := harness.NewProcess(t, self)
		process.Env = []string{workerVariable + "=" + string(encoded)}
		process.Launch()
		var worker *rpc.Client
		process.Await("a worker", func() (err error) {
			worker, err = rpc.Dial("tcp", c.Listen)
			return err
		})
		t.Cleanup(func() { worker.Close() })
		f.workers = append(f.workers, worker)
	}
	return f
}

func (f *Fleet) serve(origin func(key string) string) { f.origin.Store(&origin) }

// all gives every worker the same order at once, and returns their replies.
func all[R any](f *Fleet, method string, order Order) []R {
	replies := make([]R, len(f.workers))
	var wg sync.WaitGroup
	for i, worker := range f.workers {
		wg.Go(func() { assert.NoError(f.t, worker.Call("Worker."+method, order, &replies[i])) })
	}
	wg.Wait()
	return replies
}

// A HerdResult is how a herd fared.
type HerdResult struct {
	Loads   int
	Delays  []time.Duration // from the origin's answer to each caller's
	Others  []time.Duration // what loading another key took meanwhile
	Mallocs int             // in all workers
}

// Herd sets callers goroutines in every worker on one cold key. The origin
// answers after 200 ms, but not before each worker has loaded other keys.
func (f *Fleet) Herd(key string, callers int) (r HerdResult) {
	var loads atomic.Int64
	release := make(chan struct{})
	f.serve(func(asked string) string {
		if asked == key {
			loads.Add(1)
			<-release
		}
		return "row of " + asked
	})
	all[bool](f, "Stampede", Order{Key: key, Callers: callers})
	for i, began := 0, time.Now(); i < 5 || time.Since(began) < 200*time.Millisecond; i++ {
		time.Sleep(20 * time.Millisecond)
		other := fmt.Sprint(key, ":other:", i)
		for _, read := range all[Read](f, "Read", Order{Key: other}) {
			assert.Equal(f.t, "row of "+other, read.Value)
			r.Others = append(r.Others, read.Ended.Sub(read.Began))
		}
	}
	answered := time.Now()
	close(release)
	// Sending the first worker's results would slow the callers of the others.
	time.Sleep(500 * time.Millisecond)
	for _, roundup := range all[Roundup](f, "Gather", Order{}) {
		r.Mallocs += roundup.Mallocs
		for _, read := range roundup.Reads {
			require.Equal(f.t, "row of "+key, read.Value)
			r.Delays = append(r.Delays, read.Ended.Sub(answered))
		}
	}
	r.Loads = int(loads.Load())
	return r
}

// A RaceResult counts what happened in a race.
type RaceResult struct{ Reads, Updates, Loads int }

// Race changes prices while every worker reads them, and then requires that
// every worker comes to each last price, well before a local entry could end
// by itself.
func (f *Fleet) Race(conn *harness.Conn, duration time.Duration) (r RaceResult) {
	var prices [50]atomic.Int64
	var loads atomic.Int64
	f.serve(func(key string) string {
		i, _ := strconv.Atoi(key)
		defer time.Sleep(time.Duration(loads.Add(1)%4) * time.Millisecond) // time for the price to change
		return fmt.Sprint(prices[i].Load())
	})
	browsed := make(chan []int, 1)
	go func() { browsed <- all[int](f, "Browse", Order{Callers: 4, Keys: len(prices), Duration: duration}) }()
	// The readers go on a little longer, so that the last races leave their mark.
	rng := rand.New(rand.NewPCG(1, 2))
	for end := time.Now().Add(duration - 200*time.Millisecond); time.Now().Before(end); r.Updates++ {
		key := rng.IntN(len(prices))
		prices[key].Add(1)
		require.NoError(f.t, conn.Do([]string{"DEL", "INVALIDATE"}[rng.IntN(2)], key).Err())
		time.Sleep(time.Duration(rng.IntN(1000)) * time.Microsecond)
	}
	for _, reads := range <-browsed {
		r.Reads += reads
	}
	r.Loads = int(loads.Load())

	stopped := time.Now()
	harness.Eventually(f.t, "the last prices", func() error {
		require.Less(f.t, time.Since(stopped), 30*time.Second, "a worker holds on to an old price")
		for key := range prices {
			for worker, read := range all[Read](f, "Read", Order{Key: fmt.Sprint(key)}) {
				if want := fmt.Sprint(prices[key].Load()); read.Value != want {
					return fmt.Errorf("worker %d has %s for key %d, not %s", worker, read.Value, key, want)
				}
			}
		}
		return nil
	})
	return r
}

// Delays measures n times how long after a DEL was sent the workers, who read
// without pause, stop being given the old value.
func (f *Fleet) Delays(conn *harness.Conn, n int) (delays []time.Duration) {
	var version atomic.Int64
	f.serve(func(string) string { return fmt.Sprint(version.Load()) })
	for range n {
		outlasted := make(chan []Read, 1)
		go func() { outlasted <- all[Read](f, "Outlast", Order{Key: "watched", Value: fmt.Sprint(version.Load())}) }()
		time.Sleep(10 * time.Millisecond) // for the value to reach the local caches
		version.Add(1)
		sent := time.Now()
		conn.Do("DEL", "watched")
		for _, read := range <-outlasted {
			delays = append(delays, read.Began.Sub(sent))
		}
	}
	return delays
}
