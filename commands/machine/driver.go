package machine

import (
	"time"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/meter"
)

// This file is the contract between the Machine, the drivers that feed it
// (Raft, or a direct call) and the server that uses a driver.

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
	// OpensBatch marks the first of one node's writes in an entry. Each batch has its own
	// allowance of work, so that no node's clients can keep another's from writing.
	OpensBatch bool
	// Queued, if it is set, may be called by the driver as soon as no later write of this
	// node can overtake this one.
	Queued func()

	// requests belong at the end of Payload. Without a log they need never be copied there.
	requests []commands.Request
}

// A Result holds the replies to a Write.
type Result struct {
	Replies   []byte
	Outcomes  []Outcome // one for each command
	Token     uint64    // of a watch
	Count     int       // the keys of a purge's step that held a value
	Aborted   bool      // a transaction did not run, since a watched key had changed
	Postponed bool      // nothing has run, and the driver must log the Write again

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
	Incoming int             // the bytes of payload that are about to be logged
	Memory   commands.Memory // what every member has room for
}
