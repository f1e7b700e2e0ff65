//go:build external

package differential

import (
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A command is its name and its arguments.
type command []string

func (c command) name() string { return strings.ToUpper(c[0]) }

func (c command) has(keyword string) bool {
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

// readPatterns returns each pattern as many times as its weight.
func readPatterns(t *testing.T) (patterns []pattern) {
	text, err := os.ReadFile("testdata/commands.txt")
	require.NoError(t, err)
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) > 0 && words[0] != "#" {
			weight, err := strconv.Atoi(words[0])
			require.NoError(t, err)
			p, _ := parsePattern("(", words[1:])
			patterns = append(patterns, slices.Repeat([]pattern{p}, weight)...)
		}
	}
	return patterns
}

// A generator makes random commands.
type generator struct {
	*rand.Rand
	patterns []pattern
	// large allows for collections that outgrow their compact form.
	large bool

	draft   []command
	counted int
}

// next returns the commands of one pattern.
func (g *generator) next() (commands []command) {
	g.draft = []command{nil}
	g.expand(g.patterns[g.IntN(len(g.patterns))])
	for _, c := range g.draft {
		if len(c) == 0 {
			continue
		}
		name, protected := strings.CutPrefix(c[0], "!")
		if c[0] = name; !protected && g.IntN(7) == 0 {
			c = g.damage(c)
		}
		if !repeatable(c) || overflowsInRedis(c) {
			return g.next()
		}
		commands = append(append(commands, c), realign(c)...)
	}
	return commands
}

// realign returns what brings two servers together again after a command.
func realign(c command) []command {
	switch {
	case c.name() == "SPOP" && len(c) > 1:
		return []command{{"SCARD", c[1]}, {"DEL", c[1], "scratch"}}
	case c.name() == "SET" && (c.has("EXAT") || c.has("PXAT")):
		return []command{{"EXISTS", c[1]}} // DBSIZE counts an expired key until it is noticed
	case c.name() == "BITFIELD" && c.has("FAIL"):
		return []command{{"APPEND", c[1], ""}} // Redis hides from WATCH a string that a failed write grew
	}
	return nil
}

func (g *generator) emit(word string) {
	g.draft[len(g.draft)-1] = append(g.draft[len(g.draft)-1], word)
}

func (g *generator) expand(p pattern) {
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

func (g *generator) repeats(bracket string) int {
	switch bracket {
	case "[":
		return g.IntN(2)
	case "{":
		return 1 + g.IntN(3)
	case "*{":
		if g.large && g.IntN(8) == 0 {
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
func (g *generator) damage(c command) command {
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

// repeatable reports whether two Redis servers would agree on a command, and
// survive it.
func repeatable(c command) bool {
	switch name := c.name(); name {
	case "SET", "SETEX", "PSETEX", "GETEX", "EXPIRE", "PEXPIRE":
		timed := name != "SET" || c.has("EX") || c.has("PX")
		return !timed || !slices.ContainsFunc(c, racesTheClock)
	case "SRANDMEMBER", "HRANDFIELD", "ZRANDMEMBER":
		return !c.has(minusMaxInt)
	case "HINCRBYFLOAT", "HSET", "HMSET", "HSETNX":
		return !c.has("1e400") // its 401 digits would cost a small hash its order
	case "SINTERSTORE", "SUNIONSTORE", "SDIFFSTORE":
		return len(c) == 1 || !strings.HasPrefix(c[1], "set") // those have an order to keep
	case "SORT", "SORT_RO":
		// Damage can turn any sort into one that leaves a set in its own order.
		by := slices.Index(c, "BY") + 1
		unsorted := by > 0 && by < len(c) && !strings.Contains(c[by], "*")
		return !unsorted || c.has("STORE") || strings.HasPrefix(c[1], "list") || strings.HasPrefix(c[1], "zset")
	case "ZRANGESTORE":
		return !c.has("BYLEX") || len(c) > 2 && strings.HasPrefix(c[2], "lex")
	default:
		byLex := strings.Contains(name, "LEX") || c.has("BYLEX")
		return !byLex || len(c) > 1 && strings.HasPrefix(c[1], "lex")
	}
}

// racesTheClock reports whether arg, taken as a time to live, might run out
// during the test or be given twice, so that GT and LT depend on timing.
func racesTheClock(arg string) bool {
	n, err := strconv.ParseInt(arg, 10, 64)
	return err == nil && n > 0 && n < 1<<62 && (n < shortestTTL || n == 1<<32)
}
