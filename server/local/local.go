// Package local declares the commands that the server answers by itself. They concern
// a connection or a node, and are never logged.
package local

import (
	"slices"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/resp"
)

// RedisVersion is the version that the server reports. Clients choose their commands by it.
const RedisVersion = "7.2.0"

// A Command has a handler, which writes the reply or returns the error. C is the part
// of a connection's state that the handler works on.
type Command[C any] struct {
	commands.Command
	Handle func(c C, args [][]byte) error
}

// Declare shortens the declaration of a Command.
func Declare[C any](name, args string, arity int, flags commands.Flags, handle func(C, [][]byte) error, summary string) Command[C] {
	return Command[C]{commands.Command{Name: name, Args: args, Arity: arity, Flags: flags | commands.NoScript, Summary: summary}, handle}
}

// Refusal makes the handler of a command that Corral does not support.
func Refusal[C any](why commands.Error) func(C, [][]byte) error {
	return func(C, [][]byte) error { return why }
}

// WriteItems writes strings into an array or a map that has been begun.
func WriteItems(out *resp.Writer, items ...string) {
	for _, item := range items {
		out.Text(item)
	}
}

// WriteRecord writes a map of strings, given as names and values in turn.
func WriteRecord(out *resp.Writer, fields ...string) {
	out.Map(len(fields) / 2)
	WriteItems(out, fields...)
}

// Either chooses between two words of a reply.
func Either(yes bool, then, otherwise string) string {
	if yes {
		return then
	}
	return otherwise
}

// If returns the name of a flag if it is set, and "" otherwise.
func If(set bool, name string) string { return Either(set, name, "") }

// Flags returns the names that If has not left empty.
func Flags(names ...string) []string {
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}
