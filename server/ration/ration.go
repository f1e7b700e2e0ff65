// Package ration keeps what clients do from flooding the log.
package ration

import (
	"sync"
	"time"
)

const (
	lines  = 10
	period = 10 * time.Second
)

// A Ration allows a few lines of one kind in each period. Its zero value is ready to use.
type Ration struct {
	mu               sync.Mutex
	began            time.Time
	logged, unlogged int
}

// Take reports whether a line may be logged now, and how many were not since the last one.
func (r *Ration) Take(now time.Time) (unlogged int, due bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now.Sub(r.began) >= period {
		r.began, r.logged = now, 0
	}
	if r.logged == lines {
		r.unlogged++
		return 0, false
	}
	r.logged++
	unlogged, r.unlogged = r.unlogged, 0
	return unlogged, true
}
