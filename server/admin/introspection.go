package admin

import (
	"slices"
	"strings"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/local"
)

// IntrospectionCommands describe the commands of a port.
var IntrospectionCommands = []local.Command[*Client]{
	local.Declare("command", "", -1, 0, commandInfo, "Describes every command."),
	local.Declare("command|count", "", 2, 0, commandCount, "Counts the commands."),
	local.Declare("command|list", "[FILTERBY <MODULE module|ACLCAT category|PATTERN pattern>]", -2, 0, commandList, "Names the commands, or those that pass a filter."),
	local.Declare("command|info", "[name [name ...]]", -2, 0, commandInfo, "Gives the arity, flags and key positions of commands."),
	local.Declare("command|docs", "[name [name ...]]", -2, 0, commandDocs, "Gives the summary and arguments of commands."),
	local.Declare("command|getkeys", "command [arg [arg ...]]", -3, 0, commandKeys, "Picks the keys out of a command."),
}

// named returns the commands that follow a subcommand, with nil for an unknown
// one, or all of them if none does.
func (c *Client) named(args [][]byte) (cmds []*commands.Command) {
	if len(args) <= 2 {
		return slices.DeleteFunc(slices.Clone(c.Table.All), func(cmd *commands.Command) bool { return strings.Contains(cmd.Name, "|") })
	}
	for _, name := range args[2:] {
		cmds = append(cmds, c.Table.Find(string(name)))
	}
	return cmds
}

func commandCount(c *Client, _ [][]byte) error {
	c.Out.Count(len(c.named(nil)))
	return nil
}

func commandList(c *Client, args [][]byte) error {
	passes, err := parseFilter(args[2:])
	if err == nil {
		c.Out.Texts(c.Table.Names(passes)...)
	}
	return err
}

func parseFilter(args [][]byte) (passes func(*commands.Command) bool, err error) {
	if len(args) == 0 {
		return func(*commands.Command) bool { return true }, nil
	}
	if len(args) != 3 || !commands.Is(args[0], "filterby") {
		return nil, commands.ErrSyntax
	}
	switch value := strings.ToLower(string(args[2])); strings.ToLower(string(args[1])) {
	case "module":
		return func(*commands.Command) bool { return false }, nil
	case "aclcat":
		category := commands.CategoriesNamed(value)
		return func(cmd *commands.Command) bool { return cmd.Categories&category != 0 }, nil
	case "pattern":
		glob, err := commands.CompileGlob([]byte(value))
		return func(cmd *commands.Command) bool { return glob.Match([]byte(cmd.Name)) }, err
	}
	return nil, commands.ErrSyntax
}

func commandInfo(c *Client, args [][]byte) error {
	c.writeInfos(c.named(args))
	return nil
}

func (c *Client) writeInfos(cmds []*commands.Command) {
	c.Out.Array(len(cmds))
	for _, cmd := range cmds {
		if cmd == nil {
			c.Out.Null()
			continue
		}
		c.Out.Array(10)
		c.Out.Text(cmd.Name)
		c.Out.Count(cmd.Arity)
		c.writeStatuses(flagNames(cmd))
		c.ints(int64(cmd.Keys.First), int64(cmd.Keys.Last), int64(cmd.Keys.Step))
		c.writeStatuses(categoryNames(cmd))
		c.Out.Set(0) // tips
		c.Out.Set(0) // key specifications
		c.writeInfos(cmd.Subs)
	}
}

func (c *Client) writeStatuses(all []string) {
	c.Out.Set(len(all))
	for _, s := range all {
		c.Out.Simple(s)
	}
}

func categoryNames(cmd *commands.Command) []string {
	names := cmd.Categories.Names()
	for i := range names {
		names[i] = "@" + names[i]
	}
	return names
}

func flagNames(cmd *commands.Command) []string {
	return local.Flags(
		local.If(cmd.Is(commands.Writes|commands.MayWrite), "write"),
		local.If(cmd.Is(commands.Reads), "readonly"),
		local.If(cmd.Is(commands.Grows), "denyoom"),
		local.If(cmd.Is(commands.NoScript), "noscript"),
		local.If(cmd.Is(commands.Blocks), "blocking"),
		local.If(cmd.Is(commands.NoAuth), "no_auth"),
		local.If(cmd.Is(commands.NoMulti), "no_multi"),
		local.If(cmd.HasMovableKeys(), "movablekeys"),
	)
}

func commandDocs(c *Client, args [][]byte) error {
	c.writeDocs(slices.DeleteFunc(c.named(args), func(cmd *commands.Command) bool { return cmd == nil }))
	return nil
}

func (c *Client) writeDocs(cmds []*commands.Command) {
	c.Out.Map(len(cmds))
	for _, cmd := range cmds {
		c.Out.Text(cmd.Name)
		arguments := commands.ParseUsage(cmd.Args)
		c.Out.Map(2 + min(len(arguments), 1) + min(len(cmd.Subs), 1))
		local.WriteItems(c.Out, "summary", cmd.Summary, "group", cmd.Family)
		c.writeArguments(arguments)
		if len(cmd.Subs) > 0 {
			c.Out.Text("subcommands")
			c.writeDocs(cmd.Subs)
		}
	}
}

// writeArguments writes one pair of a map, or none if there are no arguments.
func (c *Client) writeArguments(arguments []commands.Argument) {
	if len(arguments) == 0 {
		return
	}
	c.Out.Text("arguments")
	c.Out.Array(len(arguments))
	for _, arg := range arguments {
		fields := []string{"name", arg.Name, "type", arg.Type}
		if arg.Token != "" {
			fields = append(fields, "token", arg.Token)
		}
		c.Out.Map(len(fields)/2 + min(len(arg.Flags), 1) + min(len(arg.Parts), 1))
		local.WriteItems(c.Out, fields...)
		if len(arg.Flags) > 0 {
			c.Out.Text("flags")
			c.writeStatuses(arg.Flags)
		}
		c.writeArguments(arg.Parts)
	}
}

func commandKeys(c *Client, args [][]byte) error {
	args = args[2:]
	if c.Table.Find(string(args[0])) == nil {
		return commands.Error("ERR Invalid command specified")
	}
	cmd, err := c.Table.Resolve(args)
	if err != nil {
		return commands.Error("ERR Invalid number of arguments specified for command")
	}
	keys := cmd.AllKeys(args)
	if len(keys) == 0 && cmd.Keys.Count == 0 {
		return commands.Error("ERR The command has no key arguments")
	}
	c.Out.Array(len(keys))
	for _, key := range keys {
		c.Out.Bulk(key)
	}
	return nil
}
