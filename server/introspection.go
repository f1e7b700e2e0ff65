package server

import (
	"slices"
	"strings"

	"github.com/corral-cache/corral/commands"
)

func introspectionCommands() []local {
	return []local{
		declare("command", "", -1, 0, commandInfo, "Describes every command."),
		declare("command|count", "", 2, 0, commandCount, "Counts the commands."),
		declare("command|list", "", 2, 0, commandList, "Names the commands."),
		declare("command|info", "[name [name ...]]", -2, 0, commandInfo, "Gives the arity, flags and key positions of commands."),
		declare("command|docs", "[name [name ...]]", -2, 0, commandDocs, "Gives the summary and arguments of commands."),
		declare("command|getkeys", "command [arg [arg ...]]", -3, 0, commandKeys, "Picks the keys out of a command."),
	}
}

// named returns the commands that follow a subcommand, with nil for an unknown
// one, or all of them if none does.
func (p *port) named(args [][]byte) (cmds []*commands.Command) {
	if len(args) <= 2 {
		return slices.DeleteFunc(slices.Clone(p.table.All), func(cmd *commands.Command) bool { return strings.Contains(cmd.Name, "|") })
	}
	for _, name := range args[2:] {
		cmds = append(cmds, p.table.Find(string(name)))
	}
	return cmds
}

func commandCount(c *conn, _ [][]byte) error {
	c.out.Count(len(c.port.named(nil)))
	return nil
}

func commandList(c *conn, _ [][]byte) error {
	c.out.Array(len(c.port.table.All))
	for _, cmd := range c.port.table.All {
		c.out.Text(cmd.Name)
	}
	return nil
}

func commandInfo(c *conn, args [][]byte) error {
	c.writeInfos(c.port.named(args))
	return nil
}

func (c *conn) writeInfos(cmds []*commands.Command) {
	c.out.Array(len(cmds))
	for _, cmd := range cmds {
		if cmd == nil {
			c.out.Null()
			continue
		}
		c.out.Array(10)
		c.out.Text(cmd.Name)
		c.out.Count(cmd.Arity)
		c.writeStatuses(flagNames(cmd))
		for _, n := range []int{cmd.Keys.First, cmd.Keys.Last, cmd.Keys.Step} {
			c.out.Count(n)
		}
		c.writeStatuses([]string{"@" + cmd.Family})
		c.out.Set(0) // tips
		c.out.Set(0) // key specifications
		c.writeInfos(cmd.Subs)
	}
}

func (c *conn) writeStatuses(all []string) {
	c.out.Set(len(all))
	for _, s := range all {
		c.out.Simple(s)
	}
}

func flagNames(cmd *commands.Command) (names []string) {
	for _, flag := range []struct {
		set  bool
		name string
	}{
		{cmd.Is(commands.Writes | commands.MayWrite), "write"},
		{cmd.Is(commands.Reads), "readonly"},
		{cmd.Is(commands.Grows), "denyoom"},
		{cmd.Is(commands.NoScript), "noscript"},
		{cmd.Is(commands.Blocks), "blocking"},
		{cmd.Is(commands.NoAuth), "no_auth"},
		{cmd.Is(commands.NoMulti), "no_multi"},
		{cmd.HasMovableKeys(), "movablekeys"},
	} {
		if flag.set {
			names = append(names, flag.name)
		}
	}
	return names
}

func commandDocs(c *conn, args [][]byte) error {
	c.writeDocs(slices.DeleteFunc(c.port.named(args), func(cmd *commands.Command) bool { return cmd == nil }))
	return nil
}

func (c *conn) writeDocs(cmds []*commands.Command) {
	c.out.Map(len(cmds))
	for _, cmd := range cmds {
		c.out.Text(cmd.Name)
		arguments := commands.ParseUsage(cmd.Args)
		c.out.Map(2 + min(len(arguments), 1) + min(len(cmd.Subs), 1))
		for _, text := range []string{"summary", cmd.Summary, "group", cmd.Family} {
			c.out.Text(text)
		}
		c.writeArguments(arguments)
		if len(cmd.Subs) > 0 {
			c.out.Text("subcommands")
			c.writeDocs(cmd.Subs)
		}
	}
}

// writeArguments writes one pair of a map, or none if there are no arguments.
func (c *conn) writeArguments(arguments []commands.Argument) {
	if len(arguments) == 0 {
		return
	}
	c.out.Text("arguments")
	c.out.Array(len(arguments))
	for _, arg := range arguments {
		fields := []string{"name", arg.Name, "type", arg.Type}
		if arg.Token != "" {
			fields = append(fields, "token", arg.Token)
		}
		c.out.Map(len(fields)/2 + min(len(arg.Flags), 1) + min(len(arg.Parts), 1))
		for _, text := range fields {
			c.out.Text(text)
		}
		if len(arg.Flags) > 0 {
			c.out.Text("flags")
			c.writeStatuses(arg.Flags)
		}
		c.writeArguments(arg.Parts)
	}
}

func commandKeys(c *conn, args [][]byte) error {
	args = args[2:]
	if c.port.table.Find(string(args[0])) == nil {
		return commands.Error("ERR Invalid command specified")
	}
	cmd, err := c.port.table.Resolve(args)
	if err != nil {
		return commands.Error("ERR Invalid number of arguments specified for command")
	}
	keys := cmd.AllKeys(args)
	if len(keys) == 0 && cmd.Keys.Count == 0 {
		return commands.Error("ERR The command has no key arguments")
	}
	c.out.Array(len(keys))
	for _, key := range keys {
		c.out.Bulk(key)
	}
	return nil
}
