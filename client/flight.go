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
// those who were aboard before it was asked for. A caller who arrives later may
// have just changed the row and deleted the key, so that an answer already on
// its way is too old for it. Such callers gather, and board for the next step.
type flight struct {
	route
	gathering *party   // guarded by flights.mu
	aboard    []*party // oldest first; only the flight's goroutine touches it
}

// A route names the callers who can share an answer.
type route struct {
	key   string
	fresh bool
}

// A party is the callers who arrived between two steps of a flight.
type party struct {
	request // of the first of them
	callers atomic.Int64

	done  chan struct{}
	value string
	err   error
}

type flights struct {
	mu      sync.Mutex
	byRoute map[route]*flight
}

// join adds a caller. If that makes a new flight, the caller must start it.
func (fs *flights) join(key string, req request) (p *party, started *flight) {
	r := route{key, req.fresh}
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f := fs.byRoute[r]
	if f == nil {
		f = &flight{route: r}
		fs.byRoute[r], started = f, f
	}
	if f.gathering == nil {
		f.gathering = &party{request: req, done: make(chan struct{})}
	}
	f.gathering.callers.Add(1)
	return f.gathering, started
}

// board takes on the callers who have gathered.
func (fs *flights) board(f *flight) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f.board()
}

// boardOrEnd is board, but ends the flight and returns false if nobody is left.
func (fs *flights) boardOrEnd(f *flight) bool {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f.board()
	f.aboard = slices.DeleteFunc(f.aboard, func(p *party) bool { return p.callers.Load() == 0 })
	if len(f.aboard) == 0 {
		delete(fs.byRoute, f.route)
	}
	return len(f.aboard) > 0
}

func (f *flight) board() {
	if f.gathering != nil {
		f.aboard, f.gathering = append(f.aboard, f.gathering), nil
	}
}

// deliver answers everyone aboard.
func (f *flight) deliver(value string, err error) { f.deliverFirst(len(f.aboard), value, err) }

// deliverFirst answers the n parties that boarded first.
func (f *flight) deliverFirst(n int, value string, err error) {
	for _, p := range f.aboard[:n] {
		p.value, p.err = value, err
		close(p.done)
	}
	f.aboard = slices.Delete(f.aboard, 0, n)
}

// wait returns the party's answer. A caller who gives up leaves alone.
func (p *party) wait(ctx context.Context) (string, error) {
	select {
	case <-p.done:
		return p.value, p.err
	case <-ctx.Done():
		p.callers.Add(-1)
		return "", ctx.Err()
	}
}
