package commands

import (
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/object"
)

// Next says what must happen before a command that began as a read has its answer. The
// server does that, and then reads again.
type Next uint8

const (
	// Answered means that the reply is written.
	Answered Next = iota
	// NeedsLog means that the command has found something to change, and must be run
	// again inside a log entry.
	NeedsLog
	// NeedsClaim means that a plain read is the first to miss a key under AUTO. It must be
	// run again inside a log entry, so that the next is held. Its Wait names the key.
	NeedsClaim
	// NeedsTick means that a deadline has passed by this node's clock and not yet by the
	// log's. Were the reply sent, a node with a slower clock could bring the key back.
	NeedsTick
	// NeedsConfirm means that a READONLY read has come to a guard's decision, which
	// should not be taken from an old state if a current one can be had.
	NeedsConfirm
	// NeedsQuorum means that the node has no quorum, and the command cannot do without.
	NeedsQuorum
	// NeedsData means that the node has dropped its state, to load a later one.
	NeedsData
	// Waits means that the command would rather wait than give its reply.
	Waits
	// NeedsSteps means that the command is a purge, which the server reads and logs a step at a
	// time, and then answers.
	NeedsSteps
	// NeedsTurn means that a long read has done a part of its Listing. The session lets the
	// writer in, and runs it again.
	NeedsTurn
)

// errStopped only unwinds a handler. Its Call's Next says why, and counts only if the
// handler does return it.
const errStopped = Error("ERR the command cannot be answered yet")

// Stop returns the error with which a handler ends when it cannot answer yet.
func (c *Call) Stop(next Next) error {
	c.Next = next
	return errStopped
}

// NeedLog comes before a MayWrite command's first change.
func (c *Call) NeedLog() error {
	if !c.DB.Writable {
		return c.Stop(NeedsLog)
	}
	return nil
}

// A Listing is how far a long KEYS or SCAN has come.
type Listing struct {
	Cursor   uint64
	Searched int      // how many keys, or 0 before the first part
	Found    int      // how many of them are in the reply
	Parts    [][]byte // those, encoded
	Size     int      // the bytes of the parts
}

// A Wait is what a command would wait for. The server does the waiting.
type Wait struct {
	Keys    [][]byte
	Timeout time.Duration // 0 for no end
	// Kind is that of the value that a blocking pop waits for. When one arrives,
	// the command is run again. It is None in a wait for a load.
	Kind object.Kind
	// LockEnds is when the load's lock runs out, in Unix milliseconds.
	LockEnds int64
	// Reply is what the command answers if the wait comes to nothing.
	Reply string

	// These describe a wait for a load.
	KeyHash uint64 // by which the monitor knows the key
	Holder  uint64 // the token of the load
	Wants   Wants
	// Held is why AUTO holds a plain read back, until LockEnds. Other waits have no cause.
	Held cachestore.Cause
}

// Wants are the options of GETORLOCK that shape a waiter's answer.
type Wants struct {
	Fresh bool // a stale value is no answer
	Tags  bool
}

// Block makes a Blocks command wait until one of keys holds a value of this kind.
// The reply that it has written stands where nothing may wait.
func (c *Call) Block(keys [][]byte, kind object.Kind, timeout time.Duration) {
	if !c.Atomic {
		c.Next, c.Wait = Waits, Wait{Keys: keys, Kind: kind, Timeout: timeout}
	}
}
