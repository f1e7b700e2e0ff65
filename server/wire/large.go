package wire

import (
	"cmp"
	"runtime"
	"syscall"

	"github.com/corral-cache/corral/commands/lanes"
)

// largeSends keeps the copying of large replies to half of the processors.
//
// Thousands of clients can be due the same large value at once. If all their goroutines
// could run, a heartbeat would queue behind seconds of copying, and the node would lose
// its quorum. One that waits for a lane takes no turn.
var largeSends = make(lanes.Lanes[struct{}], max(runtime.GOMAXPROCS(0)/2, 1))

// writeChunk sends a part of the backlog. It holds no lane while it waits for the client.
func (s *socket) writeChunk(chunk []byte) error {
	var failure error
	err := s.raw.Write(func(fd uintptr) (done bool) {
		defer largeSends.Enter().Unlock()
		for len(chunk) > 0 && failure == nil {
			n, errno := rawWrite(fd, chunk)
			chunk = chunk[n:]
			switch errno {
			case 0, syscall.EINTR:
			case syscall.EAGAIN:
				return false
			default:
				failure = errno
			}
		}
		return true
	})
	return cmp.Or(err, failure)
}
