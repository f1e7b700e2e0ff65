package commands

import (
	"slices"

	"github.com/corral-cache/corral/cachestore/rules"
)

const (
	maxGlob = 64 << 10 // the longest key, with every byte escaped
	// maxSearched bounds what lies between a pattern's first and last star.
	maxSearched = 256
)

// A Glob is one of Redis's patterns: *, ?, [a-c], [^abc], and a backslash to take
// the next byte as it is. It reads each byte of a text at most once, since texts
// and patterns can both be long, and are matched while the writer waits.
type Glob struct {
	head, tail   []element // before the first star, and after the last
	starred      bool
	middle       *search // nil if nothing lies between those two
	classes      []bits256
	CompileSteps int // that compiling took, as a script counts them
}

// An element matches one byte: itself or, from firstClass on, any of a class.
type element uint16

const firstClass = 256

type bits256 [4]uint64

func (s *bits256) add(i byte)      { s[i/64] |= 1 << (i % 64) }
func (s *bits256) has(i byte) bool { return s[i/64]>>(i%64)&1 != 0 }

func (s *bits256) addRange(low, high int) {
	const ones = ^uint64(0)
	for i := low / 64; i <= high/64; i++ {
		s[i] |= ones << max(low-64*i, 0) & (ones >> max(64*i+63-high, 0))
	}
}

// CompileGlob refuses only a pattern that is over a limit.
func CompileGlob(pattern []byte) (*Glob, error) {
	if len(pattern) > maxGlob {
		return nil, Errorf("ERR a pattern of %d bytes is over the limit of %d", len(pattern), maxGlob)
	}
	g := &Glob{CompileSteps: len(pattern)}
	var middle [][]element
	var part []element
	for searched := 0; len(pattern) > 0; {
		if pattern[0] != '*' {
			var e element
			e, pattern = g.parseElement(pattern)
			part = append(part, e)
			continue
		}
		if !g.starred {
			g.head = part
		} else if len(part) > 0 {
			middle, searched = append(middle, part), searched+len(part)
			if searched > maxSearched {
				return nil, Errorf("ERR the pattern is over the limit of %d characters between its first and last *", maxSearched)
			}
		}
		g.starred, part, pattern = true, nil, pattern[1:]
	}
	g.tail = part
	if middle != nil {
		g.middle = g.newSearch(middle)
	}
	return g, nil
}

func (g *Glob) parseElement(p []byte) (e element, rest []byte) {
	var class bits256
	negated := true
	switch {
	case p[0] == '?':
		rest = p[1:]
	case p[0] == '[':
		p, negated = p[1:], len(p) > 1 && p[1] == '^'
		if negated {
			p = p[1:]
		}
		rest = parseClass(p, &class)
	case p[0] == '\\' && len(p) > 1:
		return element(p[1]), p[2:]
	default:
		return element(p[0]), p[1:]
	}
	if negated {
		class = bits256{^class[0], ^class[1], ^class[2], ^class[3]}
	}
	g.classes, g.CompileSteps = append(g.classes, class), g.CompileSteps+8
	return element(firstClass + len(g.classes) - 1), rest
}

// parseClass reads up to the closing bracket, or the end of the pattern.
func parseClass(p []byte, class *bits256) (rest []byte) {
	for len(p) > 0 {
		var low, high byte
		switch {
		case p[0] == '\\' && len(p) > 1:
			low, high, p = p[1], p[1], p[2:]
		case p[0] == ']':
			return p[1:]
		case len(p) > 2 && p[1] == '-':
			low, high, p = min(p[0], p[2]), max(p[0], p[2]), p[3:]
		default:
			low, high, p = p[0], p[0], p[1:]
		}
		class.addRange(int(low), int(high))
	}
	return nil
}

// Searches reports whether a match may read all of a text, and not only its ends.
func (g *Glob) Searches() bool { return g.middle != nil }

// EndsInStar reports whether a match stays one, whatever is added to its end.
func (g *Glob) EndsInStar() bool { return g.starred && len(g.tail) == 0 }

// Match reports whether the pattern matches the whole text.
func (g *Glob) Match(text []byte) bool {
	start, end := len(g.head), len(text)-len(g.tail)
	if end < start || end > start && !g.starred {
		return false
	}
	return g.starts(text, g.head) && g.starts(text[end:], g.tail) && (g.middle == nil || g.middle.finds(text[start:end]))
}

func (g *Glob) starts(text []byte, part []element) bool {
	for i, e := range part {
		if e != element(text[i]) && (e < firstClass || !g.classes[e-firstClass].has(text[i])) {
			return false
		}
	}
	return true
}

// Start returns up to limit bytes with which every match starts.
func (g *Glob) Start(limit int) string {
	first := g.head
	if !g.starred {
		first = g.tail
	}
	var start []byte
	for _, e := range first {
		if e >= firstClass || len(start) == limit {
			break
		}
		start = append(start, byte(e))
	}
	return string(start)
}

// Steps is the most that Match can cost.
func (g *Glob) Steps(text []byte) int {
	if g.Searches() {
		return len(text)
	}
	return min(len(text), len(g.head)+len(g.tail)) / rules.BytesGlobbed
}

// Matches is Match for a command, which must pay for it.
func (c *Call) Matches(g *Glob, text []byte) bool {
	c.Worked(rules.PassSteps + g.Steps(text))
	return g.Match(text)
}

// A search finds parts in order, by the shift-and method: bit i of its state says
// that the text so far ends in a match of the elements up to i.
type search struct {
	accepts [256]bits256 // by byte, the elements that match it
	ends    bits256      // of parts; a star follows, so such a bit stays set
	last    byte
}

func (g *Glob) newSearch(parts [][]element) *search {
	s, n := new(search), 0
	for _, part := range parts {
		n += len(part)
		s.last = byte(n - 1)
		s.ends.add(s.last)
	}
	g.CompileSteps += 500
	for i, e := range slices.Concat(parts...) {
		if e < firstClass {
			s.accepts[e].add(byte(i))
			continue
		}
		for b := range s.accepts {
			if g.classes[e-firstClass].has(byte(b)) {
				s.accepts[b].add(byte(i))
			}
		}
		g.CompileSteps += 128
	}
	return s
}

func (s *search) finds(text []byte) bool {
	var state bits256
	words := state[:s.last/64+1]
	for _, b := range text {
		carry := uint64(1) // a match may start anywhere
		for i, word := range words {
			words[i], carry = (word<<1|carry)&s.accepts[b][i]|word&s.ends[i], word>>63
		}
		if state.has(s.last) {
			return true
		}
	}
	return false
}
