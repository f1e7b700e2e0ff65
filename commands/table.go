package commands

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/corral-cache/corral/cachestore/table"
)

// A Table finds commands by name.
type Table struct {
	All    []*Command // with parents and subcommands
	byName [1024]*Command

	omissions []Omission
}

// NewTable makes a table of these families.
func NewTable(families []Family) *Table {
	t := &Table{omissions: Omissions()}
	for _, family := range families {
		for _, cmd := range family.Commands {
			cmd.Family = family.Name
			t.add(&cmd)
		}
	}
	return t
}

func (t *Table) add(cmd *Command) {
	name, _, isSub := strings.Cut(cmd.Name, "|")
	slot := t.slot([]byte(name))
	cmd.Categories, cmd.needs = categoriesOf(cmd), needsOf(cmd)
	switch {
	case isSub && *slot == nil:
		t.add(&Command{Name: name, Family: cmd.Family, Arity: -2, Summary: "Groups the " + strings.ToUpper(name) + " subcommands."})
		(*slot).Categories = CategoriesNamed("slow") // it cannot be called alone
		fallthrough
	case isSub:
		cmd.Parent = name
		(*slot).Subs = append((*slot).Subs, cmd)
		if len((*slot).Subs) == 1 {
			t.addHelp(*slot)
		}
	case *slot != nil:
		panic("commands: " + name + " is declared twice")
	default:
		*slot = cmd
	}
	cmd.ID, t.All = len(t.All), append(t.All, cmd)
}

func (t *Table) addHelp(parent *Command) {
	t.add(&Command{
		Name: parent.Name + "|help", Family: parent.Family, Arity: 2, Flags: Stateless, Summary: "Lists the subcommands.",
		Run: func(c *Call) error {
			c.Array(2 * len(parent.Subs))
			for _, sub := range parent.Subs {
				c.Simple(sub.Usage())
				c.Simple("    " + sub.Summary)
			}
			return nil
		},
	})
}

func (t *Table) slot(name []byte) **Command {
	hash := uint(0)
	for _, b := range name {
		hash = hash*31 + uint(b|0x20)
	}
	for ; ; hash++ {
		if slot := &t.byName[hash%uint(len(t.byName))]; *slot == nil || Is(name, (*slot).Name) {
			return slot
		}
	}
}

// Find returns the command or "parent|subcommand" of this name, or nil.
func (t *Table) Find(name string) *Command {
	parent, sub, isSub := strings.Cut(name, "|")
	cmd := *t.slot([]byte(parent))
	if cmd != nil && isSub {
		return cmd.sub([]byte(sub))
	}
	return cmd
}

// Names returns the names of the commands and subcommands that pass a test.
func (t *Table) Names(passes func(*Command) bool) (names []string) {
	for _, cmd := range t.All {
		if passes(cmd) {
			names = append(names, cmd.Name)
		}
	}
	return names
}

func (cmd *Command) sub(name []byte) *Command {
	for _, sub := range cmd.Subs {
		if Is(name, sub.Name[len(cmd.Name)+1:]) {
			return sub
		}
	}
	return nil
}

// Resolve returns the command that args call, once they are of a form that its
// handler can take.
func (t *Table) Resolve(args [][]byte) (*Command, error) {
	cmd := *t.slot(args[0])
	if cmd == nil {
		return nil, t.explained(errUnknown(args), args[0])
	}
	if cmd.Subs != nil && len(args) > 1 {
		sub := cmd.sub(args[1])
		if sub == nil {
			return nil, t.explained(Errorf("ERR unknown subcommand '%.128s'. Try %s HELP.", args[1], strings.ToUpper(cmd.Name)), args[:2]...)
		}
		cmd = sub
	}
	return cmd.check(args)
}

// Append resolves args onto the end of a batch. Most pipelines repeat one command,
// so the one before is tried first.
func (t *Table) Append(batch []Request, args [][]byte) []Request {
	req := Request{Args: args}
	if n := len(batch) - 1; n >= 0 && batch[n].Cmd != nil && batch[n].Cmd.Subs == nil &&
		len(batch[n].Cmd.Name) == len(args[0]) && bytes.Equal(batch[n].Args[0], args[0]) {
		req.Cmd, req.Err = batch[n].Cmd.check(args)
	} else {
		req.Cmd, req.Err = t.Resolve(args)
	}
	return append(batch, req)
}

func (cmd *Command) check(args [][]byte) (*Command, error) {
	if len(args) != cmd.Arity && (cmd.Arity > 0 || len(args) < -cmd.Arity) {
		return nil, cmd.ErrArity()
	}
	for _, arg := range args {
		if len(arg) > table.MaxKey {
			return cmd.checkKeys(args)
		}
	}
	return cmd, nil
}

func (cmd *Command) checkKeys(args [][]byte) (*Command, error) {
	for key := range cmd.Keys.In(args) {
		if err := CheckKey(key); err != nil {
			return nil, err
		}
	}
	return cmd, nil
}

// CheckKey refuses a key that is too long.
func CheckKey(key []byte) error {
	if len(key) > table.MaxKey {
		return Errorf("ERR a key of %d bytes is over the limit of %d", len(key), table.MaxKey)
	}
	return nil
}

// ErrArity is the error for a wrong number of arguments. For Corral's own
// commands it quotes the usage.
func (cmd *Command) ErrArity() error {
	err := Errorf("ERR wrong number of arguments for '%s' command", cmd.Name)
	if cmd.Family == "load" || cmd.Family == "guard" || cmd.Family == "filter" {
		return Errorf("%v; usage: %s", err, cmd.Usage())
	}
	return err
}

func errUnknown(args [][]byte) error {
	const shown = 128
	var rest []byte
	for _, arg := range args[1:] {
		if len(rest) >= shown {
			break
		}
		rest = fmt.Appendf(rest, "'%s' ", arg[:min(len(arg), shown-len(rest))])
	}
	return Errorf("ERR unknown command '%s', with args beginning with: %s", args[0][:min(len(args[0]), shown)], rest)
}
