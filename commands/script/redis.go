package script

import (
	"log/slog"
	"maps"
	"strconv"
	"strings"

	"github.com/corral-cache/corral/commands/resp"
	"github.com/corral-cache/corral/commands/script/lua"
)

// What one run may put in the server's log.
const (
	maxLogLines = 16
	maxLogLine  = 1024
)

const replicateAll = 3

func redisLibrary() lua.Library {
	library := lua.Library{
		"LOG_DEBUG": lua.Number(0), "LOG_VERBOSE": lua.Number(1), "LOG_NOTICE": lua.Number(2), "LOG_WARNING": lua.Number(3),
		"REPL_NONE": lua.Number(0), "REPL_AOF": lua.Number(1), "REPL_SLAVE": lua.Number(2), "REPL_REPLICA": lua.Number(2),
		"REPL_ALL":      lua.Number(replicateAll),
		"REDIS_VERSION": lua.String("7.2.0"), "REDIS_VERSION_NUM": lua.Number(0x070200),
	}
	maps.Copy(library, lua.Natives(map[string]lua.Native{
		"call": method((*runner).call), "pcall": method((*runner).pcall),
		"error_reply": method((*runner).errorReply), "status_reply": method((*runner).statusReply),
		"sha1hex": method((*runner).sha1Hex), "log": method((*runner).log), "setresp": method((*runner).setResp),
		"set_repl": method((*runner).setRepl), "acl_check_cmd": method((*runner).checkCommand),
		"replicate_commands": func(lua.Args) lua.Value { return lua.Bool(true) },
		// These do nothing outside Redis's debugger.
		"breakpoint": func(lua.Args) lua.Value { return lua.Bool(false) },
		"debug":      func(a lua.Args) lua.Value { return a.Return() },
	}))
	return library
}

func method(f func(*runner, lua.Args) lua.Value) lua.Native {
	return func(a lua.Args) lua.Value { return f(a.Host.(*runner), a) }
}

func (r *runner) failed(message string) lua.Value { return r.wrap("err", lua.String("ERR "+message)) }

func (r *runner) call(a lua.Args) lua.Value {
	reply, isError := r.command(a)
	if isError {
		r.Raise(reply)
	}
	return reply
}

func (r *runner) pcall(a lua.Args) lua.Value {
	reply, _ := r.command(a)
	return reply
}

// takeArgs turns a call's values into r.args, and reports whether they were all strings or numbers.
func (r *runner) takeArgs(a lua.Args) bool {
	r.args, r.text = r.args[:0], r.text[:0]
	for _, v := range a.Values {
		start := len(r.text)
		if text, ok := v.AsString(); ok {
			r.Alloc(len(text))
			r.text = append(lua.Reserve(r.text, len(text)), text...)
		} else if n, ok := v.AsNumber(); ok && float64(lua.Truncate(n)) == n {
			r.text = strconv.AppendInt(r.text, int64(n), 10)
		} else if ok {
			r.text = resp.AppendDouble(r.text, n)
		} else {
			return false
		}
		r.args = append(r.args, r.text[start:len(r.text):len(r.text)])
	}
	return true
}

const errArgTypes = "Lua redis lib command arguments must be strings or integers"

func (r *runner) command(a lua.Args) (result lua.Value, isError bool) {
	if len(a.Values) == 0 {
		return r.failed("Please specify at least one argument for this redis lib call"), true
	}
	if !r.takeArgs(a) {
		return r.failed(errArgTypes), true
	}
	reply, steps, err := r.host.Call(r.args, r.resp3)
	r.hostErr = err
	if err != nil {
		r.Abort(err)
	}
	r.Step(steps)
	isError = reply[0] == '-'
	return r.read(&reply), isError
}

// onlyString returns the one argument, if that is a string.
func onlyString(a lua.Args) (string, bool) {
	text, ok := a.Opt(1).AsString()
	return text, ok && len(a.Values) == 1
}

func (r *runner) errorReply(a lua.Args) lua.Value {
	text, ok := onlyString(a)
	if !ok {
		return r.failed("wrong number or type of arguments")
	}
	r.Alloc(len(text))
	text = strings.TrimPrefix(text, "-")
	if !strings.Contains(text, " ") {
		return r.failed(text)
	}
	return r.wrap("err", lua.String(text))
}

func (r *runner) statusReply(a lua.Args) lua.Value {
	if _, ok := onlyString(a); !ok {
		return r.failed("wrong number or type of arguments")
	}
	return r.wrap("ok", a.Values[0])
}

func (r *runner) sha1Hex(a lua.Args) lua.Value {
	if len(a.Values) != 1 {
		r.Raise(r.failed("wrong number of arguments"))
	}
	text, _ := r.ToText(a.Values[0])
	r.Step(60 + len(text)/2)
	r.Alloc(len(text))
	digest := DigestOf([]byte(text))
	return r.Copy(digest[:])
}

func (r *runner) log(a lua.Args) lua.Value {
	if len(a.Values) < 2 {
		r.Raise(r.failed("redis.log() requires two arguments or more."))
	}
	levels := [...]slog.Level{slog.LevelDebug, slog.LevelDebug, slog.LevelInfo, slog.LevelWarn}
	level, ok := r.ToNumber(a.Values[0])
	if !ok {
		r.Raise(r.failed("First argument must be a number (log level)."))
	} else if !(level >= 0 && level < float64(len(levels))) {
		r.Raise(r.failed("Invalid debug level."))
	}
	r.logged++
	if r.logged <= maxLogLines {
		var words []string
		for i, room := 1, maxLogLine; i < len(a.Values) && room > 0; i++ {
			text, _ := r.ToText(a.Values[i])
			words, room = append(words, text[:min(len(text), room)]), room-len(text)-1
		}
		r.host.Log(levels[int(level)], strings.Join(words, " "))
	}
	return a.Return()
}

func (r *runner) setResp(a lua.Args) lua.Value {
	if len(a.Values) != 1 {
		r.Raise(r.failed("redis.setresp() requires one argument."))
	}
	version, _ := r.ToNumber(a.Values[0])
	if version != 2 && version != 3 {
		r.Raise(r.failed("RESP version must be 2 or 3."))
	}
	r.resp3 = version == 3
	return a.Return()
}

func (r *runner) setRepl(a lua.Args) lua.Value {
	if !a.Opt(1).Is(lua.Number(replicateAll)) {
		r.Raise(r.failed("redis.set_repl() takes only REPL_ALL: Corral replicates every write"))
	}
	return a.Return()
}

// checkCommand is acl_check_cmd.
func (r *runner) checkCommand(a lua.Args) lua.Value {
	name := a.Text(1)
	r.Step(20 + len(name))
	if !r.host.Knows(name) {
		r.Raise(r.failed("Invalid command passed to redis.acl_check_cmd()"))
	}
	if !r.host.Limited() {
		return lua.Bool(true)
	}
	if !r.takeArgs(a) {
		r.Raise(r.failed(errArgTypes))
	}
	allowed, steps := r.host.Allows(r.args)
	r.Step(steps)
	return lua.Bool(allowed)
}
