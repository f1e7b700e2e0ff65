package server

import (
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/local"
	"github.com/corral-cache/corral/server/wire"
)

// controlCommands are those with which one connection acts on the others.
var controlCommands = []local.Command[*conn]{
	local.Declare("client|unblock", "id [TIMEOUT|ERROR]", -3, 0, clientUnblock, "Ends a connection's wait for a load or a pop. Returns 1, or 0 if it was not waiting."),
	local.Declare("client|pause", "timeout [WRITE|ALL]", -3, 0,
		local.Refusal[*conn]("ERR CLIENT PAUSE is not supported: a change of leader holds commands by itself; see corral cluster transfer"), "Fails: clients cannot be paused."),
	local.Declare("client|no-touch", "ON|OFF", 3, 0, noTouch, "Fails for ON: every read counts towards keeping its key."),
}

func clientUnblock(c *conn, args [][]byte) error {
	var reply error
	switch {
	case len(args) > 4:
		return commands.ErrSyntax
	case len(args) == 3 || commands.Is(args[3], "timeout"):
	case commands.Is(args[3], "error"):
		reply = commands.Error("UNBLOCKED client unblocked via CLIENT UNBLOCK")
	default:
		return commands.Error("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR")
	}
	id, err := commands.ParseInt(args[2])
	c.Out.Flag(c.srv.waiting.Unblock(parked{c.srv.connection(c.port, id)}, reply))
	return err
}

func noTouch(c *conn, args [][]byte) error {
	switch {
	case commands.Is(args[2], "on"):
		return commands.Error("ERR CLIENT NO-TOUCH is not supported: PEEK, TYPE and OBJECT look at a key without counting a read")
	case !commands.Is(args[2], "off"):
		return commands.ErrSyntax
	}
	c.Out.OK()
	return nil
}

var resetCommands = []local.Command[*conn]{
	local.Declare("reset", "", 1, commands.NoAuth|commands.Immediate, reset, "Returns the connection to the state in which it began."),
}

func reset(c *conn, _ [][]byte) error {
	c.endTransaction()
	c.push.Reset() // the client would take a late push for a reply
	c.session.DB, c.Out.RESP3, c.readOnly, c.Replies = 0, false, false, wire.RepliesOn
	c.client.LogOut()
	c.Out.Simple("RESET")
	return c.client.SetName(nil)
}
