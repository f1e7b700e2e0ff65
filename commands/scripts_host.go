package commands

import (
	"context"
	"errors"
	"log/slog"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands/resp"
	"github.com/corral-cache/corral/commands/script"
	"github.com/corral-cache/corral/commands/script/lua"
)

// keptScriptReply is the largest buffer that a connection keeps for its next script.
const keptScriptReply = 4 << 10

// scripting is a Call as the script that it runs sees it.
type scripting struct {
	call     *Call
	readOnly bool
	wrote    bool
	failure  error // of its last command that failed, until that is counted
	// compiled has the scripts whose compiling this turn has paid for.
	compiled map[script.Digest]bool
	// aside is the client's Writer during a run, and between runs the one for a
	// script's commands. They cannot share one: how full the client's is, and so
	// whether a reply overflows it, differs from node to node.
	aside resp.Writer
}

// Compile charges as if the node had not kept the script from an earlier turn,
// since some node may not have.
func (c *Call) Compile(digest script.Digest, source []byte) (*script.Script, error) {
	h := &c.scripting
	if h.compiled == nil {
		h.compiled = map[script.Digest]bool{}
	}
	if h.compiled[digest] {
		return c.Host.Scripts.Compile(digest, source)
	}
	c.Worked(lua.StepsPerByte * (32 + min(len(source), lua.MaxSource)))
	s, err := c.Host.Scripts.Compile(digest, source)
	h.compiled[digest] = err == nil
	return s, err
}

func (h *scripting) forgetCompiled() {
	if len(h.compiled) > 8 { // a map that has grown is slow to clear
		h.compiled = nil
	}
	clear(h.compiled)
}

// RunScript runs a script as one atomic step, and writes its reply.
func (c *Call) RunScript(s *script.Script, keys, args [][]byte, readOnly bool) error {
	if !readOnly && !c.DB.Writable && s.Wrote.Load() { // it would most likely run twice
		return c.Stop(NeedsLog)
	}
	h := &c.scripting
	c.Writer, h.aside = h.aside, c.Writer
	defer func(cmd *Command, args [][]byte, db int, atomic bool) {
		c.Cmd, c.Args, c.Atomic = cmd, args, atomic
		c.DB.Select(db)
		c.Writer, h.aside = h.aside, c.Writer
		if cap(h.aside.Buf) > keptScriptReply {
			h.aside.Buf = nil
		}
	}(c.Cmd, c.Args, c.DB.Index(), c.Atomic)
	h.call, h.readOnly, h.wrote, c.Atomic = c, readOnly, false, true
	cmd, start := c.Cmd, len(h.aside.Buf)
	h.failure = nil
	steps, err := c.Host.Scripts.Run(s, script.Request{
		Host: h, Keys: keys, Args: args, Out: &h.aside,
		Seed: c.DB.Rand.Uint64(), Rules: c.DB.Rules(), MaxMemory: c.DB.Store().Settings.MaxMemory,
	})
	c.Worked(steps)
	h.countEnd(cmd, h.aside.Buf[min(start, len(h.aside.Buf)):], err)
	if c.DB.Writable {
		s.Wrote.Store(h.wrote)
	}
	return err
}

// Call runs a command for a script.
func (h *scripting) Call(args [][]byte, resp3 bool) (reply []byte, steps int, err error) {
	c := h.call
	c.Truncate(0)
	c.RESP3, c.Content = resp3, 0
	cmd, err := h.resolve(args)
	steps = callSteps(args)
	if err == nil && c.Rights != nil {
		var cost int
		cost, err = h.authorize(cmd, args)
		steps += cost
	}
	if err != nil && !h.readOnly && c.DB.Rules() >= rules.V2 && UnlockAfter(args) != nil {
		if _, _, stopped := h.Call(UnlockAfter(args), resp3); stopped != nil {
			return nil, 0, stopped
		}
	}
	if err == nil {
		h.wrote = h.wrote || cmd.Is(Writes)
		if cmd.Is(Writes) && !c.DB.Writable {
			return nil, 0, c.Stop(NeedsLog)
		}
		c.noteScripted(cmd, args)
		before := c.DB.Steps
		if err = c.run(cmd, args); err != nil {
			c.Copied(c.replySize()) // the script will not read it
		}
		paid := min(c.DB.Steps-before, c.DB.Rules().Limits().ScriptCommandSteps)
		steps += paid
		c.Worked(-paid) // it comes back with the script's total
	}
	if errors.Is(err, errStopped) {
		return nil, 0, err
	} else if err != nil {
		c.Truncate(0)
		c.Fail(err)
		h.countFailure("")
		h.failure = err
	}
	return c.Buf, steps, nil
}

func (h *scripting) authorize(cmd *Command, args [][]byte) (steps int, err error) {
	denial, steps := h.call.Rights.Check(cmd, args)
	if denial == nil {
		return steps, nil
	}
	h.call.noteDenial(denial)
	return steps, Error("ERR ACL failure in script: " + denial.text())
}

// Limited reports whether the script's caller lacks any right.
func (h *scripting) Limited() bool { return h.call.Rights != nil }

// Allows reports whether the script's caller has the rights for a command.
func (h *scripting) Allows(args [][]byte) (allowed bool, steps int) {
	cmd, err := h.call.Host.Table.Resolve(args)
	if err != nil {
		return false, callSteps(args)
	}
	denial, steps := h.call.Rights.Check(cmd, args)
	return denial == nil, steps + callSteps(args)
}

func (h *scripting) resolve(args [][]byte) (*Command, error) {
	table := h.call.Host.Table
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
func (h *scripting) Knows(name string) bool { return h.call.Host.Table.Find(name) != nil }

// Log logs on the node that the client called, so once, and not at a replay.
func (h *scripting) Log(level slog.Level, message string) {
	if h.call.DB.Local {
		h.call.Host.Log.Log(context.Background(), level, "a script says", "message", message)
	}
}
