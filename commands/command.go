package commands

import (
	"iter"
	"slices"
	"strings"
)

// A Command is declared once, in its family's file. The declaration drives
// dispatch, routing, COMMAND, users' rights and the reference page.
type Command struct {
	// Name is in lower case. A subcommand is "parent|name", and its parent needs
	// no declaration unless it can be called alone.
	Name string
	// Args is the usage line after the name: "key [LOCK duration] [FRESH]".
	Args    string
	Summary string
	// Arity counts the arguments with the name; -n means n or more.
	Arity int
	Keys  Keys
	// OptionKey, if set, finds a further key that one of the options names.
	OptionKey func(cmd *Command, args [][]byte) (key []byte, named bool)
	// Members says which arguments are looked for in the collection under the first
	// key. It only serves to warm them, so it may be wrong for a rare form.
	Members Keys
	Flags   Flags
	// Run writes the reply, or returns the error to send in its place. It is nil
	// for a command that the server answers itself.
	Run func(c *Call) error

	// The table fills in the rest.
	Family     string
	ID         int    // the place in Table.All
	Parent     string // the name before the |, in a subcommand
	Subs       []*Command
	Categories Categories
	needs      needs
}

// Usage returns the command as the manual writes it.
func (cmd *Command) Usage() string {
	return strings.TrimSpace(strings.ToUpper(strings.ReplaceAll(cmd.Name, "|", " ")) + " " + cmd.Args)
}

// Is reports whether the command has any of these flags.
func (cmd *Command) Is(flags Flags) bool { return cmd.Flags&flags != 0 }

// Flags say how a command is routed, and what the server does around it.
type Flags uint32

// A command that has a Run has one of the first four flags.
const (
	// Reads runs on the node that the client called, beside other readers.
	Reads Flags = 1 << iota
	// Writes runs inside a log entry, on every node.
	Writes
	// MayWrite starts as a read, and stops with NeedsLog if it has to write.
	MayWrite
	// Stateless needs neither the keyspace nor a leader.
	Stateless

	// Grows is refused when memory is full.
	Grows
	// Blocks may wait for a key, and holds back the commands behind it.
	Blocks
	// Herds is a command that many callers find a need to log at once, and that
	// need not be logged for the rest once it has been for one.
	Herds
	// Holds is a plain read whose miss a guard's AUTO may hold back. If it is a Writes, it
	// starts as a read all the same, and stops with NeedsLog unless it is such a miss.
	Holds
	// Scans visits many keys, so a pipeline of them is logged one at a time.
	Scans
	// Tracked has keys that a client may cache, although it is not a Reads.
	Tracked
	// Fallback can answer without quorum, and asks its View whether it must.
	Fallback
	// NoScript cannot be called from a script.
	NoScript
	// NoAuth may be called before AUTH.
	NoAuth
	// Immediate is run at once inside MULTI, and not queued.
	Immediate
	// NoMulti is refused inside MULTI.
	NoMulti
	// LocalReply is a Writes whose reply differs from node to node.
	LocalReply
	// Audited can do wide harm, so the node's log says who sent it. Its arguments
	// are not shown, since they might be secrets.
	Audited
	// AuditedWithTarget is audited too, and the log shows its first argument, which says what it acts on.
	AuditedWithTarget
)

// Keys says which arguments are keys: those from First to Last (negative from
// the end) in steps of Step, and as many after the argument at Count as it says.
type Keys struct {
	First, Last, Step int
	Count             int
}

// The usual places of keys.
var (
	OneKey   = Keys{First: 1, Last: 1, Step: 1}
	TwoKeys  = Keys{First: 1, Last: 2, Step: 1}
	AllKeys  = Keys{First: 1, Last: -1, Step: 1}
	KeyPairs = Keys{First: 1, Last: -1, Step: 2}
)

// The usual places of members.
var (
	OneMember  = Keys{First: 2, Last: 2, Step: 1}
	AllMembers = Keys{First: 2, Last: -1, Step: 1}
	FieldPairs = Keys{First: 2, Last: -1, Step: 2}
	ScorePairs = Keys{First: 3, Last: -1, Step: 2}
)

// FirstPlace returns the place of the first key, or 0.
func (k *Keys) FirstPlace() int {
	if k.First == 0 && k.Count != 0 {
		return k.Count + 1
	}
	return k.First
}

// In yields the keys among args.
func (k Keys) In(args [][]byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		last := k.Last
		if last < 0 {
			last += len(args)
		}
		for i := k.First; i > 0 && i <= last && i < len(args); i += k.Step {
			if !yield(args[i]) {
				return
			}
		}
		if k.Count == 0 || k.Count >= len(args) {
			return
		}
		n, _ := ParseInt(args[k.Count])
		for i, key := range args[k.Count+1:] {
			if int64(i) >= n || !yield(key) {
				return
			}
		}
	}
}

// A Family is a group of commands that belong together.
type Family struct {
	Name     string
	Commands []Command
}

// AllKeys returns every key among args, with those that options name. It is for
// COMMAND GETKEYS: routing and the checks before the log use only Keys.
func (cmd *Command) AllKeys(args [][]byte) [][]byte {
	keys := slices.Collect(cmd.Keys.In(args))
	if cmd.OptionKey == nil {
		return keys
	}
	if key, named := cmd.OptionKey(cmd, args); named {
		keys = append(keys, key)
	}
	return keys
}

// HasMovableKeys reports whether the places of the keys depend on the arguments.
func (cmd *Command) HasMovableKeys() bool { return cmd.Keys.Count != 0 || cmd.OptionKey != nil }
