package client

import (
	"fmt"
	"slices"
	"sync"
)

// A waitGraph knows which loads are running in this Client, and which keys each
// of them is fetching. It refuses a fetch that would wait for its own loader.
//
// Following a fetch's outer loads would not be enough. If a's loader fetches b and
// b's fetches a, two callers can start one each, and neither is inside the other.
type waitGraph struct {
	mu       sync.Mutex
	loads    map[string][]*loading       // by each of their keys
	fetching map[*loading]map[string]int // how many of a load's fetches want a key
}

func newWaitGraph() *waitGraph {
	return &waitGraph{loads: make(map[string][]*loading), fetching: make(map[*loading]map[string]int)}
}

// start records that l is running, until stop.
func (w *waitGraph) start(l *loading) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for key := range l.own {
		w.loads[key] = append(w.loads[key], l)
	}
}

func (w *waitGraph) stop(l *loading) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for key := range l.own {
		w.loads[key] = slices.DeleteFunc(w.loads[key], func(other *loading) bool { return other == l })
		if len(w.loads[key]) == 0 {
			delete(w.loads, key)
		}
	}
}

// enter records that l is fetching keys, until leave, unless that closes a cycle.
// Both do nothing for a fetch outside any load, whose l is nil.
func (w *waitGraph) enter(l *loading, keys ...string) error {
	if l == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	seen := make(map[*loading]bool)
	for _, key := range keys {
		if w.waitsFor(key, l, seen) {
			return fmt.Errorf("%w: %q is being loaded, and waits for the loader that fetches it", ErrCycle, key)
		}
	}
	if w.fetching[l] == nil {
		w.fetching[l] = make(map[string]int)
	}
	for _, key := range keys {
		w.fetching[l][key]++
	}
	return nil
}

func (w *waitGraph) leave(l *loading, keys ...string) {
	if l == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	wanted := w.fetching[l]
	for _, key := range keys {
		wanted[key]--
		if wanted[key] == 0 {
			delete(wanted, key)
		}
	}
	if len(wanted) == 0 {
		delete(w.fetching, l)
	}
}

// waitsFor reports whether a load of key is l, or cannot end before l does.
func (w *waitGraph) waitsFor(key string, l *loading, seen map[*loading]bool) bool {
	for _, other := range w.loads[key] {
		if other == l {
			return true
		}
		if seen[other] {
			continue
		}
		seen[other] = true
		for next := range w.fetching[other] {
			if w.waitsFor(next, l, seen) {
				return true
			}
		}
	}
	return false
}
