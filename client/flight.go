package client

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// A flight serves all the callers of one key in this process, with one
// goroutine and one command at a time.
//
// It differs from a plain singleflight in one rule: an answer goes only to
// those who were included before it was asked for. A caller who arrives later
// may have just changed the row and deleted the key, so that an answer already
// on its way is too old for it. Such callers are included in the next step.
type flight struct {
	flightKey
	newcomers *group   // guarded by flights.mu
	included  []*group // oldest first; only the flight's goroutine touches it
}

// A flightKey names the callers who can share an answer. Fetches inside different
// loads cannot: each must ask in its own load's name, to borrow that load's place
// when the budget is spent. The server still lets only one of them load.
type flightKey struct {
	key             string
	fresh, uncached bool
	outer           *loading
}

// A group is the callers who arrived between two steps of a flight.
type group struct {
	request // of the first of them
	callers atomic.Int64

	done   chan struct{}
	result result
}

type flights struct {
	mu    sync.Mutex
	byKey map[flightKey]*flight
}

// join adds a caller. If that makes a new flight, the caller must start it.
func (fs *flights) join(key string, req request) (g *group, started *flight) {
	name := flightKey{key, req.fresh, req.uncached, req.outer.load}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f := fs.byKey[name]
	if f == nil {
		f = &flight{flightKey: name}
		fs.byKey[name], started = f, f
	}
	if f.newcomers == nil {
		f.newcomers = &group{request: req, done: make(chan struct{})}
	}
	f.newcomers.callers.Add(1)
	return f.newcomers, started
}

// include adds the callers who have come since it was last called.
func (fs *flights) include(f *flight) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f.include()
}

// includeOrEnd is include, but ends the flight and returns false if nobody is left.
func (fs *flights) includeOrEnd(f *flight) bool {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f.include()
	f.included = slices.DeleteFunc(f.included, func(g *group) bool { return g.callers.Load() == 0 })
	if len(f.included) == 0 {
		delete(fs.byKey, f.flightKey)
	}
	return len(f.included) > 0
}

func (f *flight) include() {
	if f.newcomers != nil {
		f.included, f.newcomers = append(f.included, f.newcomers), nil
	}
}

// deliver answers all who are included.
func (f *flight) deliver(r result) { f.deliverFirst(len(f.included), r) }

// deliverFirst answers the n groups that were included first.
func (f *flight) deliverFirst(n int, r result) {
	for _, g := range f.included[:n] {
		g.result = r
		close(g.done)
	}
	f.included = slices.Delete(f.included, 0, n)
}

// wait returns the group's answer. A caller who gives up leaves alone.
func (g *group) wait(ctx context.Context) result {
	select {
	case <-g.done:
		return g.result
	case <-ctx.Done():
		g.callers.Add(-1)
		return result{err: ctx.Err()}
	}
}
