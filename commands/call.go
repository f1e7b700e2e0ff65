package commands

import (
	"runtime/debug"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/commands/resp"
)

// A Call is all that a handler sees: its arguments, the keyspace, and somewhere
// to write the reply.
type Call struct {
	resp.Writer
	// Args starts with the command's name. They are good until the handler
	// returns, and must not be changed.
	Args [][]byte
	Cmd  *Command

	db      cachestore.Txn
	machine *Machine
	session *Session // nil on every node but the one that the client called
	trust   Trust
	micros  int64    // the node's clock, in a read
	atomic  bool     // inside MULTI or a script, where nothing waits
	logged  *Command // as the log names it, which in a script is not Cmd
	wait    Wait     // set by a handler that would rather wait than give its reply

	scripting scripting
	replied   int // bytes, in this turn

	lastFilter foundFilter
}

// run calls a handler, and leaves an error to the caller.
func (c *Call) run(cmd *Command, args [][]byte) error {
	c.Cmd, c.Args, c.wait.Keys = cmd, args, nil
	if cmd.Is(Grows) && c.db.Writable && !c.db.Fits(sizeOf(args)) {
		return c.db.Store().OOM()
	}
	if c.db.Writable {
		c.machine.writer.reseed()
	}
	start := len(c.Buf)
	err := cmd.Run(c)
	if err == errOOM { //nolint:errorlint // a wrapped one has its text already
		return c.db.Store().OOM()
	}
	if cmd.Flags&(Writes|LocalReply) == Writes && err == nil && !c.Overflow {
		c.db.Store().Checksum.Add(c.Buf[start:])
	}
	if c.session != nil && c.session.Track != nil && err == nil && cmd.Is(Reads|Tracked) && c.wait.Keys == nil {
		for key := range cmd.Keys.In(args) {
			c.session.Track(c.db.Index(), key)
		}
	}
	if c.Overflow {
		return errBigReply
	}
	return err
}

// reply runs a command, and makes any error its reply. A bug in a handler must
// not bring the node down, since it would do so again at every replay.
func (c *Call) reply(cmd *Command, args [][]byte) (err error) {
	c.Start, c.Content = len(c.Buf), 0
	defer func() {
		if cause := recover(); cause != nil {
			c.machine.log.Error("a command failed on a bug", "command", cmd.Name, "cause", cause, "stack", string(debug.Stack()))
			err = errorf("ERR internal error in '%s'; see the server's log", cmd.Name)
		}
		if err != nil {
			c.countReply() // it was written, although it is taken back
			c.Truncate(c.Start)
			c.Content = 0
			c.Fail(err)
			c.countFailure(cmd, err)
		}
		c.countReply()
	}()
	if c.repliesFull() {
		return errBigReply
	}
	if err := c.checkWork(); err != nil {
		return err
	}
	return c.run(cmd, args)
}

func sizeOf(args [][]byte) (size int) {
	for _, arg := range args {
		size += len(arg)
	}
	return size
}

// Cut reports whether the node is without quorum, so that what it holds may be
// out of date. Only a Fallback command runs then.
func (c *Call) Cut() bool { return c.trust >= Cut }

// needLog comes before a MayWrite command's first change.
func (c *Call) needLog() error {
	if !c.db.Writable {
		return ErrNeedsLog
	}
	return nil
}

// read returns what key holds, if that is of the given kind, and counts a use.
// A missing key has the kind None.
func (c *Call) read(key []byte, kind object.Kind) (cachestore.Item, error) {
	it, held := c.db.Read(key)
	if held && it.Kind != kind {
		return it, errWrongType
	}
	c.countLookup(key, held)
	return it, nil
}

// value writes key's string, or null for a missing key.
func (c *Call) value(key []byte, it *cachestore.Item) {
	switch {
	case it.Kind != object.String:
		c.Null()
	case c.mayLend(key, it.Value):
		c.Lend(it.Value)
	default:
		c.Bulk(it.Value)
	}
}

// mayLend reports whether the value that key holds can go to the client uncopied.
// Replies in the log, a transaction or a script are taken from Buf alone.
func (c *Call) mayLend(key, value []byte) bool {
	return len(value) >= resp.MinLent && !c.atomic && !c.db.Writable && c.db.Lasts(key)
}

// errUsage is a syntax error in one of Corral's own commands.
func (c *Call) errUsage() error { return errorf("ERR syntax error; usage: %s", c.Cmd.Usage()) }
