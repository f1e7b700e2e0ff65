package commands

import (
	"errors"
	"time"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands/meter"
)

// This file is the contract between the Machine, the drivers that feed it
// (Raft, or a direct call) and the server that uses a driver.

// A driver's errors say whether a write may have happened.
var (
	// ErrClusterDown means that nothing was applied, and nothing will be.
	ErrClusterDown = errors.New("CLUSTERDOWN no leader could be reached, and the command was not applied")
	// ErrUncertain means that the write may have been applied, or may be yet.
	ErrUncertain = errors.New("UNCERTAIN the leader was lost, and the command may or may not have been applied")
)

// HoldTime is how long a command is held, from its arrival, for a leader.
const HoldTime = 2 * time.Second

// A Stamp is all that a log entry knows of the world. The leader chooses it.
type Stamp struct {
	Micros int64  // the log's time; the machine ignores a step back
	Offset int64  // how many milliseconds that is ahead of the time of day; 0 under rules 1
	Seed   uint64 // the source of every random choice
	// Rules are those by which the entry is applied. The first entry that names higher
	// ones raises the cluster's.
	Rules rules.Version
}

// A Write is one connection's run of commands, or a decision of the leader.
// Readers see all of it or none of it.
type Write struct {
	// Payload is what the log holds, once the Write is Encoded. Apply keeps no
	// reference to it.
	Payload []byte
	// Result takes the replies. It is nil wherever nobody waits for them: on
	// other nodes, and in a replay.
	Result *Result

	// requests belong at the end of Payload. Without a log they need never be copied there.
	requests []Request
}

// A Result holds the replies to a Write.
type Result struct {
	Replies  []byte
	Outcomes []Outcome // one for each command
	Token    uint64    // of a watch
	Aborted  bool      // a transaction did not run, since a watched key had changed

	session *Session
	db      int
}

// An Outcome is what the server must know of a command besides its reply.
type Outcome struct {
	End   int  // where its reply ends in Replies
	Waits bool // it would have waited, had it not been in the log
	// Began is the session's meter as the command found it.
	Began meter.Mark
}

// Facts are what the leader bases its upkeep on.
type Facts struct {
	Now      time.Time
	Incoming int    // the bytes of payload that are about to be logged
	Memory   Memory // what every member has room for
}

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
