package clients

import (
	"fmt"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/access"
	"github.com/corral-cache/corral/server/local"
)

// HandshakeCommands may be sent before the password.
var HandshakeCommands = []local.Command[*Client]{
	local.Declare("hello", "[protocol [AUTH username password] [SETNAME name]]", -1, commands.NoAuth, hello, "Chooses RESP2 or RESP3, and describes the server."),
	local.Declare("auth", "[username] password", -2, commands.NoAuth, auth, "Logs in as a user, or as default."),
	local.Declare("quit", "", -1, commands.NoAuth|commands.Immediate, quit, "Closes the connection."),
}

func hello(c *Client, args [][]byte) error {
	resp3 := c.Out.RESP3
	if len(args) > 1 {
		version, err := commands.ParseInt(args[1])
		if err != nil {
			return commands.Error("ERR Protocol version is not an integer or out of range")
		}
		resp3 = version == 3
		if version != 2 && version != 3 {
			return commands.Error("NOPROTO unsupported protocol version")
		}
		if err := c.helloOptions(args[2:]); err != nil {
			return err
		}
	}
	if !c.admitted() {
		return errHelloNoAuth
	}
	c.Out.RESP3 = resp3
	c.describe()
	return nil
}

func (c *Client) admitted() bool { return c.Authed || !c.host.NeedsLogin() }

const errHelloNoAuth = commands.Error("NOAUTH HELLO must be called with the client already authenticated, otherwise the " +
	"HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time")

// helloOptions does all that the options ask for, or nothing. Of one that is
// repeated, the last counts.
func (c *Client) helloOptions(args [][]byte) error {
	var login, name [][]byte
	for len(args) > 0 {
		switch {
		case len(args) >= 3 && commands.Is(args[0], "auth"):
			login, args = args[1:3], args[3:]
		case len(args) >= 2 && commands.Is(args[0], "setname"):
			if err := checkLabel(args[1], clientNames); err != nil {
				return err
			}
			name, args = args[1:2], args[2:]
		default:
			return commands.Error(fmt.Sprintf("ERR Syntax error in HELLO option '%.128s'", args[0]))
		}
	}
	if login != nil {
		if err := c.logIn(login[0], login[1]); err != nil {
			return err
		}
	}
	if name == nil || !c.admitted() {
		return nil
	}
	return c.SetName(name[0])
}

func (c *Client) describe() {
	mode := []string{"mode", "sentinel"}
	if role := c.host.Role(); role != "" {
		mode = []string{"mode", "standalone", "role", role}
	}
	c.Out.Map(5 + len(mode)/2)
	local.WriteItems(c.Out, "server", "redis", "version", local.RedisVersion, "proto")
	c.Out.Count(c.protocol())
	c.Out.Text("id")
	c.Out.Int(c.ID)
	local.WriteItems(c.Out, append(mode, "modules")...)
	c.Out.Array(0)
}

func (c *Client) protocol() int {
	if c.Out.RESP3 {
		return 3
	}
	return 2
}

func auth(c *Client, args [][]byte) error {
	switch {
	case len(args) > 3:
		return commands.ErrSyntax
	case len(args) == 2 && c.gate.Users().Anonymous() != nil:
		return commands.Error("ERR AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?")
	case len(args) == 2:
		args = [][]byte{nil, []byte(access.Default), args[1]}
	}
	c.Out.OK()
	return c.logIn(args[1], args[2])
}

func quit(c *Client, _ [][]byte) error {
	c.Out.OK()
	c.Closing = true
	return nil
}
