package commands

import (
	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands/resp"
)

// A run of commands holds the machine for one turn, and its replies in memory. A
// pipeline that has had its turn stops, and the server sends the rest again. Every
// node must stop at the same command, so only what is the same everywhere counts.

// BeginTurn starts the count.
func (c *Call) BeginTurn() {
	c.DB.Steps, c.replied = 0, 0
	if len(c.scripting.compiled) > 0 {
		c.scripting.forgetCompiled()
	}
}

// EndTurn stops a pipeline after the present command.
func (c *Call) EndTurn() { c.replied += rules.TurnReplies + 1 }

// TurnIsOver reports whether a pipeline has to let others in.
func (c *Call) TurnIsOver() bool {
	return !c.Atomic && (c.DB.Steps > rules.TurnSteps || c.replied > rules.TurnReplies)
}

// checkTurn is for a transaction, which cannot stop. Its later commands fail before they
// run, so that none takes a value out which it could not deliver.
func (c *Call) checkTurn() error {
	if c.replied > resp.MaxReply {
		return ErrBigReply
	}
	return c.CheckWork()
}

// CheckWork fails once a transaction is over its limit. What has run is its start.
func (c *Call) CheckWork() error {
	if c.DB.Steps <= rules.TurnSteps {
		return nil
	}
	if limit := c.DB.Rules().Limits().TransactionSteps; c.DB.Steps > limit {
		return Errorf("ERR the work of this transaction or command is over the limit of %d steps; send less at once", limit)
	}
	return nil
}

// countReply adds the present reply to the turn's.
func (c *Call) countReply() {
	size := c.replySize()
	// Rules 1 leave short replies out, since a few of them differ between nodes.
	if size >= 1<<10 || c.DB.Rules() >= rules.V2 {
		c.replied += size
	}
}

// replySize is what the present reply counts for. Under rules 1 that is its encoded length.
func (c *Call) replySize() int {
	if c.DB.Rules() == rules.V1 {
		return len(c.Buf) - c.Start
	}
	return c.Content
}
