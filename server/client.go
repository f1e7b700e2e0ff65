package server

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/corral-cache/corral/commands"
)

func clientCommands() []local {
	return []local{
		declare("client|id", "", 2, 0, clientID, "Returns the connection's id."),
		declare("client|getname", "", 2, 0, getName, "Returns the connection's name."),
		declare("client|setname", "name", 3, 0, setName, "Names the connection."),
		declare("client|setinfo", "LIB-NAME name|LIB-VER version", 4, 0, setInfo, "Records the client's library."),
		declare("client|info", "", 2, 0, clientInfo, "Describes the connection."),
		declare("client|list", "[TYPE type] [ID id [id ...]]", -2, 0, clientList, "Describes this node's connections."),
		declare("client|kill", "[address] [ID id] [ADDR address] [LADDR address] [TYPE type] [USER name] [SKIPME YES|NO]", -3, 0, clientKill, "Closes connections to this node."),
		declare("client|reply", "ON|OFF|SKIP", 3, commands.NoMulti, clientReply, "Turns replies on or off, or skips the next."),
		declare("client|no-evict", "ON|OFF", 3, 0, noEvict, "Changes nothing: Corral never evicts a connection."),
	}
}

func clientID(c *conn, _ [][]byte) error {
	c.out.Int(c.id)
	return nil
}

func getName(c *conn, _ [][]byte) error {
	if c.profile.name == "" {
		c.out.Null()
	} else {
		c.out.Text(c.profile.name)
	}
	return nil
}

func setName(c *conn, args [][]byte) error {
	c.out.OK()
	return c.setName(args[2])
}

func setInfo(c *conn, args [][]byte) error {
	c.out.OK()
	switch p := &c.profile; {
	case commands.Is(args[2], "lib-name"):
		return p.set(&p.libName, args[3], "lib-name")
	case commands.Is(args[2], "lib-ver"):
		return p.set(&p.libVersion, args[3], "lib-ver")
	}
	return fmt.Errorf("ERR Unrecognized option '%.128s'", args[2])
}

func clientInfo(c *conn, _ [][]byte) error {
	c.profile.note(c, c.port.table.Find("client|info"))
	c.out.Verbatim(c.line())
	return nil
}

func noEvict(c *conn, args [][]byte) error {
	if !commands.Is(args[2], "on") && !commands.Is(args[2], "off") {
		return commands.ErrSyntax
	}
	c.out.OK()
	return nil
}

func clientList(c *conn, args [][]byte) error {
	conns, err := c.neighbors(), error(nil)
	switch filter := args[2:]; {
	case len(filter) >= 2 && commands.Is(filter[0], "id"):
		conns = slices.DeleteFunc(conns, func(other *conn) bool { return !slices.ContainsFunc(filter[1:], other.hasID) })
	case len(filter) == 2 && commands.Is(filter[0], "type"):
		conns, err = narrow(conns, filter[0], filter[1])
	case len(filter) > 0:
		err = commands.ErrSyntax
	}
	c.profile.note(c, c.port.table.Find("client|list"))
	slices.SortFunc(conns, func(a, b *conn) int { return cmp.Compare(a.id, b.id) })
	var lines strings.Builder
	for _, other := range conns {
		lines.WriteString(other.line())
	}
	c.out.Verbatim(lines.String())
	return err
}

func (c *conn) hasID(arg []byte) bool {
	id, _ := commands.ParseInt(arg)
	return id == c.id
}

// kind is the connection's TYPE.
func (c *conn) kind() string {
	c.profile.mu.Lock()
	defer c.profile.mu.Unlock()
	return either(c.profile.modes.subscribed(), "pubsub", "normal")
}

// narrow keeps the connections that pass one filter.
func narrow(conns []*conn, filter, value []byte) ([]*conn, error) {
	var passes func(*conn) bool
	switch text := string(value); strings.ToLower(string(filter)) {
	case "id":
		if id, _ := commands.ParseInt(value); id < 1 {
			return nil, commands.Error("ERR client-id should be greater than 0")
		}
		passes = func(c *conn) bool { return c.hasID(value) }
	case "addr":
		passes = func(c *conn) bool { return c.socket.RemoteAddr().String() == text }
	case "laddr":
		passes = func(c *conn) bool { return c.socket.LocalAddr().String() == text }
	case "user":
		passes = func(*conn) bool { return text == "default" }
	case "type":
		if !slices.Contains([]string{"normal", "pubsub", "master", "replica", "slave"}, strings.ToLower(text)) {
			return nil, fmt.Errorf("ERR Unknown client type '%.128s'", value)
		}
		passes = func(c *conn) bool { return strings.EqualFold(c.kind(), text) }
	default:
		return nil, commands.ErrSyntax
	}
	return slices.DeleteFunc(conns, func(c *conn) bool { return !passes(c) }), nil
}

func clientKill(c *conn, args [][]byte) (err error) {
	filters, skipMe, byAddress := args[2:], true, len(args) == 3
	if byAddress {
		filters, skipMe = [][]byte{[]byte("addr"), args[2]}, false
	}
	conns := c.neighbors()
	for filter := range slices.Chunk(filters, 2) {
		if len(filter) < 2 {
			return commands.ErrSyntax
		}
		if commands.Is(filter[0], "skipme") {
			skipMe = !commands.Is(filter[1], "no")
		} else if conns, err = narrow(conns, filter[0], filter[1]); err != nil {
			return err
		}
	}
	conns = slices.DeleteFunc(conns, func(other *conn) bool { return skipMe && other == c })
	for _, other := range conns {
		if other == c {
			c.closing = true
		} else {
			other.kill()
		}
	}
	switch {
	case !byAddress:
		c.out.Count(len(conns))
	case len(conns) == 0:
		return commands.Error("ERR No such client")
	default:
		c.out.OK()
	}
	return nil
}
