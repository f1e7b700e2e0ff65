package peer

import (
	"sync/atomic"
	"time"
)

// missedCallLife is how long a missed call counts. A cluster calls each of its members
// several times a second, so it goes on calling for as long as it runs.
const missedCallLife = 3 * time.Second

// A MissedCall is a cluster's attempt to reach a member at the address of a node that
// is not of that cluster. It shows that the node runs where a disk was lost.
type MissedCall struct {
	From string // the caller's address
	At   string // the address that it dialled
	when time.Time
}

// MissedCalls holds the latest missed calls.
type MissedCalls struct{ any, leader atomic.Pointer[MissedCall] }

// hear notes a caller's greeting, if it is a missed call.
func (m *MissedCalls) hear(caller, ours Greeting) {
	if caller.Wants.ID == "" || caller.Wants.ID == ours.ID || caller.Cluster == "" || caller.Cluster == ours.Cluster {
		return
	}
	call := &MissedCall{From: caller.Addr, At: caller.Wants.Addr, when: time.Now()}
	m.any.Store(call)
	if caller.Leads {
		m.leader.Store(call)
	}
}

// Latest returns a recent missed call, or nil.
func (m *MissedCalls) Latest() *MissedCall { return recent(m.any.Load()) }

// Ever reports whether there has been one. A survivor stops calling a member that it is removing.
func (m *MissedCalls) Ever() bool { return m.any.Load() != nil }

// ByLeader returns a recent missed call by a cluster that has a leader, or nil.
func (m *MissedCalls) ByLeader() *MissedCall { return recent(m.leader.Load()) }

func recent(call *MissedCall) *MissedCall {
	if call == nil || time.Since(call.when) > missedCallLife {
		return nil
	}
	return call
}
