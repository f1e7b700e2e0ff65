package clients

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/local"
	"github.com/corral-cache/corral/server/wire"
)

// Commands are the subcommands of CLIENT that name, list and close connections.
var Commands = []local.Command[*Client]{
	local.Declare("client|id", "", 2, 0, clientID, "Returns the connection's id."),
	local.Declare("client|getname", "", 2, 0, getName, "Returns the connection's name."),
	local.Declare("client|setname", "name", 3, 0, setName, "Names the connection."),
	local.Declare("client|setinfo", "LIB-NAME name|LIB-VER version", 4, 0, setInfo, "Records the client's library."),
	local.Declare("client|info", "", 2, 0, clientInfo, "Describes the connection."),
	local.Declare("client|list", "[TYPE type] [ID id [id ...]]", -2, 0, clientList, "Describes this node's connections."),
	local.Declare("client|kill", "[address] [ID id] [ADDR address] [LADDR address] [TYPE type] [USER name] [SKIPME YES|NO]", -3, commands.Audited, clientKill, "Closes connections to this node."),
	local.Declare("client|reply", "ON|OFF|SKIP", 3, commands.NoMulti, clientReply, "Turns replies on or off, or skips the next."),
	local.Declare("client|no-evict", "ON|OFF", 3, 0, noEvict, "Changes nothing: Corral never evicts a connection."),
}

func clientID(c *Client, _ [][]byte) error {
	c.Out.Int(c.ID)
	return nil
}

func getName(c *Client, _ [][]byte) error {
	if c.name == "" {
		c.Out.Null()
	} else {
		c.Out.Text(c.name)
	}
	return nil
}

func setName(c *Client, args [][]byte) error {
	c.Out.OK()
	return c.SetName(args[2])
}

func setInfo(c *Client, args [][]byte) error {
	c.Out.OK()
	switch {
	case commands.Is(args[2], "lib-name"):
		return c.set(&c.libName, args[3], "lib-name")
	case commands.Is(args[2], "lib-ver"):
		return c.set(&c.libVersion, args[3], "lib-ver")
	}
	return fmt.Errorf("ERR Unrecognized option '%.128s'", args[2])
}

func clientInfo(c *Client, _ [][]byte) error {
	c.Note(time.Now(), c.Table.Find("client|info"))
	c.Out.Verbatim(c.Describe() + "\n")
	return nil
}

func noEvict(c *Client, args [][]byte) error {
	if !commands.Is(args[2], "on") && !commands.Is(args[2], "off") {
		return commands.ErrSyntax
	}
	c.Out.OK()
	return nil
}

func clientList(c *Client, args [][]byte) error {
	conns, err := c.host.Neighbors(), error(nil)
	switch filter := args[2:]; {
	case len(filter) >= 2 && commands.Is(filter[0], "id"):
		conns = slices.DeleteFunc(conns, func(other *Client) bool { return !slices.ContainsFunc(filter[1:], other.hasID) })
	case len(filter) == 2 && commands.Is(filter[0], "type"):
		conns, err = narrow(conns, filter[0], filter[1])
	case len(filter) > 0:
		err = commands.ErrSyntax
	}
	c.Note(time.Now(), c.Table.Find("client|list"))
	slices.SortFunc(conns, func(a, b *Client) int { return cmp.Compare(a.ID, b.ID) })
	var lines strings.Builder
	for _, other := range conns {
		lines.WriteString(other.Describe() + "\n")
	}
	c.Out.Verbatim(lines.String())
	return err
}

func (c *Client) hasID(arg []byte) bool {
	id, _ := commands.ParseInt(arg)
	return id == c.ID
}

// kind is the connection's TYPE.
func (c *Client) kind() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return local.Either(c.modes.Subscribed(), "pubsub", "normal")
}

// narrow keeps the connections that pass one filter.
func narrow(conns []*Client, filter, value []byte) ([]*Client, error) {
	var passes func(*Client) bool
	switch text := string(value); strings.ToLower(string(filter)) {
	case "id":
		if id, _ := commands.ParseInt(value); id < 1 {
			return nil, commands.Error("ERR client-id should be greater than 0")
		}
		passes = func(c *Client) bool { return c.hasID(value) }
	case "addr":
		passes = func(c *Client) bool { return c.Addr() == text }
	case "laddr":
		passes = func(c *Client) bool { return c.LocalAddr() == text }
	case "user":
		passes = func(c *Client) bool { return c.isUser(text) }
	case "type":
		if !slices.Contains([]string{"normal", "pubsub", "master", "replica", "slave"}, strings.ToLower(text)) {
			return nil, fmt.Errorf("ERR Unknown client type '%.128s'", value)
		}
		passes = func(c *Client) bool { return strings.EqualFold(c.kind(), text) }
	default:
		return nil, commands.ErrSyntax
	}
	return slices.DeleteFunc(conns, func(c *Client) bool { return !passes(c) }), nil
}

func clientKill(c *Client, args [][]byte) (err error) {
	filters, skipMe, byAddress := args[2:], true, len(args) == 3
	if byAddress {
		filters, skipMe = [][]byte{[]byte("addr"), args[2]}, false
	}
	conns := c.host.Neighbors()
	for filter := range slices.Chunk(filters, 2) {
		if len(filter) < 2 {
			return commands.ErrSyntax
		}
		if commands.Is(filter[0], "skipme") {
			skipMe = !commands.Is(filter[1], "no")
			continue
		}
		conns, err = narrow(conns, filter[0], filter[1])
		if err != nil {
			return err
		}
	}
	conns = slices.DeleteFunc(conns, func(other *Client) bool { return skipMe && other == c })
	for _, other := range conns {
		if other == c {
			c.Closing = true
		} else {
			other.Kill()
		}
	}
	switch {
	case !byAddress:
		c.Out.Count(len(conns))
	case len(conns) == 0:
		return commands.Error("ERR No such client")
	default:
		c.Out.OK()
	}
	return nil
}

func clientReply(c *Client, args [][]byte) error {
	switch {
	case commands.Is(args[2], "on"):
		c.Replies = wire.RepliesOn
	case commands.Is(args[2], "off"):
		c.Replies = wire.RepliesOff
	case !commands.Is(args[2], "skip"):
		return commands.ErrSyntax
	case c.Replies != wire.RepliesOff:
		c.Replies = wire.RepliesSkip
	}
	c.Out.OK()
	return nil
}
