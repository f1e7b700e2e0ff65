package commands

import (
	"slices"
	"strings"
)

// An Argument is part of a usage line, in the terms of COMMAND DOCS.
type Argument struct {
	Name  string
	Type  string // key, string, pure-token, oneof or block
	Token string // the keyword that comes first, if any
	Flags []string
	Parts []Argument
}

var spaceSigns = strings.NewReplacer("[", " [ ", "]", " ] ", "<", " < ", ">", " > ", "|", " | ")

// ParseUsage reads a Command's Args. A word in capitals is a keyword, [brackets]
// are optional, <angles> group, a|b is a choice, and "x [x ...]" repeats.
func ParseUsage(usage string) []Argument {
	words := strings.Fields(spaceSigns.Replace(usage))
	return parseChoice(&words)
}

// parseChoice reads up to a closing bracket, and consumes it.
func parseChoice(words *[]string) []Argument {
	var choices, sequence []Argument
	for len(*words) > 0 {
		word := (*words)[0]
		*words = (*words)[1:]
		if word == "]" || word == ">" {
			break
		}
		switch word {
		case "|":
			choices, sequence = append(choices, group(sequence)), nil
		case "<":
			sequence = append(sequence, group(parseChoice(words)))
		case "[":
			sequence = addOptional(sequence, parseChoice(words))
		default:
			sequence = append(sequence, parseWord(word))
		}
	}
	if choices == nil {
		return sequence
	}
	choice := Argument{Name: "choice", Type: "oneof", Parts: append(choices, group(sequence))}
	if first := &choice.Parts[0]; first.Name == "duration" { // "STALE duration|FOREVER"
		choice.Token, first.Token = first.Token, ""
	}
	return []Argument{choice}
}

func parseWord(word string) Argument {
	switch {
	case word == "..." || word == "N%" || strings.ToUpper(word) != word && !strings.HasPrefix(word, "key"):
		return Argument{Name: word, Type: "string"}
	case strings.HasPrefix(word, "key"):
		return Argument{Name: word, Type: "key"}
	}
	return Argument{Name: strings.ToLower(word), Type: "pure-token", Token: word}
}

func addOptional(sequence, inside []Argument) []Argument {
	flags, n := []string{"optional"}, len(inside)-1
	if n > 0 && inside[n].Name == "..." {
		flags, inside = append(flags, "multiple"), inside[:n]
		sameName := func(a, b Argument) bool { return a.Name == b.Name }
		if before := len(sequence) - n; before >= 0 && slices.EqualFunc(sequence[before:], inside, sameName) {
			flags, sequence = flags[1:], sequence[:before]
		}
	}
	arg := group(inside)
	arg.Flags = append(arg.Flags, flags...)
	return append(sequence, arg)
}

// group makes one argument of several. A leading keyword becomes its token.
func group(parts []Argument) Argument {
	if len(parts) == 1 {
		return parts[0]
	}
	if len(parts) > 1 && parts[0].Type == "pure-token" && parts[0].Flags == nil {
		if rest := group(parts[1:]); rest.Token == "" && !slices.Contains(rest.Flags, "optional") {
			rest.Token = parts[0].Token
			return rest
		}
	}
	return Argument{Name: "group", Type: "block", Parts: parts}
}
