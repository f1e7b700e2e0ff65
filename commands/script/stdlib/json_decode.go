package stdlib

import (
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/corral-cache/corral/commands/script/lua"
)

func jsonDecode(a lua.Args) lua.Value {
	if len(a.Values) != 1 {
		a.Bad(1, "expected 1 argument")
	}
	d := &jsonDecoder{State: a.State, text: a.Text(1)}
	v := d.value(d.next(), 1)
	d.expect(d.next(), "T_END", "the end")
	return v
}

type jsonDecoder struct {
	*lua.State
	text string
	at   int
}

// A token's kind is cjson's name for it, or what is wrong with it.
type token struct {
	kind  string
	at    int
	value lua.Value
}

func (d *jsonDecoder) expect(t token, kind, wanted string) {
	if t.kind != kind {
		d.Errorf("Expected %s but found %s at character %d", wanted, t.kind, t.at+1)
	}
}

func (d *jsonDecoder) value(t token, depth int) lua.Value {
	switch {
	case !t.value.IsNil():
		return t.value
	case t.kind != "T_ARR_BEGIN":
		d.expect(t, "T_OBJ_BEGIN", "value")
	}
	if depth > maxNesting {
		d.Errorf("Found too many nested data structures (%d) at character %d", depth, d.at)
	}
	table, isArray, end, wanted := d.NewTable(0, 0), t.kind == "T_ARR_BEGIN", "T_OBJ_END", "comma or object end"
	if isArray {
		end, wanted = "T_ARR_END", "comma or array end"
	}
	t = d.next()
	if t.kind == end {
		return table.Value()
	}
	for ; ; t = d.next() {
		if isArray {
			d.Append(table, d.value(t, depth+1))
		} else {
			d.expect(t, "T_STRING", "object key string")
			d.expect(d.next(), "T_COLON", "colon")
			d.RawSet(table, t.value, d.value(d.next(), depth+1))
		}
		t = d.next()
		if t.kind == end {
			return table.Value()
		}
		d.expect(t, "T_COMMA", wanted)
	}
}

func (d *jsonDecoder) next() token {
	space, rest := span(d.text[d.at:], " \t\n\r")
	d.Step(8 + len(space))
	d.at += len(space)
	if rest == "" {
		return token{kind: "T_END", at: d.at}
	}
	if i := strings.IndexByte("{}[]:,", rest[0]); i >= 0 {
		return d.take(1, [...]string{"T_OBJ_BEGIN", "T_OBJ_END", "T_ARR_BEGIN", "T_ARR_END", "T_COLON", "T_COMMA"}[i], lua.Value{})
	}
	switch {
	case rest[0] == '"':
		return d.quoted()
	case strings.HasPrefix(rest, "true"):
		return d.take(4, "T_BOOLEAN", lua.Bool(true))
	case strings.HasPrefix(rest, "false"):
		return d.take(5, "T_BOOLEAN", lua.Bool(false))
	case strings.HasPrefix(rest, "null"):
		return d.take(4, "T_NULL", lua.Null())
	}
	numeral, _ := span(rest, digits+"+-.abcdefxintyABCDEFXINTY") // cjson also takes hex, inf and nan
	if n, ok := d.ToNumber(lua.String(numeral)); ok && rest[0] != '.' {
		return d.take(len(numeral), "T_NUMBER", lua.Number(n))
	} else if rest[0] == '-' || isDigit(rest[0]) {
		return token{kind: "invalid number", at: d.at}
	}
	return token{kind: "invalid token", at: d.at}
}

func (d *jsonDecoder) take(n int, kind string, value lua.Value) token {
	d.at += n
	return token{kind, d.at - n, value}
}

func (d *jsonDecoder) quoted() token {
	start := d.at
	var out *lua.Buffer // nil until there is an escape
	for d.at++; ; {
		rest := d.text[d.at:]
		n := strings.IndexAny(rest, `"\`)
		if n < 0 {
			d.Step(len(rest) / 2)
			return token{kind: "unexpected end of string", at: len(d.text)}
		}
		d.Step(12 + n/2)
		d.at += n
		if rest[n] == '"' && out == nil {
			d.at++
			return token{"T_STRING", start, lua.String(rest[:n])}
		} else if out == nil {
			out = d.NewBuffer()
		}
		out.Add(rest[:n])
		if rest[n] == '"' {
			d.at++
			return token{"T_STRING", start, out.Value()}
		}
		text, size := unescape(rest[n:])
		if size == 0 {
			return token{kind: text, at: d.at}
		}
		out.Add(text)
		d.at += size
	}
}

// unescape reads the escape at the start of text. With a size of 0, it says what is wrong.
func unescape(text string) (meaning string, size int) {
	if len(text) > 1 && text[1] != 'u' {
		if i := strings.IndexByte(jsonEscapes, text[1]); i >= 0 {
			return jsonEscaped[i : i+1], 2
		}
	}
	if !strings.HasPrefix(text, `\u`) {
		return "invalid escape code", 0
	}
	switch r := codeUnit(text); {
	case r >= 0 && !utf16.IsSurrogate(r):
		return string(r), 6
	case r >= 0:
		r = utf16.DecodeRune(r, codeUnit(text[6:]))
		if r != utf8.RuneError {
			return string(r), 12
		}
	}
	return "invalid unicode escape code", 0
}

// codeUnit reads \uXXXX, or returns -1.
func codeUnit(text string) rune {
	if len(text) >= 6 && strings.HasPrefix(text, `\u`) {
		if n, err := strconv.ParseUint(text[2:6], 16, 16); err == nil {
			return rune(n)
		}
	}
	return -1
}
