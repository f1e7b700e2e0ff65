package server

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/server/frame"
	"github.com/corral-cache/corral/server/local"
	"github.com/corral-cache/corral/server/wire"
)

const (
	requestOverhead = 96 // the memory of a queued command, beside its arguments

	errBigTransaction = commands.Error("ERR the transaction and its watched keys are over the limit of 64 MiB")
)

// A transaction is a connection's MULTI and WATCH.
type transaction struct {
	open    bool
	refused bool // a command could not be queued, so EXEC fails
	running bool
	queued  []commands.Request
	watches []machine.Watch
	size    int // as drawn on the quota for inputs
}

func transactionCommands() []local.Command[*conn] {
	watchKeys := local.Declare("watch", "key [key ...]", -2, commands.Immediate, watch, "Makes the next EXEC fail if any of the keys changes.")
	watchKeys.Keys = commands.Keys{First: 1, Last: -1, Step: 1}
	return []local.Command[*conn]{
		local.Declare("multi", "", 1, commands.Immediate, multi, "Starts to queue commands for EXEC."),
		local.Declare("exec", "", 1, commands.Immediate, exec, "Runs the queued commands as one step."),
		local.Declare("discard", "", 1, commands.Immediate, discard, "Drops the queued commands."),
		watchKeys,
		local.Declare("unwatch", "", 1, 0, unwatch, "Ends every WATCH of the connection."),
	}
}

// refuse answers the next command, which cannot be run at all. If that is EXEC, it
// still ends the transaction.
func (c *conn) refuse(err error) {
	if commands.Is(c.Pending[0].Args[0], "exec") {
		c.endTransaction()
		err = commands.Error("EXECABORT Transaction discarded because of: " + strings.TrimPrefix(err.Error(), "ERR "))
	}
	unlockAfter(c, c.Pending[0].Args)
	c.tx.refused = c.tx.open
	c.reject(err)
}

// reserve counts more bytes towards the transaction.
func (c *conn) reserve(size int) error {
	if c.tx.size+size > frame.MaxFrame {
		return errBigTransaction
	}
	if !c.Quotas.Inputs.Take(size) {
		return wire.ErrInputsFull
	}
	c.tx.size += size
	return nil
}

func (c *conn) queue(req *commands.Request) {
	if req.Cmd.Is(commands.NoMulti) {
		c.refuse(commands.Error("ERR Command not allowed inside a transaction"))
		return
	}
	if !c.tx.refused {
		if err := c.reserve(req.Size() + requestOverhead); err != nil {
			c.refuse(err)
			return
		}
		args := slices.Clone(req.Args)
		for i := range args {
			args[i] = bytes.Clone(args[i])
		}
		c.tx.queued = append(c.tx.queued, commands.Request{Args: args, Cmd: req.Cmd})
	}
	c.counting.skipped = true
	c.noteModes()
	c.Out.Simple("QUEUED")
}

// takeTransaction returns the transaction, and leaves the connection without one.
func (c *conn) takeTransaction() transaction {
	tx := c.tx
	c.Quotas.Inputs.Release(tx.size)
	c.tx = transaction{}
	return tx
}

// endTransaction drops the queue and the watches. Watches that cannot be ended
// now run out by themselves.
func (c *conn) endTransaction() {
	tx := c.takeTransaction()
	if len(tx.watches) > 0 {
		_ = c.srv.backend.Write(c.session.PackTransaction(tx.watches, nil), time.Now())
	}
}

func multi(c *conn, _ [][]byte) error {
	if c.tx.open {
		return commands.Error("ERR MULTI calls can not be nested")
	}
	c.tx.open = true
	c.Out.OK()
	return nil
}

func discard(c *conn, args [][]byte) error {
	if !c.tx.open {
		return commands.Error("ERR DISCARD without MULTI")
	}
	return unwatch(c, args)
}

func unwatch(c *conn, _ [][]byte) error {
	if !c.tx.running {
		c.endTransaction()
	}
	c.Out.OK()
	return nil
}

func watch(c *conn, args [][]byte) error {
	if c.tx.open {
		return commands.Error("ERR WATCH inside MULTI is not allowed")
	}
	req := commands.Request{Args: args[1:]}
	if err := c.reserve(req.Size() + requestOverhead*len(req.Args)); err != nil {
		return err
	}
	result, err := c.commit(c.session.PackWatch(req.Args))
	if err != nil {
		result = new(machine.Result)
	}
	// A client that pipelines has sent its EXEC already. So a watch that failed is
	// kept, without a token, and makes that EXEC fail.
	for _, key := range req.Args {
		c.tx.watches = append(c.tx.watches, machine.Watch{DB: c.session.DB, Key: string(key), Token: result.Token})
	}
	c.Out.Buf = append(c.Out.Buf, result.Replies...)
	return err
}

func exec(c *conn, _ [][]byte) error {
	switch {
	case !c.tx.open:
		return commands.Error("ERR EXEC without MULTI")
	case c.tx.refused:
		c.endTransaction()
		return commands.Error("EXECABORT Transaction discarded because of previous errors.")
	}
	if err := c.checkQueued(); err != nil {
		c.endTransaction()
		return commands.Error("NOPERM ACLs rules changed between the moment the transaction was accumulated and the EXEC call. " +
			"This command is no longer allowed for the following reason: " + strings.TrimPrefix(err.Error(), "NOPERM "))
	}
	tx := c.takeTransaction()
	result, err := c.transact(&tx)
	if err != nil {
		return err
	}
	if result.Aborted {
		c.Out.NullArray()
		return nil
	}
	c.session.Follow(result)
	c.counting.executed = tx.queued

	// The server's own commands run now, and their replies go in their places.
	c.tx.running = true
	c.Out.Array(len(tx.queued))
	start, outcomes := 0, result.Outcomes
	for i := range tx.queued {
		if req := &tx.queued[i]; req.Cmd.Run == nil {
			c.runLocal(req)
		} else {
			c.Out.Buf = append(c.Out.Buf, result.Replies[start:outcomes[0].End]...)
			start, outcomes = outcomes[0].End, outcomes[1:]
		}
	}
	c.tx.running = false
	return nil
}

// transact runs the machine's share of a transaction, outside the log if it can.
func (c *conn) transact(tx *transaction) (*machine.Result, error) {
	reqs := slices.DeleteFunc(slices.Clone(tx.queued), func(req commands.Request) bool { return req.Cmd.Run == nil })
	writes := slices.ContainsFunc(reqs, func(req commands.Request) bool { return req.Cmd.Is(commands.Writes) })
	if !writes && len(tx.watches) == 0 {
		view := commands.View{Quorum: commands.Unasked, AcceptsOld: true}
		if slices.ContainsFunc(reqs, func(req commands.Request) bool { return !c.acceptsOld(&req) }) {
			view = c.batch.confirm()
		}
		if result, next := c.session.ReadAll(reqs, c.srv.clock(c.batch.arrived), view); next == commands.Answered {
			return result, nil
		}
	}
	for i := range reqs {
		giveWay(c, &reqs[i])
	}
	c.audit(reqs...)
	return c.commit(c.session.PackTransaction(tx.watches, reqs))
}
