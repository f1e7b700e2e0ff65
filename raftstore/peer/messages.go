package peer

import (
	"time"

	"github.com/corral-cache/corral/raftstore/checksum"
	"github.com/corral-cache/corral/raftstore/entry"
)

// A Forward carries a piece of a follower's batch of writes to the leader.
type Forward struct {
	From  string
	Batch uint64 // the same for all of its pieces
	Index int
	Last  bool
	Piece []byte
}

// A Check asks the leader how far a follower must be to be current.
type Check struct {
	From string
	// A few times a second, the follower also describes itself, and says what
	// was read from it.
	Member *entry.Member
	Reads  []byte
	// Sums come with Member, and are answered with every member's.
	Sums []checksum.Point
	// Routine means that no read depends on the answer, so it needs no lease.
	Routine bool
	// Working means that the follower is applying entries.
	Working bool
	// Behind comes with Member. It means that the follower cannot serve until it has caught up.
	Behind bool
}

// A Checked answers a Check.
type Checked struct {
	Index     uint64
	Followers []Standing
	LogTime   int64 // by the leader's clock, in microseconds
	Sums      checksum.Reports
	// Working means that the leader, or a follower that it may be waiting for, is
	// applying entries. Applied is the last entry that the leader is done with.
	Working bool
	Applied uint64
	// Preferred means that the leader is one that the operator wants.
	Preferred bool
}

// A Standing is what the leader knows of a follower.
type Standing struct {
	ID      string
	Match   uint64
	Silence time.Duration
	Behind  bool // as it has last said itself
}

// An Operation is a change of membership or leader, for the leader to make.
type Operation struct {
	Verb    Verb
	Subject string // the peer address to add, or a member's id
	Within  time.Duration
}

// A Verb says which change an Operation is.
type Verb string

// The verbs.
const (
	Add      Verb = "add"
	Remove   Verb = "remove"
	Transfer Verb = "transfer"
)
