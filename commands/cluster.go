package commands

import (
	"errors"
	"time"
)

// A driver's errors say whether a write may have happened.
var (
	// ErrClusterDown means that nothing was applied, and nothing will be.
	ErrClusterDown = errors.New("CLUSTERDOWN no leader could be reached, and the command was not applied")
	// ErrUncertain means that the write may have been applied, or may be yet.
	ErrUncertain = errors.New("UNCERTAIN the leader was lost, and the command may or may not have been applied")
)

// HoldTime is how long a command is held, from its arrival, for a leader.
const HoldTime = 2 * time.Second

// A Phase says whether a node has recovered its data since it started.
type Phase uint8

const (
	// Serving is a node that has recovered, or that has no quorum to recover from.
	Serving Phase = iota
	// Starting is a node that may be a moment from serving, so commands are held.
	Starting
	// Loading is a node that has spent HoldTime on its snapshot and the log, and is not done.
	Loading
)

// Status is a node's view of its cluster.
type Status struct {
	Phase   Phase
	Members []Member
	Term    uint64
	// Quorum is false once the node has run for HoldTime with no confirmed
	// leader, and until it first has one.
	Quorum bool
	// Withheld, if not nil, says why the node serves nothing although it could
	// lead, and what to do about it. It has no Quorum then.
	Withheld error
	// Confirmed is when the node last knew itself to be current.
	Confirmed time.Time
	// Ready means that the node has quorum and has caught up.
	Ready     bool
	Committed uint64 // the last log index known to be committed
	Applied   uint64 // the last log index applied here
	Elections uint64 // leader changes seen since the start
	Snapshots uint64 // taken here since the start
	// Differences counts the times that another member's checksum was not this node's.
	Differences uint64
	// Syncs and SyncTime count the log's syncs, and the time spent in them.
	Syncs    uint64
	SyncTime time.Duration
	// ClockSkew is how far this node's clock is ahead of the cluster's time of day.
	ClockSkew time.Duration
}

// A Member is one node of the cluster.
type Member struct {
	ID string
	// The advertised addresses; empty where the port is off or not yet known.
	Addr, PeerAddr, SentinelAddr string
	// Version is the release that the member runs; empty until this node has met it.
	Version string

	Self, Leader, Voter bool
	// DownFor is how long the member has been out of reach; 0 while it is up.
	DownFor time.Duration
	// Behind says that another member is in reach, but cannot serve until it has caught up.
	Behind bool
	// Match is the last log index that the member is known to hold.
	Match uint64
	// Memory is zero until the member has checked it against the data.
	Memory Memory
}

// Self returns the member that took this view.
func (s Status) Self() Member {
	self, _ := s.find(func(m Member) bool { return m.Self })
	return self
}

// Leader returns the leader, if one is known.
func (s Status) Leader() (Member, bool) { return s.find(func(m Member) bool { return m.Leader }) }

func (s Status) find(is func(Member) bool) (Member, bool) {
	for _, m := range s.Members {
		if is(m) {
			return m, true
		}
	}
	return Member{}, false
}

// Lag counts the committed entries that a member is not known to hold.
func (s Status) Lag(m Member) uint64 { return s.Committed - min(m.Match, s.Committed) }
