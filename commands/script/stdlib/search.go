package stdlib

import (
	"strings"

	"github.com/corral-cache/corral/commands/script/lua"
)

// search returns the first match from start on; if anchored, only one at start.
func (m *matcher) search(start int, pattern string, anchored bool) (whole capture, found bool) {
	m.Step(12)
	for ; start <= len(m.text); start++ {
		if end := m.at(start, pattern); end != noMatch || anchored {
			return capture{start, end}, end != noMatch
		}
	}
	return capture{}, false
}

// captured returns capture n. The whole match stands in where the pattern has none.
func (m *matcher) captured(n int, whole capture) lua.Value {
	c := whole
	if n < len(m.captures) {
		c = m.captures[n]
	} else if n > 0 {
		m.Errorf("invalid capture index")
	}
	m.Step(8)
	switch c.end {
	case unfinished:
		m.Errorf("unfinished capture")
	case positionOnly:
		return lua.Number(c.start + 1)
	}
	return lua.String(m.text[c.start:c.end])
}

func (m *matcher) allCaptured(whole capture) []lua.Value {
	all := make([]lua.Value, max(len(m.captures), 1))
	for n := range all {
		all[n] = m.captured(n, whole)
	}
	return all
}

// searchArgs reads the arguments of find and match.
func searchArgs(a lua.Args) (m *matcher, pattern string, start int) {
	text := a.Text(1)
	return &matcher{State: a.State, text: text}, a.Text(2), min(max(offset(a.OptInt(3, 1), text)-1, 0), len(text))
}

func find(a lua.Args) lua.Value {
	m, pattern, start := searchArgs(a)
	a.Step(len(pattern))
	if a.Opt(4).True() || !strings.ContainsAny(pattern, "^$*+?.([%-") {
		return findPlain(a, m.text, pattern, start)
	}
	pattern, anchored := strings.CutPrefix(pattern, "^")
	whole, found := m.search(start, pattern, anchored)
	if !found {
		return lua.Value{}
	}
	a.Push(lua.Number(whole.start + 1))
	a.Push(lua.Number(whole.end))
	return a.Return(m.allCaptured(whole)[:len(m.captures)]...)
}

func findPlain(a lua.Args, text, wanted string, start int) lua.Value {
	i := strings.Index(text[start:], wanted)
	if i < 0 {
		a.Step(8 + (len(text)-start)/2)
		return lua.Value{}
	}
	a.Step(8 + i/2)
	return a.Return(lua.Number(start+i+1), lua.Number(start+i+len(wanted)))
}

func match(a lua.Args) lua.Value {
	m, pattern, start := searchArgs(a)
	pattern, anchored := strings.CutPrefix(pattern, "^")
	if whole, found := m.search(start, pattern, anchored); found {
		return a.Return(m.allCaptured(whole)...)
	}
	return lua.Value{}
}

func gmatch(a lua.Args) lua.Value {
	text, pattern, start := a.Text(1), a.Text(2), 0
	a.Step(24)
	a.Alloc(128)
	return lua.NewFunction("(for generator)", func(a lua.Args) lua.Value {
		m := &matcher{State: a.State, text: text}
		whole, found := m.search(start, pattern, false)
		if !found {
			return a.Return()
		}
		start = max(whole.end, whole.start+1)
		return a.Return(m.allCaptured(whole)...)
	})
}

func gsub(a lua.Args) lua.Value {
	m, out := &matcher{State: a.State, text: a.Text(1)}, a.NewBuffer()
	pattern, anchored := strings.CutPrefix(a.Text(2), "^")
	with, most := a.Opt(3), a.OptInt(4, len(m.text)+1)
	if kind := with.Type(); kind != "string" && kind != "number" && kind != "table" && kind != "function" {
		a.Bad(3, "string/function/table expected")
	}
	if anchored {
		most = min(most, 1)
	}
	n, copied := 0, 0
	for start := 0; n < most; n++ {
		whole, found := m.search(start, pattern, anchored)
		if !found {
			break
		}
		out.Add(m.text[copied:whole.start])
		m.replace(out, whole, with)
		copied, start = whole.end, max(whole.end, whole.start+1)
	}
	out.Add(m.text[copied:])
	return a.Return(out.Value(), lua.Number(n))
}

func (m *matcher) replace(out *lua.Buffer, whole capture, with lua.Value) {
	if template, ok := m.ToText(with); ok {
		m.expand(out, whole, template)
		return
	}
	var v lua.Value
	if with.AsTable() != nil {
		v = m.Index(with, m.captured(0, whole))
	} else {
		v = m.Call(with, m.allCaptured(whole)...)
	}
	text, ok := m.ToText(v)
	if !v.True() {
		text = m.text[whole.start:whole.end]
	} else if !ok {
		m.Errorf("invalid replacement value (a %s)", v.Type())
	}
	out.Add(text)
}

func (m *matcher) expand(out *lua.Buffer, whole capture, template string) {
	for {
		plain, rest, found := strings.Cut(template, "%")
		out.Add(plain)
		if !found || rest == "" {
			return
		}
		template = rest[1:]
		switch {
		case rest[0] == '0':
			out.Add(m.text[whole.start:whole.end])
		case isDigit(rest[0]):
			out.Add(m.Describe(m.captured(int(rest[0]-'1'), whole)))
		default:
			out.Add(rest[:1])
		}
	}
}
