package stdlib

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/corral-cache/corral/commands/script/lua"
)

// A directive is what follows a % in a format.
type directive struct {
	flags, width string
	precision    string // with its dot
	verb         byte
}

func format(a lua.Args) lua.Value {
	rest, out := a.Text(1), a.NewBuffer()
	for arg := 1; ; {
		plain, after, found := strings.Cut(rest, "%")
		out.Add(plain)
		if !found {
			return out.Value()
		}
		if strings.HasPrefix(after, "%") {
			out.Add("%")
			rest = after[1:]
			continue
		}
		arg++
		if arg > len(a.Values) {
			a.Bad(arg, "no value")
		}
		var d directive
		d, rest = parseDirective(a, after)
		a.Step(50)
		out.Add(d.apply(a, arg))
	}
}

// span cuts the leading bytes of text that are in set.
func span(text, set string) (head, rest string) {
	rest = strings.TrimLeft(text, set)
	return text[:len(text)-len(rest)], rest
}

const digits = "0123456789"

func parseDirective(a lua.Args, text string) (d directive, rest string) {
	d.flags, rest = span(text, "-+ #0")
	d.width, rest = span(rest, digits)
	if strings.HasPrefix(rest, ".") {
		d.precision, rest = span(rest[1:], digits)
		d.precision = "." + d.precision
	}
	a.Step(len(text) - len(rest))
	switch {
	case len(d.flags) > 5:
		a.Errorf("invalid format (repeated flags)")
	case len(d.width) > 2 || len(d.precision) > 3:
		a.Errorf("invalid format (width or precision too long)")
	case rest == "":
		a.Errorf("invalid option '%%' to 'format'")
	}
	d.verb = rest[0]
	return d, rest[1:]
}

func (d directive) apply(a lua.Args, arg int) string {
	switch d.verb {
	case 'c':
		return d.pad(string([]byte{byte(a.Int(arg))}))
	case 'd', 'i':
		return d.print('d', lua.Truncate(a.Number(arg)))
	case 'u':
		return d.print('d', unsigned(a.Number(arg)))
	case 'o', 'x', 'X':
		return d.print(d.verb, unsigned(a.Number(arg)))
	case 'e', 'E', 'f', 'g', 'G':
		return d.float(a, a.Number(arg))
	case 'q':
		return quote(a, a.Text(arg))
	case 's':
		text := a.Text(arg)
		if d.precision != "" {
			n, _ := strconv.Atoi(d.precision[1:])
			text = text[:min(n, len(text))]
		}
		return d.pad(text)
	}
	a.Errorf("invalid option '%%%c' to 'format'", d.verb)
	return ""
}

// unsigned converts as C does on amd64, where a negative number wraps around.
func unsigned(n float64) uint64 {
	if n >= 1<<63 {
		return uint64(lua.Truncate(n-1<<63)) ^ 1<<63
	}
	return uint64(lua.Truncate(n))
}

func (d directive) print(verb byte, v any) string {
	return fmt.Sprintf("%"+d.flags+d.width+d.precision+string(rune(verb)), v)
}

func (d directive) float(a lua.Args, n float64) string {
	if math.IsInf(n, 0) || math.IsNaN(n) {
		return d.pad(lua.FormatNumber(n))
	}
	if n != 0 {
		a.StepDigits(n)
	}
	if d.precision == "" {
		d.precision = ".6"
	}
	return d.print(d.verb, n)
}

// pad counts bytes, where package fmt would count characters.
func (d directive) pad(text string) string {
	width, _ := strconv.Atoi("0" + d.width)
	padding := strings.Repeat(" ", max(width-len(text), 0))
	if strings.Contains(d.flags, "-") {
		return text + padding
	}
	return padding + text
}

func quote(a lua.Args, text string) string {
	out := a.NewBuffer()
	addQuoted(a.State, out, text, func(b byte) string {
		switch b {
		case '"', '\\', '\n':
			return `\` + string(rune(b))
		case '\r':
			return `\r`
		case 0:
			return `\000`
		}
		return ""
	})
	quoted, _ := out.Value().AsString()
	return quoted
}

// addQuoted adds text in double quotes. A byte stands for itself where escape gives "".
func addQuoted(s *lua.State, out *lua.Buffer, text string, escape func(byte) string) {
	s.Step(len(text))
	out.Add(`"`)
	start := 0
	for i := range len(text) {
		if escaped := escape(text[i]); escaped != "" {
			s.Step(8)
			out.Add(text[start:i], escaped)
			start = i + 1
		}
	}
	out.Add(text[start:], `"`)
}
