// Package clients runs a small real application on each of Corral's client packages, for the
// conformance suite and the benchmark. The applications are in apps, and all answer one
// [Request] over HTTP.
package clients

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/corral-cache/corral/tests/harness"
)

// An App is an application that has been built and installed.
type App struct {
	Name string
	// Args and Env start it. It listens on 127.0.0.1, at the port that is in $PORT and
	// that replaces {port} in Args.
	Args, Env []string
	// OneAtATime says that a process serves one request at a time, as PHP's do.
	OneAtATime bool
	Lacks      []Ability
}

// An Ability is something for which a framework's API may have no place.
type Ability string

// The abilities that an App may lack.
const (
	Stale      Ability = "a stale window"
	Background Ability = "a refresh that runs after the answer"
	Jitter     Ability = "jitter"
	Batch      Ability = "batches"
	Tags       Ability = "tags that are given with the call"
	LateTags   Ability = "tags that are added during the load"
	NestedTags Ability = "tags that pass from a part to its page"
	Extend     Ability = "a lock that is extended"
	Sentinel   Ability = "Sentinel"
	Native     Ability = "a Redis store of the framework's own"
	NativeTags Ability = "tags in the framework's own store"
	NativeLock Ability = "a lock of the framework's own"
)

// Has reports whether the application has all of the abilities.
func (a App) Has(abilities ...Ability) bool {
	return !slices.ContainsFunc(abilities, func(ability Ability) bool { return slices.Contains(a.Lacks, ability) })
}

// Processes is the number of processes of an App that serves many requests at once.
const Processes = 2

// A Run is the processes of one application. It is safe for concurrent use.
type Run struct {
	App
	t    harness.T
	temp string
	http *http.Client

	mu sync.Mutex
	// addrs are those of the processes that can take a request. With OneAtATime a
	// process is taken out while it serves one, and more are started as needed.
	addrs []string
}

// Start starts an application, which ends with the test.
func Start(t harness.T, app App) *Run {
	t.Helper()
	// Small servers close idle connections, and a POST on a closed one is not sent again.
	transport := &http.Transport{DisableKeepAlives: true}
	r := &Run{App: app, t: t, temp: t.TempDir(), http: &http.Client{Transport: transport, Timeout: harness.Patience}}
	addrs := make([]string, Processes)
	inParallel(Processes, func(i int) { addrs[i] = r.startProcess() })
	if slices.Contains(addrs, "") {
		t.FailNow()
	}
	r.addrs = addrs
	return r
}

func (r *Run) startProcess() string {
	server := r.newProcess()
	server.Start()
	return server.Addr
}

func (r *Run) newProcess() *harness.Server {
	r.mu.Lock() // not every harness.T is safe for concurrent use
	defer r.mu.Unlock()
	addr := harness.FreeAddr(r.t)
	process := harness.NewProcess(r.t)
	for _, arg := range r.Args {
		process.Args = append(process.Args, strings.ReplaceAll(arg, "{port}", harness.Port(addr)))
	}
	process.Env = append([]string{"PORT=" + harness.Port(addr), "TMPDIR=" + r.temp}, r.Env...)
	return &harness.Server{Process: process, Addr: addr}
}

// Do sends a request to the first process.
func (r *Run) Do(request Request) Answer { return r.DoOn(0, request) }

// DoOn sends a request to process number i, counted round. With OneAtATime any idle one takes it.
func (r *Run) DoOn(i int, request Request) Answer {
	addr := r.take(i)
	if addr == "" {
		addr = r.startProcess()
	}
	answer, err := r.post(addr, request)
	if err != nil {
		return Answer{Error: Error{Kind: "no answer", Text: err.Error()}}
	}
	r.giveBack(addr)
	return answer
}

// Herd sends n copies of a request at once, spread over the processes.
func (r *Run) Herd(n int, request Request) []Answer {
	answers := make([]Answer, n)
	inParallel(n, func(i int) { answers[i] = r.DoOn(i, request) })
	return answers
}

// take returns the address of a process, or "" if all are busy.
func (r *Run) take(i int) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.OneAtATime {
		return r.addrs[i%Processes]
	}
	if len(r.addrs) == 0 {
		return ""
	}
	last := len(r.addrs) - 1
	addr := r.addrs[last]
	r.addrs = r.addrs[:last]
	return addr
}

func (r *Run) giveBack(addr string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.OneAtATime {
		r.addrs = append(r.addrs, addr)
	}
}

func (r *Run) post(addr string, request Request) (answer Answer, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return answer, err
	}
	response, err := r.http.Post("http://"+addr+"/", "application/json", bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	if answer.Body, err = io.ReadAll(response.Body); err != nil {
		return answer, err
	}
	if err := json.Unmarshal(answer.Body, &answer); err != nil {
		return answer, fmt.Errorf("%w in %q", err, answer.Body)
	}
	return answer, nil
}

func inParallel(n int, f func(i int)) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { f(i) })
	}
	wg.Wait()
}
