package commands

import (
	"errors"
	"log/slog"
	"runtime/debug"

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

	DB   cachestore.Txn
	Host *Host
	// Client is nil on every node but the one that was called.
	Client      *Client
	Rights      Rights // nil for a user without limits; in the log, unless a command AsksRights
	View        View
	ClockMicros int64    // the node's clock, in a read
	Atomic      bool     // inside MULTI or a script, where nothing waits
	Logged      *Command // as the log names it, which in a script is not Cmd

	// Next is set by a handler that cannot answer yet. With Waits so is Wait, and with NeedsSteps Purge.
	Next  Next
	Wait  Wait
	Purge *cachestore.Purge
	// Listing is kept from one run of a command to the next, after NeedsTurn.
	Listing Listing

	Random     Random
	scripting  scripting
	replied    int // bytes, in this turn
	lastFilter foundFilter
	missing    [][]byte // see Missing
}

// A Host is what handlers need of the node that they run on. None of it is replicated.
type Host struct {
	Table   *Table
	Scripts *script.Engine
	Log     *slog.Logger
	// Receivers counts those who would get a message. It is nil until there is a server.
	Receivers func(event string, channel []byte) int
	Upgrade
	Screenings Screenings
}

// run calls a handler, and leaves an error to the caller.
func (c *Call) run(cmd *Command, args [][]byte) error {
	c.Cmd, c.Args, c.Next = cmd, args, Answered
	if cmd.Is(Grows) && c.DB.Writable && !c.DB.Fits(SizeOf(args)) {
		return c.DB.Store().OOM()
	}
	if c.DB.Writable {
		c.Random.beginCommand(c.DB.Rules())
	}
	start := len(c.Buf)
	err := cmd.Run(c)
	c.DB.EndCommand(err == nil)
	if c.MayHold() {
		c.holdMisses(err == nil && !c.Overflow)
	}
	if err == ErrOOM { //nolint:errorlint // a wrapped one has its text already
		return c.DB.Store().OOM()
	}
	if cmd.Flags&(Writes|LocalReply) == Writes && c.DB.Writable && err == nil && !c.Overflow {
		c.DB.Store().Checksum.Add(c.Buf[start:])
	}
	if c.Client != nil && c.Client.Track != nil && err == nil && cmd.Is(Reads|Tracked) && c.Next == Answered {
		for key := range cmd.Keys.In(args) {
			c.Client.Track(c.DB.Index(), key)
		}
	}
	if c.Overflow {
		return ErrBigReply
	}
	return err
}

// Reply runs a command, and makes any error its reply. A bug in a handler must
// not bring the node down, since it would do so again at every replay.
func (c *Call) Reply(cmd *Command, args [][]byte) (next Next) {
	c.Start, c.Content, c.Next = len(c.Buf), 0, Answered
	var err error
	defer func() {
		if cause := recover(); cause != nil {
			c.Host.Log.Error("a command failed on a bug", "command", cmd.Name, "cause", cause, "stack", string(debug.Stack()))
			c.missing = nil
			err = Errorf("ERR internal error in '%s'; see the server's log", cmd.Name)
		}
		if err != nil && !errors.Is(err, errStopped) {
			c.Next = Answered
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

// Lookup returns what key holds, if that is of the given kind, and counts a use.
// A missing key has the kind None.
func (c *Call) Lookup(key []byte, kind object.Kind) (cachestore.Item, error) {
	it, held := c.DB.Read(key)
	if held && it.Kind != kind {
		return it, ErrWrongType
	}
	if !held {
		c.Missing(key)
	}
	c.countLookup(key, held)
	return it, nil
}

// Value writes key's string, or null for a missing key.
func (c *Call) Value(key []byte, it *cachestore.Item) {
	if it.Kind == object.String {
		c.BulkOrLend(it.Value, c.MayLend(key, it.Value))
	} else {
		c.Null()
	}
}

// MayLend reports whether the value that key holds can go to the client uncopied.
// Replies in the log, a transaction or a script are taken from Buf alone.
func (c *Call) MayLend(key, value []byte) bool {
	return len(value) >= resp.MinLent && !c.Atomic && !c.DB.Writable && c.DB.Lasts(key)
}

// ErrUsage is a syntax error in one of Corral's own commands.
func (c *Call) ErrUsage() error { return Errorf("ERR syntax error; usage: %s", c.Cmd.Usage()) }

// MayConfirm reports whether a READONLY read can still ask for current state. An old
// filter would hide a row, and a stale value that nobody reloads would stay for good.
func (c *Call) MayConfirm() bool { return c.View.Quorum == Unasked && !c.Atomic }
