package fleet

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"net/http"
	"net/rpc"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/corral-cache/corral/client"
	"github.com/corral-cache/corral/tests/harness"
)

const workerVariable = "FLEET_WORKER"

// A Fetch reads through some library's cache.
type Fetch func(ctx context.Context, key string, load func(context.Context) (string, error)) (string, error)

// A Library connects a worker to the server at addr.
type Library func(addr string) (Fetch, error)

// Libraries are what a worker can be made of, by name.
type Libraries map[string]Library

// The names of Corral's client, without its local cache and with it.
const (
	Remote = "Fetch"
	Local  = "Fetch, local cache"
)

// Corral returns the libraries Remote and Local, on go-redis's default pool.
func Corral() Libraries {
	with := func(localBytes int64) Library {
		return func(addr string) (Fetch, error) {
			cache, err := client.New(redis.NewClient(&redis.Options{Addr: addr}),
				client.Options{LocalBytes: localBytes, LockTime: harness.Patience, ReplyTimeout: harness.Patience})
			return func(ctx context.Context, key string, load func(context.Context) (string, error)) (string, error) {
				return cache.Fetch(ctx, key, time.Hour, load)
			}, err
		}
	}
	return Libraries{Remote: with(0), Local: with(64 << 20)}
}

type config struct{ Library, Server, Origin, Listen string }

// ServeIfWorker never returns in a process that Start made. A program that uses
// Start calls it first of all.
func ServeIfWorker(libraries Libraries) {
	var c config
	if json.Unmarshal([]byte(os.Getenv(workerVariable)), &c) != nil {
		return
	}
	fetch, err := libraries[c.Library](c.Server)
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		log.Fatal(err)
	}
	server := rpc.NewServer()
	if err := server.RegisterName("Worker", &worker{library: fetch, origin: c.Origin}); err != nil {
		log.Fatal(err)
	}
	server.Accept(listener)
	os.Exit(1)
}

// A worker is an application process. Its methods are called through net/rpc.
type worker struct {
	library Fetch
	origin  string
	herd    sync.WaitGroup
	reads   []Read
	mallocs uint64
}

// A Read is one call's outcome. An error is its Value, so that it shows.
type Read struct {
	Value        string
	Began, Ended time.Time
}

func (w *worker) read(key string) Read {
	began := time.Now()
	value, err := w.library(context.Background(), key, func(context.Context) (string, error) {
		response, err := http.Get(w.origin + "/" + key)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return string(body), err
	})
	if err != nil {
		value = "error: " + err.Error()
	}
	return Read{value, began, time.Now()}
}

// An Order is the argument of every method.
type Order struct {
	Key, Value    string
	Callers, Keys int
	Duration      time.Duration
}

// Read fetches Key.
func (w *worker) Read(o Order, r *Read) error {
	*r = w.read(o.Key)
	return nil
}

// Outlast fetches Key until it is no longer Value, and returns that call.
func (w *worker) Outlast(o Order, r *Read) error {
	for *r = w.read(o.Key); r.Value == o.Value; *r = w.read(o.Key) {
		runtime.Gosched()
	}
	return nil
}

// Stampede sets Callers goroutines on Key, and returns once all have begun.
func (w *worker) Stampede(o Order, _ *bool) error {
	w.reads, w.mallocs = make([]Read, o.Callers), mallocs()
	var begun sync.WaitGroup
	begun.Add(o.Callers)
	for i := range w.reads {
		w.herd.Go(func() {
			begun.Done()
			w.reads[i] = w.read(o.Key)
		})
	}
	begun.Wait()
	return nil
}

// A Roundup is how a stampede ended.
type Roundup struct {
	Reads   []Read
	Mallocs int
}

// Gather waits for the end of the stampede.
func (w *worker) Gather(_ Order, r *Roundup) error {
	w.herd.Wait()
	*r = Roundup{w.reads, int(mallocs() - w.mallocs)}
	return nil
}

func mallocs() uint64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return stats.Mallocs
}

// Browse has Callers goroutines fetch the keys 0 to Keys-1 for Duration.
func (w *worker) Browse(o Order, total *int) error {
	var reads atomic.Int64
	var wg sync.WaitGroup
	end := time.Now().Add(o.Duration)
	for caller := range o.Callers {
		wg.Go(func() {
			for rng := rand.New(rand.NewPCG(1, uint64(caller))); time.Now().Before(end); {
				w.read(fmt.Sprint(rng.IntN(o.Keys)))
				if reads.Add(1)%32 == 0 { // local hits alone would leave no CPU for the updates
					time.Sleep(time.Millisecond)
				}
			}
		})
	}
	wg.Wait()
	*total = int(reads.Load())
	return nil
}
