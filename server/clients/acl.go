package clients

import (
	"fmt"
	"strings"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/access"
	"github.com/corral-cache/corral/server/local"
)

const usualLogEntries = 10

// ACLCommands show the users. Only the ACL file changes them.
var ACLCommands = []local.Command[*Client]{
	local.Declare("acl|whoami", "", 2, 0, whoAmI, "Names the connection's user."),
	local.Declare("acl|users", "", 2, 0, listUsers(func(u *access.User) string { return u.Name }), "Names this node's users."),
	local.Declare("acl|list", "", 2, 0, listUsers((*access.User).String), "Gives each user's rules, with digests for passwords."),
	local.Declare("acl|cat", "[category]", -2, 0, listCategories, "Names the categories, or the commands in one."),
	local.Declare("acl|log", "[count|RESET]", -2, 0, showRefusals, "Returns this node's failed logins and denied commands, the latest first: 10 by default."),
	local.Declare("acl|load", "", 2, commands.NoMulti|commands.Audited, loadUsers, "Has this node read its ACL file now. If that fails, the users stay as they are."),
}

func whoAmI(c *Client, _ [][]byte) error {
	c.Out.Text(c.UserName())
	return nil
}

func listUsers(show func(*access.User) string) func(*Client, [][]byte) error {
	return func(c *Client, _ [][]byte) error {
		users := c.gate.Users().All()
		c.Out.Array(len(users))
		for _, user := range users {
			c.Out.Text(show(user))
		}
		return nil
	}
}

func listCategories(c *Client, args [][]byte) error {
	switch len(args) {
	case 2:
		c.Out.Texts(commands.CategoryNames...)
	case 3:
		category := commands.CategoriesNamed(strings.ToLower(string(args[2])))
		if category == 0 {
			return fmt.Errorf("ERR Unknown category '%.128s'", args[2])
		}
		c.Out.Texts(c.Table.Names(func(cmd *commands.Command) bool { return cmd.Categories&category != 0 })...)
	default:
		return commands.ErrSyntax
	}
	return nil
}

func showRefusals(c *Client, args [][]byte) (err error) {
	count := int64(usualLogEntries)
	switch {
	case len(args) > 3:
		return commands.ErrSyntax
	case len(args) == 3 && commands.Is(args[2], "reset"):
		c.gate.Refusals.Reset()
		c.Out.OK()
		return nil
	case len(args) == 3:
		count, err = commands.ParseInt(args[2])
	}
	entries := c.gate.Refusals.Latest(int(max(count, 0)))
	c.Out.Array(len(entries))
	for i := range entries {
		c.writeRefusal(&entries[i])
	}
	return err
}

func (c *Client) writeRefusal(e *access.Entry) {
	number := func(name string, n int64) {
		c.Out.Text(name)
		c.Out.Int(n)
	}
	c.Out.Map(10)
	number("count", e.Count)
	local.WriteItems(c.Out, "reason", e.Reason, "context", e.Context, "object", e.Object, "username", e.User, "age-seconds")
	c.Out.Double(float64(time.Since(e.Updated).Milliseconds()) / 1000)
	local.WriteItems(c.Out, "client-info", e.Caller)
	number("entry-id", e.ID)
	number("timestamp-created", e.Created.UnixMilli())
	number("timestamp-last-updated", e.Updated.UnixMilli())
}

func loadUsers(c *Client, _ [][]byte) error {
	if c.gate.Reload == nil {
		return commands.Error("ERR this node has no ACL file: start it with --aclfile")
	}
	if err := c.gate.Reload(); err != nil {
		return fmt.Errorf("ERR %w; the users stay as they were", err)
	}
	c.Out.OK()
	return nil
}
