package acl

import (
	"errors"
	"fmt"
	"strings"

	"github.com/corral-cache/corral/commands"
)

// MaxEncoded bounds a user's name and rules, which go into the log with each script that writes.
const MaxEncoded = 16 << 10

// ErrNoRule is for a word that is not about commands, keys or channels.
var ErrNoRule = errors.New("not a rule")

var (
	accessMarks = map[commands.Access]string{commands.ReadAccess: "%R~", commands.WriteAccess: "%W~", commands.FullAccess: "~"}
	accessNames = map[string]commands.Access{
		"": commands.FullAccess, "%rw": commands.FullAccess, "%wr": commands.FullAccess, "%r": commands.ReadAccess, "%w": commands.WriteAccess,
	}
	aliases = map[string]string{"allkeys": "~*", "allchannels": "&*", "allcommands": "+@all", "nocommands": "-@all"}
)

// A Builder makes Rights of rules, in their order. Its zero value allows nothing.
type Builder struct {
	// CheckName, if it is set, refuses the name of a command that does not exist.
	CheckName func(name string) error

	rights Rights
	size   int
}

// Decode reads what Encoded returned.
func Decode(encoded string) (*Rights, error) {
	user, rules, _ := strings.Cut(encoded, " ")
	var b Builder
	for rule := range strings.SplitSeq(rules, " ") {
		if err := b.Add(rule); err != nil {
			return nil, err
		}
	}
	return b.Rights(user)
}

// Rights returns what the rules so far give to the user of this name.
func (b *Builder) Rights(user string) (*Rights, error) {
	r := b.rights
	r.user = user
	r.encoded = r.encode()
	if len(r.encoded) > MaxEncoded {
		return nil, errTooLong
	}
	return &r, nil
}

var errTooLong = fmt.Errorf("a user's rules are over the limit of %d bytes", MaxEncoded)

// Add applies one rule.
func (b *Builder) Add(rule string) error {
	b.size += len(rule)
	if b.size > MaxEncoded {
		return errTooLong
	}
	word := strings.ToLower(rule)
	if alias, has := aliases[word]; has {
		rule, word = alias, alias
	}
	switch r := &b.rights; {
	case word == "resetkeys":
		r.keys = nil
	case word == "resetchannels":
		r.channels = nil
	case strings.HasPrefix(rule, "+") || strings.HasPrefix(rule, "-"):
		return b.addCommands(word)
	case strings.HasPrefix(rule, "~") || strings.HasPrefix(rule, "%"):
		mark, text, cut := strings.Cut(rule, "~")
		access, known := accessNames[strings.ToLower(mark)]
		if !known || !cut {
			return errors.New("a key pattern starts with ~, %R~, %W~ or %RW~")
		}
		return addPattern(&r.keys, text, access)
	case strings.HasPrefix(rule, "&"):
		return addPattern(&r.channels, rule[1:], commands.FullAccess)
	case strings.HasPrefix(rule, "("):
		return errors.New("selectors, in parentheses, are not supported: give each set of rights a user of its own")
	default:
		return ErrNoRule
	}
	return nil
}

func (b *Builder) addCommands(text string) error {
	rule := commandRule{text: text, allows: text[0] == '+'}
	category, isCategory := strings.CutPrefix(text[1:], "@")
	switch {
	case text == "-@all":
		b.rights.commands = nil
		return nil
	case text == "+@all":
		b.rights.commands = nil
		rule.categories = everyCategory
	case isCategory:
		rule.categories = commands.CategoriesNamed(category)
		if rule.categories == 0 {
			return fmt.Errorf("there is no category %.40q; ACL CAT lists them", category)
		}
	default:
		rule.name = text[1:]
		if b.CheckName != nil {
			if err := b.CheckName(rule.name); err != nil {
				return err
			}
		}
	}
	b.rights.commands = append(b.rights.commands, rule)
	return nil
}

// addPattern adds to the access of a pattern that is there already, as Redis does.
func addPattern(patterns *[]pattern, text string, access commands.Access) error {
	for i := range *patterns {
		if p := &(*patterns)[i]; p.text == text {
			p.access |= access
			return nil
		}
	}
	glob, err := commands.CompileGlob([]byte(text))
	if err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "ERR "))
	}
	*patterns = append(*patterns, pattern{text, glob, access})
	return nil
}
