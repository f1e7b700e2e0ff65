package commands

import (
	"context"
	"errors"
	"log/slog"

	"github.com/corral-cache/corral/commands/script"
	"github.com/corral-cache/corral/commands/script/lua"
)

// maxTransactionSteps is what the scripts of one transaction may have spent
// before the next is refused.
const maxTransactionSteps = 2 * lua.MaxSteps

// scripting is a Call as the script that it runs sees it.
type scripting struct {
	call     *Call
	readOnly bool
	wrote    bool
	// spent counts steps since the machine was locked for this client.
	spent int
}

// scriptsHaveHadTheirTurn reports whether a pipeline should let other clients in
// before it goes on.
func (c *Call) scriptsHaveHadTheirTurn() bool { return !c.atomic && c.scripting.spent > lua.MaxSteps/2 }

func (c *Call) runScript(s *script.Script, keys, args [][]byte, readOnly bool) error {
	if !readOnly && !c.db.Writable && s.Wrote.Load() { // it would most likely run twice
		return ErrNeedsLog
	}
	if c.atomic && c.scripting.spent > maxTransactionSteps {
		return errorf("ERR the scripts of this transaction are over the limit of %d steps", maxTransactionSteps)
	}
	defer func(cmd *Command, args [][]byte, db int, atomic, resp3 bool) {
		c.Cmd, c.Args, c.atomic, c.RESP3 = cmd, args, atomic, resp3
		c.db.Select(db)
	}(c.Cmd, c.Args, c.db.Index(), c.atomic, c.RESP3)
	h := &c.scripting
	h.call, h.readOnly, h.wrote, c.atomic = c, readOnly, false, true
	steps, err := c.machine.scripts.Run(s, script.Request{Host: h, Keys: keys, Args: args, Seed: c.db.Rand.Uint64(), Out: &c.Writer})
	if h.spent += steps; c.db.Writable {
		s.Wrote.Store(h.wrote)
	}
	return err
}

// Call runs a command for a script. The reply lies just past the end of the client's.
func (h *scripting) Call(args [][]byte, resp3 bool) (reply []byte, steps int, err error) {
	c, start := h.call, len(h.call.Buf)
	cmd, err := h.resolve(args)
	if steps = callSteps(args); err == nil {
		if h.wrote = h.wrote || cmd.Is(Writes); cmd.Is(Writes) && !c.db.Writable {
			return nil, 0, ErrNeedsLog
		}
		before := c.measure(cmd, args)
		c.RESP3, resp3 = resp3, c.RESP3
		err = c.run(cmd, args)
		c.RESP3 = resp3
		steps += c.extraSteps(cmd, args, before)
	}
	if errors.Is(err, ErrNeedsLog) {
		return nil, 0, err
	} else if err != nil {
		c.Truncate(start)
		c.Fail(err)
	}
	reply = c.Buf[start:]
	c.Truncate(start)
	return reply, steps, nil
}

func (h *scripting) resolve(args [][]byte) (*Command, error) {
	table := h.call.machine.table
	cmd, err := table.Resolve(args)
	if err != nil {
		return nil, table.errInScript(args, err)
	}
	if cmd.Is(NoScript) {
		return nil, Error("ERR This Redis command is not allowed from script")
	}
	if h.readOnly && cmd.Is(Writes|MayWrite) {
		return nil, Error("ERR Write commands are not allowed from read-only scripts.")
	}
	return cmd, nil
}

// errInScript rewords an error of Resolve.
func (t *Table) errInScript(args [][]byte, err error) error {
	cmd := *t.slot(args[0])
	if cmd != nil && cmd.Subs != nil && len(args) > 1 {
		cmd = cmd.sub(args[1])
	}
	if cmd == nil {
		return t.explained(Error("ERR Unknown Redis command called from script"), args[0])
	}
	if errors.Is(err, cmd.ErrArity()) {
		return Error("ERR Wrong number of args calling Redis command from script")
	}
	return err
}

// Knows reports whether scripts have a command of this name.
func (h *scripting) Knows(name string) bool { return h.call.machine.table.Find(name) != nil }

// Log logs on the node that the client called, so once, and not at a replay.
func (h *scripting) Log(level slog.Level, message string) {
	if h.call.db.Local {
		h.call.machine.log.Log(context.Background(), level, "a script says", "message", message)
	}
}
