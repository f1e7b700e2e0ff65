// Package grammar makes random Redis commands from the patterns in commands.txt. Most are
// valid, and work on a few keys of the right types.
package grammar

import (
	_ "embed"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// A Command is its name and its arguments.
type Command []string

// Name is in capitals.
func (c Command) Name() string { return strings.ToUpper(c[0]) }

// Has reports whether one of the arguments is this keyword.
func (c Command) Has(keyword string) bool {
	return slices.ContainsFunc(c[1:], func(arg string) bool { return strings.EqualFold(arg, keyword) })
}

// A pattern is a tree: a word, or a bracket around alternatives.
type pattern struct {
	word         string
	alternatives [][]pattern
}

// parsePattern reads what follows an opening bracket, up to the closing one.
func parsePattern(bracket string, words []string) (p pattern, rest []string) {
	p = pattern{bracket, [][]pattern{nil}}
	for len(words) > 0 {
		next := pattern{word: words[0]}
		switch words = words[1:]; next.word {
		case ")", "]", "}":
			return p, words
		case "|":
			p.alternatives = append(p.alternatives, nil)
			continue
		case "(", "[", "{", "*{", "#{", "={":
			next, words = parsePattern(next.word, words)
		}
		last := &p.alternatives[len(p.alternatives)-1]
		*last = append(*last, next)
	}
	return p, nil
}

//go:embed commands.txt
var source string

// patterns returns each pattern as many times as its weight.
var patterns = sync.OnceValue(func() (all []pattern) {
	for line := range strings.Lines(source) {
		if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
			weight, err := strconv.Atoi(words[0])
			if err != nil {
				panic(err)
			}
			p, _ := parsePattern("(", words[1:])
			all = append(all, slices.Repeat([]pattern{p}, weight)...)
		}
	}
	return all
})

// A Generator makes random commands.
type Generator struct {
	*rand.Rand
	// Large allows for collections that outgrow their compact form.
	Large bool
	// Accept, if set, chooses the commands that may be made.
	Accept func(Command) bool

	draft   []Command
	counted int
}

// Next returns the commands of one pattern.
func (g *Generator) Next() (commands []Command) {
	g.draft = []Command{nil}
	g.expand(patterns()[g.IntN(len(patterns()))])
	for _, c := range g.draft {
		if len(c) == 0 {
			continue
		}
		name, protected := strings.CutPrefix(c[0], "!")
		c[0] = name
		if !protected && g.IntN(7) == 0 {
			c = g.damage(c)
		}
		if g.Accept != nil && !g.Accept(c) {
			return g.Next()
		}
		commands = append(commands, c)
	}
	return commands
}

func (g *Generator) emit(word string) {
	g.draft[len(g.draft)-1] = append(g.draft[len(g.draft)-1], word)
}

func (g *Generator) expand(p pattern) {
	switch {
	case p.alternatives != nil:
		for range g.repeats(p.word) {
			for _, part := range p.alternatives[g.IntN(len(p.alternatives))] {
				g.expand(part)
			}
		}
	case p.word == ";":
		g.draft = append(g.draft, nil)
	case p.word[0] == '<':
		g.emit(g.draw(strings.Trim(p.word, "<>")))
	default:
		g.emit(p.word)
	}
}

func (g *Generator) repeats(bracket string) int {
	switch bracket {
	case "[":
		return g.IntN(2)
	case "{":
		return 1 + g.IntN(3)
	case "*{":
		if g.Large && g.IntN(8) == 0 {
			return 1 + g.IntN(400)
		}
		return 1 + g.IntN(6)
	case "#{":
		g.counted = 1 + g.IntN(3)
		g.emit(strconv.Itoa(g.counted))
		return g.counted
	case "={":
		return g.counted
	}
	return 1
}

// damage makes one of the slips that a caller might.
func (g *Generator) damage(c Command) Command {
	if len(c) == 1 {
		return append(c, g.draw("junk"))
	}
	i, j := 1+g.IntN(len(c)-1), 1+g.IntN(len(c)-1)
	switch g.IntN(9) {
	case 0:
		return slices.Delete(c, i, i+1)
	case 1:
		return c[:i]
	case 2:
		return slices.Insert(c, i+1, g.draw("junk"))
	case 3:
		return append(c, c[i:]...)
	case 4:
		c[i], c[j] = c[j], c[i]
	case 5:
		c[0], c[i] = strings.ToLower(c[0]), strings.ToLower(c[i])
	case 6:
		c[i], c[j] = g.draw("junk"), g.draw("junk")
	default:
		c[i] = g.draw("junk")
	}
	return c
}
