package server

import "github.com/corral-cache/corral/commands"

// A replyMode is the state of CLIENT REPLY.
type replyMode uint8

const (
	repliesOn replyMode = iota
	repliesOff
	repliesSkip
)

func clientReply(c *conn, args [][]byte) error {
	switch {
	case commands.Is(args[2], "on"):
		c.replies = repliesOn
	case commands.Is(args[2], "off"):
		c.replies = repliesOff
	case !commands.Is(args[2], "skip"):
		return commands.ErrSyntax
	case c.replies != repliesOff:
		c.replies = repliesSkip
	}
	c.out.OK()
	return nil
}

// mute takes back what n commands have written since start, given the mode in
// which they began.
func (c *conn) mute(start int, began replyMode, n int) {
	if c.replies != repliesOn {
		c.out.Truncate(start)
	}
	if cmd := c.pending[0].Cmd; began == repliesSkip && n > 0 && (cmd == nil || cmd.Name != "client|reply") {
		c.replies = repliesOn
	}
}
