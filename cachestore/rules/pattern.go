package rules

import (
	"regexp"
	"regexp/syntax"
	"strconv"
	"strings"
)

// MaxMatchSteps bounds a pattern's size times the bytes of an item, which is what one
// match can cost.
const MaxMatchSteps = 1 << 21

// patternToken finds the next part of a regular expression. Its groups are a repeat's
// least count, its comma and its greatest count.
var patternToken = regexp.MustCompile(`(?s)` + strings.Join([]string{
	`\\Q.*?(?:\\E|$)`,
	`\\[pPx]\{[^}]*\}`,
	`\\.`,
	`\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]])*\]`,
	`\(\?(?:[a-zA-Z-]*[:)]|P?<\w+>)`,
	`\{(0|[1-9]\d*)(?:(,)(0|[1-9]\d*)?)?\}`,
	`.`,
}, "|"))

// PatternSize measures a valid regular expression with its counted repeats written out,
// which is about the steps that it takes to match one byte.
func (v Version) PatternSize(pattern string) int {
	if v == V1 {
		return compiledSize(pattern)
	}
	size, last := 2, 0 // last is the size of what a repeat would apply to
	var opened []int   // the size at the start of each open group
	for _, match := range patternToken.FindAllStringSubmatch(pattern, -1) {
		switch token := match[0]; {
		case token == `\Q\E` || strings.HasPrefix(token, "(?") && strings.HasSuffix(token, ")"):
			// Empty text and flags match nothing, so a repeat applies to what is before them.
		case token[0] == '(':
			opened = append(opened, size)
			if !strings.HasSuffix(token, ":") {
				size += 2 // it captures
			}
		case token == ")" && len(opened) > 0:
			size = max(size, opened[len(opened)-1]+1)
			last, opened = size-opened[len(opened)-1], opened[:len(opened)-1]
		case match[1] != "":
			repeated := repeatSize(last, match[1], match[2] != "", match[3])
			size, last = size-last+repeated, repeated
		case token == "*" || token == "+" || token == "?" || token == "|":
			size, last = size+2, last+2
		case strings.HasPrefix(token, `\Q`):
			size, last = size+len(token), 1
		default:
			size, last = size+1, 1
		}
	}
	return size
}

// repeatSize counts each copy of an operand, and a choice for each that is optional.
func repeatSize(operand int, least string, ranged bool, greatest string) int {
	copies, _ := strconv.Atoi(least)
	optional := 0
	if most, err := strconv.Atoi(greatest); err == nil {
		optional = most - copies
	} else if ranged {
		optional, operand = 1, operand+1
	}
	return max(copies*operand+optional*(operand+1), 1)
}

// compiledSize is the measure of rules 1, which a new version of Go may change. The
// golden log of those rules would show that.
func compiledSize(pattern string) int {
	parsed, _ := syntax.Parse(pattern, syntax.Perl) // it is valid
	program, _ := syntax.Compile(parsed.Simplify())
	return len(program.Inst)
}
