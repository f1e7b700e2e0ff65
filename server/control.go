package server

import (
	"slices"

	"github.com/corral-cache/corral/commands"
)

// controlCommands are those with which one connection acts on the others.
func controlCommands() []local {
	return []local{
		declare("client|unblock", "id [TIMEOUT|ERROR]", -3, 0, clientUnblock, "Ends a connection's wait for a load or a pop. Returns 1, or 0 if it was not waiting."),
		declare("client|pause", "timeout [WRITE|ALL]", -3, 0,
			refusal("ERR CLIENT PAUSE is not supported: a change of leader holds commands by itself; see corral cluster transfer"), "Fails: clients cannot be paused."),
		declare("client|no-touch", "ON|OFF", 3, 0, noTouch, "Fails for ON: every read counts towards keeping its key."),
	}
}

// refusal makes the handler of a command that Corral does not support.
func refusal(why commands.Error) func(*conn, [][]byte) error {
	return func(*conn, [][]byte) error { return why }
}

// neighbors returns the connections to the same port.
func (c *conn) neighbors() []*conn {
	return slices.DeleteFunc(c.srv.connections(), func(other *conn) bool { return other.port != c.port })
}

// neighbor returns the one with this id, or nil.
func (c *conn) neighbor(arg []byte) (*conn, error) {
	id, err := commands.ParseInt(arg)
	c.srv.mu.Lock()
	defer c.srv.mu.Unlock()
	if other := c.srv.conns[id]; other != nil && other.port == c.port {
		return other, nil
	}
	return nil, err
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
	other, err := c.neighbor(args[2])
	c.out.Flag(c.srv.waiting.Unblock(parked{other}, reply))
	return err
}

func noTouch(c *conn, args [][]byte) error {
	switch {
	case commands.Is(args[2], "on"):
		return commands.Error("ERR CLIENT NO-TOUCH is not supported: PEEK, TYPE and OBJECT look at a key without counting a read")
	case !commands.Is(args[2], "off"):
		return commands.ErrSyntax
	}
	c.out.OK()
	return nil
}
