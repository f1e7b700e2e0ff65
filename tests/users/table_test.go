package users

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/server"
	"github.com/corral-cache/corral/tests/harness"
)

// A sample is a short call of a command, made from its usage line.
type sample struct {
	cmd   *commands.Command
	words []string
	names []int // the places of keys, tags, prefixes and channels
}

func samples() (all []sample) {
	for _, cmd := range server.Commands().All {
		if cmd.Subs != nil && cmd.Arity < -1 || cmd.Is(commands.NoAuth) {
			continue
		}
		s := sample{cmd: cmd, words: strings.Split(cmd.Name, "|")}
		s.add(commands.ParseUsage(cmd.Args))
		if len(s.words) < -cmd.Arity { // CLIENT KILL needs one of its options
			s.words = append(s.words, "1")
		}
		all = append(all, s)
	}
	return all
}

// namesSomething finds the keys and tags, which a sample has even if they are optional.
func namesSomething(arg commands.Argument) bool {
	return arg.Type == "key" || slices.Contains(strings.Fields("source destination newkey parentkey filter tag"), arg.Name) ||
		slices.ContainsFunc(arg.Parts, namesSomething)
}

var machineTable = commands.NewTable(machine.Families())

func scriptable(cmd *commands.Command) bool {
	return !cmd.Is(commands.NoScript) && machineTable.Find(cmd.Name) != nil
}

func (s *sample) add(usage []commands.Argument) {
	for _, arg := range usage {
		if slices.Contains(arg.Flags, "optional") && !namesSomething(arg) {
			continue
		}
		if arg.Token != "" {
			s.words = append(s.words, arg.Token)
		}
		switch {
		case arg.Type == "oneof":
			s.add(arg.Parts[:1])
		case arg.Type == "block":
			s.add(arg.Parts)
		case namesSomething(arg) || arg.Name == "prefix" || arg.Name == "channel" || s.cmd.Name == "psubscribe":
			s.names = append(s.names, len(s.words))
			s.words = append(s.words, "own:"+arg.Name)
		case arg.Name == "timeout":
			s.words = append(s.words, "0.001")
		case arg.Type == "string":
			s.words = append(s.words, "1")
		}
	}
}

func (s *sample) args() (args [][]byte) {
	for _, word := range s.words {
		args = append(args, []byte(word))
	}
	return args
}

// naming returns the call with the name at one place under another prefix.
func (s *sample) naming(place int, prefix string) []any {
	words := slices.Clone(s.words)
	words[place] = strings.Replace(words[place], "own:", prefix, 1)
	return anys(words)
}

// tableUsers has a user who lacks just one command, for each; and one with some keys and channels.
func tableUsers() []string {
	users := []string{"owner +@all ~own:* %R~read:* %W~write:* &own:* &own:pattern"}
	for _, s := range samples() {
		users = append(users, "no-"+s.cmd.Name+" ~* &* +@all -"+s.cmd.Name)
	}
	return users
}

func inScript(call []any) []any {
	return append([]any{"EVAL", "return redis.pcall(unpack(ARGV))", 0}, call...)
}

// requireDenied tries a call by itself, in a script and in a transaction.
func requireDenied(t *testing.T, conn *harness.Conn, cmd *commands.Command, call []any, text string) {
	t.Helper()
	require.Contains(t, conn.Do(call...).String(), text, call)
	if scriptable(cmd) {
		require.Contains(t, conn.Do(inScript(call)...).String(), "-ERR ACL failure in script: ", call)
	}
	if cmd.Family != "transactions" {
		conn.Expect("OK", "MULTI")
		require.Contains(t, conn.Do(call...).String(), text, call)
		require.ErrorContains(t, conn.Do("EXEC").Err(), "EXECABORT", call)
	}
}

func TestEveryCommandIsDeniedWithoutTheRightToItOrToWhatItNames(t *testing.T) {
	t.Parallel()
	node, _ := startWith(t, tableUsers()...)
	conn, owner, named := harness.Dial(t, node.Addr), logIn(t, node.Addr, "owner"), 0
	for _, s := range samples() {
		conn.Expect("OK", "AUTH", "no-"+s.cmd.Name, password)
		requireDenied(t, conn, s.cmd, anys(s.words), "User no-"+s.cmd.Name+" has no permissions to run the '"+s.cmd.Name+"' command")
		for _, place := range s.names {
			requireDenied(t, owner, s.cmd, s.naming(place, "other:"), "-NOPERM No permissions to access")
			named++
		}
		if s.names != nil {
			assert.NotContains(t, logIn(t, node.Addr, "owner").Do(anys(s.words)...).String(), "NOPERM", s.words)
		}
	}
	t.Logf("%d commands, and %d places that name something", len(samples()), named)
	require.Greater(t, named, 180)
}

// A script's commands come from the machine's table, and are counted by the client port's.
func TestTheMachinesCommandsHaveTheSameIDsOnThePort(t *testing.T) {
	port := server.Commands()
	for _, cmd := range machineTable.All {
		require.Equal(t, cmd.Name, port.All[cmd.ID].Name)
	}
}
