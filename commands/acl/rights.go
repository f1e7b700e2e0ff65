// Package acl is the part of Redis's ACL rules that says what a user may do: commands, keys and
// channels. The state machine needs that for scripts. Who the users are is in server/access.
package acl

import (
	"slices"
	"strings"

	"github.com/corral-cache/corral/commands"
)

// Rights are those of one user. They do not change, so any goroutine may use them.
type Rights struct {
	user     string
	encoded  string
	commands []commandRule // the last that fits a command decides
	keys     []pattern
	channels []pattern
}

// A commandRule allows or forbids the command of a name, with its subcommands, or some categories.
type commandRule struct {
	text       string
	allows     bool
	name       string
	categories commands.Categories
}

// A pattern is that of some keys or channels.
type pattern struct {
	text   string
	glob   *commands.Glob
	access commands.Access
}

const everyCategory = ^commands.Categories(0)

// rulesPerStep is how many rules about commands a script passes for the price of one step.
const rulesPerStep = 4

// Unlimited reports whether the user may do everything, and so need not be checked.
func (r *Rights) Unlimited() bool {
	everyKey, _ := r.Meets(commands.Need{Of: commands.OfPrefix, Access: commands.FullAccess})
	forbids := slices.ContainsFunc(r.commands, func(rule commandRule) bool { return !rule.allows })
	return everyKey && r.hasEveryChannel() && !forbids && len(r.commands) > 0 && r.commands[0].categories == everyCategory
}

// Check returns why a call is denied, or nil, and what finding that out cost.
func (r *Rights) Check(cmd *commands.Command, args [][]byte) (denial *commands.Denial, steps int) {
	steps = len(r.commands) / rulesPerStep
	if !r.runs(cmd) {
		return &commands.Denial{User: r.user, Cmd: cmd}, steps
	}
	unmet, found := cmd.FirstUnmet(args, func(need commands.Need) bool {
		met, cost := r.Meets(need)
		steps += cost
		return met
	})
	if found {
		return &commands.Denial{User: r.user, Cmd: cmd, Unmet: unmet}, steps
	}
	return nil, steps
}

func (r *Rights) runs(cmd *commands.Command) bool {
	if cmd.Is(commands.NoAuth) {
		return true
	}
	for i := range slices.Backward(r.commands) {
		if rule := &r.commands[i]; rule.categories&cmd.Categories != 0 || rule.name == cmd.Name || rule.name != "" && rule.name == cmd.Parent {
			return rule.allows
		}
	}
	return false
}

// Meets reports whether the user has one right. As in Redis, one pattern must give all of the
// access that is needed, and a subscription's pattern must be one of the user's to the letter.
func (r *Rights) Meets(need commands.Need) (met bool, steps int) {
	patterns := r.keys
	switch need.Of {
	case commands.OfChannel:
		patterns = r.channels
	case commands.OfSubscription:
		same := func(p pattern) bool { return p.text == string(need.Name) }
		return r.hasEveryChannel() || slices.ContainsFunc(r.channels, same), len(r.channels)
	}
	for i := range patterns {
		p := &patterns[i]
		steps += 1 + p.glob.Steps(need.Name)
		// A pattern that ends in * and matches a prefix matches all that starts with it.
		if p.access&need.Access == need.Access && (need.Of != commands.OfPrefix || p.glob.EndsInStar()) && p.glob.Match(need.Name) {
			return true, steps
		}
	}
	return false, steps
}

func (r *Rights) hasEveryChannel() bool {
	return slices.ContainsFunc(r.channels, func(p pattern) bool { return p.text == "*" })
}

// Encoded returns the user's name and then the rules, for Decode.
func (r *Rights) Encoded() string { return r.encoded }

// Rules returns the rules in their plainest form, as ACL LIST shows them.
func (r *Rights) Rules() string { return r.encoded[len(r.user)+1:] }

// Patterns counts the patterns of keys and channels.
func (r *Rights) Patterns() int { return len(r.keys) + len(r.channels) }

func (r *Rights) encode() string {
	words := []string{r.user}
	for _, p := range r.keys {
		words = append(words, accessMarks[p.access]+p.text)
	}
	if !r.hasEveryChannel() {
		words = append(words, "resetchannels")
	}
	for _, p := range r.channels {
		words = append(words, "&"+p.text)
	}
	if len(r.commands) == 0 || r.commands[0].categories != everyCategory {
		words = append(words, "-@all")
	}
	for _, rule := range r.commands {
		words = append(words, rule.text)
	}
	return strings.Join(words, " ")
}
