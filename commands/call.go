package commands

import (
	"log/slog"
	"runtime/debug"

	"github.com/corral-cache/corral/bloomstore"
	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/commands/resp"
	"github.com/corral-cache/corral/commands/script"
)

// A Call is all that a handler sees: its arguments, the keyspace, and somewhere
// to write the reply.
type Call struct {
	resp.Writer
	// Args starts with the command's name. They are good until the handler
	// returns, and must not be changed.
	Args [][]byte
	Cmd  *Command

	db   cachestore.Txn
	Host *Host
	// Client is nil on every node but the one that was called.
	Client *Client
	View   View
	micros int64    // the node's clock, in a read
	atomic bool     // inside MULTI or a script, where nothing waits
	logged *Command // as the log names it, which in a script is not Cmd

	// Next is set by a handler that cannot answer yet, and with Waits so is Wait.
	Next Next
	wait Wait

	Random     Random
	scripting  scripting
	replied    int // bytes, in this turn
	lastFilter foundFilter
}

// A Host is what handlers need of the node that they run on. None of it is replicated.
type Host struct {
	Table   *Table
	Scripts *script.Engine
	Log     *slog.Logger
	// Receivers counts those who would get a message. It is nil until there is a server.
	Receivers func(event string, channel []byte) int
	Upgrade
	passed passes
}

// run calls a handler, and leaves an error to the caller.
func (c *Call) run(cmd *Command, args [][]byte) error {
	c.Cmd, c.Args, c.Next = cmd, args, Answered
	if cmd.Is(Grows) && c.db.Writable && !c.db.Fits(sizeOf(args)) {
		return c.db.Store().OOM()
	}
	if c.db.Writable {
		c.Random.beginCommand(c.db.Rules())
	}
	start := len(c.Buf)
	err := cmd.Run(c)
	if err == errOOM { //nolint:errorlint // a wrapped one has its text already
		return c.db.Store().OOM()
	}
	if cmd.Flags&(Writes|LocalReply) == Writes && err == nil && !c.Overflow {
		c.db.Store().Checksum.Add(c.Buf[start:])
	}
	if c.Client != nil && c.Client.Track != nil && err == nil && cmd.Is(Reads|Tracked) && c.Next == Answered {
		for key := range cmd.Keys.In(args) {
			c.Client.Track(c.db.Index(), key)
		}
	}
	if c.Overflow {
		return errBigReply
	}
	return err
}

// reply runs a command, and makes any error its reply. A bug in a handler must
// not bring the node down, since it would do so again at every replay.
func (c *Call) reply(cmd *Command, args [][]byte) (next Next) {
	c.Start, c.Content, c.Next = len(c.Buf), 0, Answered
	var err error
	defer func() {
		if cause := recover(); cause != nil {
			c.Host.Log.Error("a command failed on a bug", "command", cmd.Name, "cause", cause, "stack", string(debug.Stack()))
			err = errorf("ERR internal error in '%s'; see the server's log", cmd.Name)
		}
		if err != nil && c.Next == Waits {
			c.Next = Answered
		}
		if err != nil && c.Next == Answered {
			c.countReply() // it was written, although it is taken back
			c.Truncate(c.Start)
			c.Content = 0
			c.Fail(err)
			c.countFailure(cmd, err)
		}
		c.countReply()
		next = c.Next
	}()
	err = c.checkTurn()
	if err == nil {
		err = c.run(cmd, args)
	}
	return c.Next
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
	if it.Kind == object.String {
		c.BulkOrLend(it.Value, c.mayLend(key, it.Value))
	} else {
		c.Null()
	}
}

// mayLend reports whether the value that key holds can go to the client uncopied.
// Replies in the log, a transaction or a script are taken from Buf alone.
func (c *Call) mayLend(key, value []byte) bool {
	return len(value) >= resp.MinLent && !c.atomic && !c.db.Writable && c.db.Lasts(key)
}

// errUsage is a syntax error in one of Corral's own commands.
func (c *Call) errUsage() error { return errorf("ERR syntax error; usage: %s", c.Cmd.Usage()) }

// A foundFilter saves a pipeline of checks from looking its one filter up again
// and again. It is good only while the read lock is held.
type foundFilter struct {
	db     int
	key    []byte
	filter *bloomstore.Filter
}

// mayConfirm reports whether a READONLY read can still ask for current state. An old
// filter would hide a row, and a stale value that nobody reloads would stay for good.
func (c *Call) mayConfirm() bool { return c.View.Quorum == Unasked && !c.atomic }
