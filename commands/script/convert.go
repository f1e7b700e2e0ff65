package script

import (
	"bytes"
	"errors"
	"strconv"
	"strings"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands/resp"
	"github.com/corral-cache/corral/commands/script/lua"
)

// maxReplyDepth bounds the nesting of a script's result, and so ends any cycle.
const maxReplyDepth = 1000

// wrap returns the table {name = v}, which is how Lua holds most kinds of reply.
func (r *runner) wrap(name string, v lua.Value) lua.Value {
	t := r.NewTable(0, 1)
	r.SetField(t, name, v)
	return t.Value()
}

// read converts the first reply in *data, which the server itself has written, and consumes it.
func (r *runner) read(data *[]byte) lua.Value {
	r.Step(4)
	end := bytes.IndexByte(*data, '\r')
	kind, line := (*data)[0], (*data)[1:end]
	*data = (*data)[end+2:]
	switch kind {
	case '+':
		return r.wrap("ok", r.Copy(line))
	case '-':
		return r.wrap("err", r.errorText(line))
	case '_':
		return lua.Value{}
	case '#':
		return lua.Bool(line[0] == 't')
	case ',':
		n, _ := r.ToNumber(r.Copy(line))
		return r.wrap("double", lua.Number(n))
	}
	n, _ := strconv.ParseInt(string(line), 10, 64)
	switch {
	case kind == ':':
		return lua.Number(n)
	case n < 0:
		return lua.Bool(false)
	case kind != '$' && kind != '=':
		return r.readAggregate(kind, int(n), data)
	}
	text := (*data)[:n]
	*data = (*data)[n+2:]
	if kind == '$' {
		return r.Copy(text)
	}
	verbatim := r.wrap("format", r.Copy(text[:3]))
	r.SetField(verbatim.AsTable(), "string", r.Copy(text[4:]))
	return r.wrap("verbatim_string", verbatim)
}

// errorText charges alike however an error is worded. Rules 1 charge for its length.
func (r *runner) errorText(line []byte) lua.Value {
	const usualLength = 256
	if r.rules == rules.V1 {
		return r.Copy(line)
	}
	r.Alloc(usualLength + rules.MessageSize(len(line)))
	return lua.String(string(line))
}

func (r *runner) readAggregate(kind byte, n int, data *[]byte) lua.Value {
	t := r.NewTable(n, 0)
	for i := range n {
		switch v := r.read(data); kind {
		case '%':
			r.RawSet(t, v, r.read(data))
		case '~':
			r.RawSet(t, v, lua.Bool(true))
		default:
			r.RawSet(t, lua.Number(i+1), v)
		}
	}
	switch kind {
	case '%':
		return r.wrap("map", t.Value())
	case '~':
		return r.wrap("set", t.Value())
	}
	return t.Value()
}

// write converts a script's result to a reply.
func (r *runner) write(out *resp.Writer, v lua.Value, depth int) {
	r.Step(6)
	r.Alloc(32)
	if text, ok := v.AsString(); ok {
		r.Alloc(len(text))
		out.Buf = lua.Reserve(out.Buf, len(text)+32)
		out.Text(text)
	} else if n, ok := v.AsNumber(); ok {
		out.Int(lua.Truncate(n))
	} else if t := v.AsTable(); t != nil {
		r.writeTable(out, t, depth+1)
	} else if r.resp3 && v.Type() == "boolean" {
		out.Bool(v.True())
	} else if v.Is(lua.Bool(true)) {
		out.Int(1)
	} else {
		out.Null()
	}
}

// line returns a field of t that is a string, ready to be sent as one line.
func (r *runner) line(t *lua.Table, name string) (string, bool) {
	text, ok := t.Field(name).AsString()
	r.Alloc(2 * len(text))
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r", " "), "\n", " "), ok
}

func (r *runner) writeTable(out *resp.Writer, t *lua.Table, depth int) {
	r.Step(50)
	if depth > maxReplyDepth {
		r.Abort(errors.New("ERR reached lua stack limit"))
	}
	if !t.IsList() && (r.writeScalar(out, t) || r.writeUnordered(out, t, depth)) {
		return
	}
	elements, n := t.Elements(), 0
	for n < len(elements) && !elements[n].IsNil() {
		n++
	}
	out.Array(n)
	for _, v := range elements[:n] {
		r.write(out, v, depth)
	}
}

// writeScalar writes t if it stands for a reply that holds no others.
func (r *runner) writeScalar(out *resp.Writer, t *lua.Table) bool {
	verbatim := t.Field("verbatim_string").AsTable()
	if text, ok := r.line(t, "err"); ok {
		out.Fail(errors.New(text))
	} else if text, ok := r.line(t, "ok"); ok {
		out.Simple(text)
	} else if n, ok := t.Field("double").AsNumber(); ok {
		out.Double(n)
	} else if text, ok := r.line(t, "big_number"); ok && out.RESP3 {
		out.Raw("(" + text + "\r\n")
	} else if ok {
		out.Text(text)
	} else if text, ok := verbatim.Field("string").AsString(); ok && verbatim.Field("format").Type() == "string" {
		r.Alloc(2 * len(text))
		format, _ := verbatim.Field("format").AsString()
		out.VerbatimAs(format, text)
	} else {
		return false
	}
	return true
}

// writeUnordered writes t if it stands for a map or a set.
func (r *runner) writeUnordered(out *resp.Writer, t *lua.Table, depth int) bool {
	for _, kind := range [...]string{"map", "set"} {
		if content := t.Field(kind).AsTable(); content != nil {
			r.writePairs(out, content, kind == "map", depth)
			return true
		}
	}
	return false
}

func (r *runner) writePairs(out *resp.Writer, t *lua.Table, isMap bool, depth int) {
	n := 0
	for range r.Pairs(t) {
		n++
	}
	if isMap {
		out.Map(n)
	} else {
		out.Set(n)
	}
	for key, value := range r.Pairs(t) {
		r.write(out, key, depth)
		if isMap {
			r.write(out, value, depth)
		}
	}
}
