package machine

import (
	"math/rand/v2"
	"runtime"
	"sync"
)

// lanes bound how many reads run at once, to one more than there are processors.
//
// Go gives every goroutine that can run 10 ms in its turn. Behind sixty slow reads
// on two processors, each step of a heartbeat would wait 300 ms, and the others
// would take the node for dead. A read that waits for a lane takes no turn.
//
// They are mutexes because a semaphore hands its place to a goroutine that is not
// yet running, so that quick reads, once they had queued, would go on queueing.
type lanes []lane

type lane struct {
	sync.Mutex
	_ [120]byte // keeps each on its own cache lines
}

func newLanes() lanes { return make(lanes, runtime.GOMAXPROCS(0)+1) }

// enter returns a locked lane. It takes any that is free before it waits for one.
func (l lanes) enter() *lane {
	first := rand.IntN(len(l))
	for i := range l {
		if lane := &l[(first+i)%len(l)]; lane.TryLock() {
			return lane
		}
	}
	l[first].Lock()
	return &l[first]
}

// Busy reports whether the machine is being written, or a write is waiting for
// reads to end. It never waits.
func (m *Machine) Busy() bool {
	if !m.mu.TryRLock() {
		return true
	}
	m.mu.RUnlock()
	return false
}
