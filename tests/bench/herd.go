package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidisaside"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

// pollInterval is how often a peer's waiters ask again.
const pollInterval = 50 * time.Millisecond

// mostAsideClients is how many clients of rueidisaside one process can fairly hold.
const mostAsideClients = 1000

// A herder is a server with a way to keep a herd from the origin.
type herder struct {
	name   string
	server *harness.Server
	// equip readies each caller, and returns what they all do.
	equip func(b *bench, callers []*harness.Conn) scenario.Fetch
}

// bare equips callers that need only their connection.
func bare(fetch scenario.Fetch) func(*bench, []*harness.Conn) scenario.Fetch {
	return func(*bench, []*harness.Conn) scenario.Fetch { return fetch }
}

// The delays run from the origin's answer to a caller's.
func benchHerd(b *bench) {
	b.pin()
	corral, memcached := b.corral(harness.Options{Memory: true}), harness.StartMemcached(b, "-c", "11000", "-t", "1")
	b.moveTo(serverCore, memcached.PID())
	herders := []herder{
		{"Corral, WAIT", corral.Server, bare(scenario.Caller{Wait: true}.Fetch)},
		{"Corral, WAIT, durable", b.corral(harness.Options{}).Server, bare(scenario.Caller{Wait: true}.Fetch)},
		{"Corral, polled", corral.Server, bare(scenario.Caller{}.Fetch)},
		{"memcached, leases", memcached, bare(polled(tryLease))},
	}
	for _, t := range b.peers() {
		herders = append(herders, herder{t.name + ", SETNX", t.Server, bare(polled(tryMutex))}, herder{t.name + ", " + aside, t.Server, withAside})
	}

	t := b.table("Callers", "Server", "Most loads", "Requests", "Median delay", "p99 delay", "Last caller", "Last caller, worst herd")
	for _, callers := range []int{1000, 10_000} {
		if !b.wants(fmt.Sprint(callers)) {
			continue
		}
		if callers > mostAsideClients {
			herders = slices.DeleteFunc(herders, func(h herder) bool { return strings.HasSuffix(h.name, aside) })
		}
		results := make([][]scenario.HerdResult, len(herders))
		for run := range b.runs {
			for i, h := range herders {
				b.scope(func(b *bench) {
					results[i] = append(results[i], b.herds(h, callers, fmt.Sprint("herd:", callers, ":", run, ":", i))...)
				})
			}
		}
		for i, h := range herders {
			t.row(append([]any{callers, h.name}, summarizeHerds(results[i])...)...)
		}
	}
}

// herds sends several herds over one set of connections.
func (b *bench) herds(h herder, callers int, prefix string) (results []scenario.HerdResult) {
	conns := harness.DialMany(b, callers, h.server.Addr)
	fetch := h.equip(b, conns)
	for round := range 3 {
		results = append(results, scenario.Herd(b, conns, fmt.Sprint(prefix, ":", round), fetch))
	}
	return results[1:] // the first found some connections not yet accepted
}

func summarizeHerds(results []scenario.HerdResult) []any {
	var loads int
	var all, last []time.Duration
	for _, r := range results {
		loads, all, last = max(loads, r.Loads), append(all, r.Delays...), append(last, slices.Max(r.Delays))
	}
	requests := medianOf(results, func(r scenario.HerdResult) int { return r.Requests })
	return []any{loads, pick[any](requests > 0, requests, "not counted"), quantile(all, 0.5), quantile(all, 0.99), quantile(last, 0.5), slices.Max(last)}
}

// withAside gives each caller a client of rueidisaside, whose one connection
// stands in for the caller's own. Its buffers are cut to what one caller needs.
func withAside(b *bench, callers []*harness.Conn) scenario.Fetch {
	caches := map[*harness.Conn]rueidisaside.CacheAsideClient{}
	for _, conn := range callers {
		cache, err := rueidisaside.NewClient(rueidisaside.ClientOption{ClientOption: rueidis.ClientOption{
			InitAddress: []string{conn.RemoteAddr().String()}, ForceSingleClient: true, PipelineMultiplex: -1,
			RingScaleEachConn: 4, ReadBufferEachConn: 4096, WriteBufferEachConn: 4096,
		}})
		require.NoError(b, err)
		b.Cleanup(cache.Close)
		caches[conn] = cache
	}
	return func(conn *harness.Conn, key string, origin *scenario.Origin) (scenario.Outcome, error) {
		value, err := caches[conn].Get(context.Background(), time.Hour, key,
			func(context.Context, string) (string, error) { return origin.Load(key) })
		return scenario.Outcome{Value: value}, err
	}
}

// polled repeats a try until it brings a value. The first pause is random, since
// real callers do not arrive in step with the origin.
func polled(try scenario.Fetch) scenario.Fetch {
	return func(conn *harness.Conn, key string, origin *scenario.Origin) (scenario.Outcome, error) {
		requests := 0
		for pause := rand.N(pollInterval); ; pause = pollInterval {
			outcome, err := try(conn, key, origin)
			requests += outcome.Requests
			if err != nil || outcome.Value != "" {
				outcome.Requests = requests
				return outcome, err
			}
			time.Sleep(pause)
		}
	}
}

// tryMutex is the usual recipe, with a second look once the mutex is held.
func tryMutex(conn *harness.Conn, key string, origin *scenario.Origin) (scenario.Outcome, error) {
	held, err := conn.Call("GET", key)
	if err != nil || !held.Null {
		return scenario.Outcome{Value: held.Text, Requests: 1}, err
	}
	if won, err := conn.Call("SET", key+":mutex", "1", "NX", "EX", "10"); err != nil || won.Null {
		return scenario.Outcome{Requests: 2}, err
	}
	held, err = conn.Call("GET", key)
	if err == nil && held.Null {
		held.Text, _ = origin.Load(key)
		_, err = conn.Call("SET", key, held.Text, "EX", ttl)
	}
	_, unlockErr := conn.Call("DEL", key+":mutex")
	return scenario.Outcome{Value: held.Text, Requests: 3}, cmp.Or(err, unlockErr)
}

// tryLease uses memcached's meta commands: a miss with N leaves an empty item,
// and its first reader gets the flag W.
func tryLease(conn *harness.Conn, key string, origin *scenario.Origin) (scenario.Outcome, error) {
	_, sendErr := fmt.Fprintf(conn, "mg %s v N10\r\n", key)
	header, headerErr := conn.Line()
	value, err := conn.Line()
	if err = cmp.Or(sendErr, headerErr, err); err == nil && strings.HasSuffix(header, " W") {
		value, _ = origin.Load(key)
		_, sendErr = fmt.Fprintf(conn, "ms %s %d T%s\r\n%s\r\n", key, len(value), ttl, value)
		_, err = conn.Line()
	}
	return scenario.Outcome{Value: value, Requests: 1}, cmp.Or(sendErr, err)
}
