// Package lanes bounds how many goroutines do something at once, without one lock or
// channel that they would all have to pass.
//
// Lanes are mutexes because a semaphore hands its place to a goroutine that is not yet
// running, so that quick callers, once they had queued, would go on queueing.
package lanes

import (
	"math/rand/v2"
	"sync"
)

// Lanes are taken by one goroutine each.
type Lanes[T any] []Lane[T]

// A Lane has a value for whoever holds it.
type Lane[T any] struct {
	sync.Mutex
	Value T
	_     [120]byte // keeps each on its own cache lines
}

// Enter returns a locked lane. It takes any that is free before it waits for one.
func (l Lanes[T]) Enter() *Lane[T] {
	first := rand.IntN(len(l))
	for i := range l {
		if lane := &l[(first+i)%len(l)]; lane.TryLock() {
			return lane
		}
	}
	l[first].Lock()
	return &l[first]
}
