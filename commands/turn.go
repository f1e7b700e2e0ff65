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
)

func (c *Call) beginTurn() { c.scripting.spent, c.replied = 0, 0 }

func (c *Call) turnIsOver() bool {
	return !c.atomic && (c.scripting.spent > lua.MaxSteps/2 || c.replied > turnReplies)
}

// repliesFull is for a transaction, which cannot stop. Its later commands fail
// before they run, so that none takes a value out which it could not deliver.
func (c *Call) repliesFull() bool { return c.replied > resp.MaxReply }

func (c *Call) countReply() {
	if size := len(c.Buf) - c.Start; size >= countedReply {
		c.replied += size
	}
}
