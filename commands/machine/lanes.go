package machine

import (
	"runtime"

	"github.com/corral-cache/corral/commands/lanes"
)

// newLanes bounds how many reads run at once, to one more than there are processors.
//
// Go gives every goroutine that can run 10 ms in its turn. Behind sixty slow reads
// on two processors, each step of a heartbeat would wait 300 ms, and the others
// would take the node for dead. A read that waits for a lane takes no turn.
func newLanes() lanes.Lanes[struct{}] { return make(lanes.Lanes[struct{}], runtime.GOMAXPROCS(0)+1) }

// Busy reports whether the machine is being written, or a write is waiting for
// reads to end. It never waits.
func (m *Machine) Busy() bool {
	if !m.mu.TryRLock() {
		return true
	}
	m.mu.RUnlock()
	return false
}
