package stdlib

import (
	"fmt"
	"math"

	"github.com/corral-cache/corral/commands/script/lua"
)

// maxNesting bounds the depth of what is encoded or decoded.
const maxNesting = 1000

// jsonLibrary is cjson with its default settings. It is not encoding/json, which
// would turn bytes that are not UTF-8 into something else.
func jsonLibrary() lua.Library {
	var escapes [256]string
	for b := range byte(0x80) {
		if b < ' ' || b == 0x7f {
			escapes[b] = fmt.Sprintf(`\u%04x`, b)
		}
	}
	for i := range len(jsonEscaped) {
		escapes[jsonEscaped[i]] = `\` + jsonEscapes[i:i+1]
	}
	library := lua.Natives(map[string]lua.Native{
		"decode": jsonDecode,
		"encode": func(a lua.Args) lua.Value {
			if len(a.Values) != 1 {
				a.Bad(1, "expected 1 argument")
			}
			e := jsonEncoder{a.State, a.NewBuffer(), func(b byte) string { return escapes[b] }}
			e.value(a.Values[0], 1)
			return e.out.Value()
		},
	})
	library["null"] = lua.Null()
	return library
}

// Each of jsonEscaped is written as a backslash and its counterpart in jsonEscapes.
const (
	jsonEscaped = "\"\\/\b\f\n\r\t"
	jsonEscapes = `"\/bfnrt`
)

type jsonEncoder struct {
	*lua.State
	out    *lua.Buffer
	escape func(byte) string
}

func (e jsonEncoder) refuse(v lua.Value, why string) {
	e.Errorf("Cannot serialise %s: %s", v.Type(), why)
}

func (e jsonEncoder) value(v lua.Value, depth int) {
	e.Step(4)
	switch v.Type() {
	case "nil", "userdata":
		e.out.Add("null")
	case "string":
		addQuoted(e.State, e.out, e.Describe(v), e.escape)
	case "table":
		e.table(v.AsTable(), depth)
	case "function":
		e.refuse(v, "type not supported")
	default:
		if n, _ := v.AsNumber(); math.IsInf(n, 0) || math.IsNaN(n) {
			e.refuse(v, "must not be NaN or Inf")
		}
		e.out.Add(e.Describe(v))
	}
}

func (e jsonEncoder) table(t *lua.Table, depth int) {
	if depth > maxNesting {
		e.Step(50 * depth)
		e.Errorf("Cannot serialise, excessive nesting (%d)", depth)
	}
	count, last := shape(e.State, t)
	if last > 10 && last > 2*count {
		e.refuse(t.Value(), "excessively sparse array")
	}
	if last <= 0 {
		e.object(t, depth)
		return
	}
	for i, before := 1, "["; i <= last; i, before = i+1, "," {
		e.out.Add(before)
		e.value(e.RawGet(t, lua.Number(i)), depth+1)
	}
	e.out.Add("]")
}

func (e jsonEncoder) object(t *lua.Table, depth int) {
	e.out.Add("{")
	before := ""
	for key, value := range e.Pairs(t) {
		name, ok := e.ToText(key)
		if !ok {
			e.refuse(key, "table key must be a number or string")
		}
		e.out.Add(before)
		addQuoted(e.State, e.out, name, e.escape)
		e.out.Add(":")
		e.value(value, depth+1)
		before = ","
	}
	e.out.Add("}")
}
