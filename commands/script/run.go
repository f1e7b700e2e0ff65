package script

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands/resp"
	"github.com/corral-cache/corral/commands/script/lua"
)

// A Host is the server, as one run of a script sees it.
type Host interface {
	// Call runs a command, and returns its reply, which may be an error, and its
	// cost in steps. The reply is good until the next call. An err ends the script,
	// and is returned by Run as it is.
	Call(args [][]byte, resp3 bool) (reply []byte, steps int, err error)
	// Knows reports whether there is a command of this name.
	Knows(name string) bool
	// Limited reports whether the caller lacks any right. Only then is Allows called, which
	// reports whether the caller may run a command, and what it cost to find that out.
	Limited() bool
	Allows(args [][]byte) (allowed bool, steps int)
	// Log takes a message of redis.log.
	Log(level slog.Level, message string)
}

// A Request is the input of one run.
type Request struct {
	Host       Host
	Keys, Args [][]byte
	Seed       uint64 // of math.random
	Rules      rules.Version
	MaxMemory  int64 // the store's limit, by which the script's is set
	Out        *resp.Writer
}

// A runner is an interpreter, with what the redis library keeps during a run.
type runner struct {
	*lua.State
	host    Host
	rules   rules.Version
	hostErr error
	resp3   bool // as redis.setresp has chosen
	logged  int
	args    [][]byte
	text    []byte // what args point into
}

// Run runs a script and writes its reply. It returns the steps that it took.
func (e *Engine) Run(s *Script, req Request) (steps int, err error) {
	lane := e.runners.Enter()
	defer lane.Unlock()
	r := lane.Value
	defer r.release()
	r.host, r.Seed, r.rules = req.Host, req.Seed, req.Rules
	limits := req.Rules.Limits()
	r.SetBudget(limits.ScriptSteps, limits.ScriptBytes(req.MaxMemory))
	stopped := r.Run(func() {
		r.SetInput(0, req.Keys)
		r.SetInput(1, req.Args)
		r.write(req.Out, r.Call(s.main), 0)
	})
	if err = r.hostErr; err == nil && stopped != nil {
		err = s.failure(stopped)
	}
	return min(r.Spent(), limits.ScriptSteps), err
}

func (r *runner) release() {
	const kept = 1 << 16
	r.Reset()
	if cap(r.text)+cap(r.args) > kept {
		r.text, r.args = nil, nil
	}
	r.host, r.hostErr, r.resp3, r.logged = nil, nil, false, 0
}

// failure words what stopped a script as Redis does.
func (s *Script) failure(stopped *lua.Error) error {
	v := stopped.Value
	message, isReply := v.AsTable().Field("err").AsString()
	if stopped.Abort != nil {
		message = stopped.Abort.Error()
	} else if text, ok := v.AsString(); ok {
		message = "ERR " + text
	} else if n, ok := v.AsNumber(); ok {
		message = "ERR " + lua.FormatNumber(n)
	} else if !isReply {
		message = "ERR " + v.Type()
	}
	if stopped.Line == 0 {
		return errors.New(message)
	}
	return fmt.Errorf("%s script: %s, on @%s:%d.", strings.TrimRight(message, "\r\n"), s.digest[:], lua.ChunkName, stopped.Line) //nolint:revive,staticcheck // Redis's text
}
