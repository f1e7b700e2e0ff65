package commands

import (
	"github.com/corral-cache/corral/commands/resp"
	"github.com/corral-cache/corral/commands/script/lua"
)

// A run of commands holds the machine for one turn, and its replies in memory. A
// pipeline that has had its turn stops, and the server sends the rest again. Every
// node must stop at the same command, so only what is the same everywhere counts.
const (
	turnReplies = 8 << 20
	// Shorter replies are not counted, since a few of them differ between nodes.
	countedReply = 1 << 10

	turnSteps = lua.MaxSteps / 2
	// maxTransactionSteps is about a second.
	maxTransactionSteps = 20 * lua.MaxSteps

	errOverworked = Error("ERR the work of this transaction or command is over the limit of 240000000 steps; send less at once")
)

func (c *Call) beginTurn() {
	c.db.Steps, c.replied = 0, 0
	if len(c.scripting.compiled) > 0 {
		c.scripting.forgetCompiled()
	}
}

func (c *Call) turnIsOver() bool {
	return !c.atomic && (c.db.Steps > turnSteps || c.replied > turnReplies)
}

// repliesFull is for a transaction, which cannot stop. Its later commands fail
// before they run, so that none takes a value out which it could not deliver.
func (c *Call) repliesFull() bool { return c.replied > resp.MaxReply }

// overworked is like repliesFull, for time. What has run is the transaction's start.
func (c *Call) overworked() bool { return c.db.Steps > maxTransactionSteps }

func (c *Call) countReply() {
	if size := len(c.Buf) - c.Start; size >= countedReply {
		c.replied += size
	}
}
