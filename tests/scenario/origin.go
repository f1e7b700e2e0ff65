// Package scenario plays incidents against running nodes, and requires that the
// origin is spared. The tests play each one small, and the benchmarks in full.
//
// A scenario asserts only what holds at any speed. What depends on speed it
// returns, for the benchmarks to judge.
package scenario

import (
	"errors"
	"slices"
	"sync"
	"time"
)

// errOrigin is how an Origin fails.
var errOrigin = errors.New("the database is down")

// An Origin stands in for the database, and records its calls.
type Origin struct {
	Delay time.Duration
	// Fails, if set, says whether a call fails.
	Fails func(key string) bool

	mu            sync.Mutex
	calls         []Call
	running, peak int
}

// A Call is one query that an Origin has answered.
type Call struct {
	Key        string
	Start, End time.Time
	Failed     bool
}

// Row returns what an Origin holds for a key.
func Row(key string) string { return "row of " + key }

// Load is one query.
func (o *Origin) Load(key string) (string, error) {
	call := Call{Key: key, Start: time.Now(), Failed: o.Fails != nil && o.Fails(key)}
	o.mu.Lock()
	o.running++
	o.peak = max(o.peak, o.running)
	o.mu.Unlock()

	time.Sleep(o.Delay)

	o.mu.Lock()
	defer o.mu.Unlock()
	o.running--
	call.End = time.Now()
	o.calls = append(o.calls, call)
	if call.Failed {
		return "", errOrigin
	}
	return Row(key), nil
}

// Calls returns the finished calls, in the order of their start.
func (o *Origin) Calls() []Call {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.SortedFunc(slices.Values(o.calls), func(a, b Call) int { return a.Start.Compare(b.Start) })
}

// Peak returns the most calls that have run at once.
func (o *Origin) Peak() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.peak
}
