package raftstore

import (
	"sync/atomic"
	"time"

	"github.com/corral-cache/corral/raftstore/replication"
)

const (
	// writersShare is how fast the log may grow, beside the rate at which a follower catches up.
	writersShare = 0.25
	// The leader pauses once it owes minPause, and never for more than maxPause after one round.
	minPause = time.Millisecond
	maxPause = 100 * time.Millisecond
)

// A throttle slows a leader's writers while a follower catches up, which it might otherwise
// never do. Light traffic stays under the rate, and does not notice.
type throttle struct {
	// diskRate is the weight a second that the disk has room for, while the log is kept
	// longer for a follower. It is 0 at other times.
	diskRate atomic.Int64
	owed     time.Duration
}

// pause returns how long the leader waits after a round of that size.
func (t *throttle) pause(stragglers replication.Stragglers, size int) (pause time.Duration) {
	rate := stragglers.Rate * writersShare
	if disk := float64(t.diskRate.Load()); stragglers.Any && disk > 0 && (rate == 0 || disk < rate) {
		rate = disk
	}
	if rate == 0 {
		return 0
	}
	t.owed += time.Duration(float64(size+replication.EntryWeight) / rate * float64(time.Second))
	if t.owed >= minPause {
		pause, t.owed = min(t.owed, maxPause), 0
	}
	return pause
}
