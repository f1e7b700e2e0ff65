package stdlib

import (
	"strings"

	"github.com/corral-cache/corral/commands/script/lua"
)

const (
	maxCaptures     = 32
	maxPatternDepth = 200
	noMatch         = -1

	// The ends of captures that have none.
	unfinished   = -1
	positionOnly = -2
)

// A matcher tries a Lua pattern on a text. It backtracks, and pays for every try.
type matcher struct {
	*lua.State
	text     string
	captures []capture
	depth    int
}

type capture struct{ start, end int }

// at returns where a match of pattern that starts at i ends.
func (m *matcher) at(i int, pattern string) int {
	m.captures = m.captures[:0]
	return m.try(i, pattern)
}

func (m *matcher) try(i int, pattern string) int {
	m.depth++
	if m.depth > maxPatternDepth {
		m.Errorf("pattern too complex")
	}
	for i != noMatch && pattern != "" {
		m.Step(3)
		i, pattern = m.advance(i, pattern)
	}
	m.depth--
	return i
}

// advance matches the first item of p, and returns what is left. An item that
// involves a choice matches the rest too.
func (m *matcher) advance(i int, p string) (int, string) {
	switch {
	case p[0] == '(':
		return m.open(i, p[1:]), ""
	case p[0] == ')':
		return m.close(i, p[1:]), ""
	case p == "$":
		return when(i == len(m.text), i), ""
	case p[0] == '%' && len(p) > 1 && p[1] == 'b':
		return m.balanced(i, p[2:])
	case p[0] == '%' && len(p) > 1 && p[1] == 'f':
		return m.frontier(i, p[2:])
	case p[0] == '%' && len(p) > 1 && isDigit(p[1]):
		return m.again(i, int(p[1])-'1'), p[2:]
	}
	class, rest := m.class(p)
	if rest == "" || strings.IndexByte("*+?-", rest[0]) < 0 {
		return when(m.fits(i, class), i+1), rest
	}
	switch rest[0] {
	case '*':
		return m.longest(i, class, 0, len(m.text), rest[1:]), ""
	case '+':
		return m.longest(i, class, 1, len(m.text), rest[1:]), ""
	case '?':
		return m.longest(i, class, 0, 1, rest[1:]), ""
	}
	for ; ; i++ {
		if end := m.try(i, rest[1:]); end != noMatch || !m.fits(i, class) {
			return end, ""
		}
	}
}

func when(matches bool, end int) int {
	if matches {
		return end
	}
	return noMatch
}

func (m *matcher) longest(i int, class string, least, most int, rest string) int {
	n := 0
	for n < most && m.fits(i+n, class) {
		n++
	}
	for ; n >= least; n-- {
		if end := m.try(i+n, rest); end != noMatch {
			return end
		}
	}
	return noMatch
}

func (m *matcher) open(i int, rest string) int {
	n := len(m.captures)
	if n == maxCaptures {
		m.Errorf("too many captures")
	}
	c := capture{i, unfinished}
	if strings.HasPrefix(rest, ")") {
		c.end, rest = positionOnly, rest[1:]
	}
	m.captures = append(m.captures, c)
	end := m.try(i, rest)
	if end == noMatch {
		m.captures = m.captures[:n]
	}
	return end
}

func (m *matcher) close(i int, rest string) int {
	n := len(m.captures) - 1
	for n >= 0 && m.captures[n].end != unfinished {
		n--
	}
	if n < 0 {
		m.Errorf("invalid pattern capture")
	}
	m.captures[n].end = i
	end := m.try(i, rest)
	if end == noMatch {
		m.captures[n].end = unfinished
	}
	return end
}

// again matches the text of an earlier capture.
func (m *matcher) again(i, n int) int {
	if n < 0 || n >= len(m.captures) || m.captures[n].end == unfinished {
		m.Errorf("invalid capture index")
	}
	c := m.captures[n]
	m.Scan(max(c.end-c.start, 0))
	return when(c.end >= 0 && strings.HasPrefix(m.text[i:], m.text[c.start:c.end]), i+c.end-c.start)
}

func (m *matcher) balanced(i int, p string) (int, string) {
	if len(p) < 2 {
		m.Errorf("unbalanced pattern")
	}
	if !strings.HasPrefix(m.text[i:], p[:1]) {
		return noMatch, ""
	}
	for open, j := 1, i+1; j < len(m.text); j++ {
		m.Step(1)
		switch m.text[j] {
		case p[1]:
			open--
			if open == 0 {
				return j + 1, p[2:]
			}
		case p[0]:
			open++
		}
	}
	return noMatch, ""
}

func (m *matcher) frontier(i int, p string) (int, string) {
	if !strings.HasPrefix(p, "[") {
		m.Errorf("missing '[' after '%%f' in pattern")
	}
	set, rest := m.class(p)
	var before, here byte
	if i > 0 {
		before = m.text[i-1]
	}
	if i < len(m.text) {
		here = m.text[i]
	}
	return when(!inSet(before, set) && inSet(here, set), i), rest
}

// class cuts what stands for one character off the front of p.
func (m *matcher) class(p string) (class, rest string) {
	n := 1
	switch p[0] {
	case '%':
		n++
		if len(p) == 1 {
			m.Errorf("malformed pattern (ends with '%%')")
		}
	case '[':
		if strings.HasPrefix(p, "[^") {
			n++
		}
		for first := n; n >= len(p) || p[n] != ']' || n == first; n++ {
			m.Step(1)
			if n >= len(p) {
				m.Errorf("malformed pattern (missing ']')")
			} else if p[n] == '%' {
				n++
			}
		}
		n++
	}
	return p[:n], p[n:]
}

func (m *matcher) fits(i int, class string) bool {
	m.Step(1 + len(class)/2)
	if i >= len(m.text) {
		return false
	}
	switch b := m.text[i]; class[0] {
	case '.':
		return true
	case '%':
		return inClass(b, class[1])
	case '[':
		return inSet(b, class)
	default:
		return b == class[0]
	}
}

func inSet(b byte, set string) bool {
	set, negated := strings.CutPrefix(set[1:len(set)-1], "^")
	for set != "" {
		found, n := b == set[0], 1
		if set[0] == '%' && len(set) > 1 {
			found, n = inClass(b, set[1]), 2
		} else if len(set) > 2 && set[1] == '-' {
			found, n = set[0] <= b && b <= set[2], 3
		}
		set = set[n:]
		if found {
			return !negated
		}
	}
	return negated
}

func isDigit(b byte) bool  { return b-'0' < 10 }
func isLetter(b byte) bool { return b|0x20-'a' < 26 }

// inClass reports whether b matches % and this letter.
func inClass(b, class byte) bool {
	var in bool
	switch class | 0x20 {
	case 'a':
		in = isLetter(b)
	case 'c':
		in = b < ' ' || b == 0x7f
	case 'd':
		in = isDigit(b)
	case 'l':
		in = b-'a' < 26
	case 'p':
		in = b > ' ' && b < 0x7f && !isLetter(b) && !isDigit(b)
	case 's':
		in = b == ' ' || b-'\t' < 5
	case 'u':
		in = b-'A' < 26
	case 'w':
		in = isLetter(b) || isDigit(b)
	case 'x':
		in = isDigit(b) || b|0x20-'a' < 6
	case 'z':
		in = b == 0
	default:
		return b == class
	}
	return in == (class >= 'a')
}
