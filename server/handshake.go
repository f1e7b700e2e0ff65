package server

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"

	"github.com/corral-cache/corral/commands"
)

// redisVersion is what clients choose their commands by.
const redisVersion = "7.2.0"

func handshakeCommands() []local {
	const anyTime = commands.NoAuth | commands.Immediate
	return []local{
		declare("hello", "[protocol [AUTH username password] [SETNAME name]]", -1, commands.NoAuth, hello, "Chooses RESP2 or RESP3, and describes the server."),
		declare("auth", "[username] password", -2, commands.NoAuth, auth, "Gives the password. The only user is default."),
		declare("quit", "", -1, anyTime, quit, "Closes the connection."),
		declare("reset", "", 1, anyTime, reset, "Returns the connection to the state in which it began."),
	}
}

func hello(c *conn, args [][]byte) error {
	resp3 := c.out.RESP3
	if len(args) > 1 {
		version, err := commands.ParseInt(args[1])
		if err != nil {
			return commands.Error("ERR Protocol version is not an integer or out of range")
		}
		if resp3 = version == 3; version != 2 && version != 3 {
			return commands.Error("NOPROTO unsupported protocol version")
		}
		if err := c.helloOptions(args[2:]); err != nil {
			return err
		}
	}
	if !c.authed {
		return errHelloNoAuth
	}
	c.out.RESP3 = resp3
	c.describe()
	return nil
}

const errHelloNoAuth = commands.Error("NOAUTH HELLO must be called with the client already authenticated, otherwise the " +
	"HELLO <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP protocol version at the same time")

// helloOptions does all that the options ask for, or nothing. Of one that is
// repeated, the last counts.
func (c *conn) helloOptions(args [][]byte) error {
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
		if err := c.authenticate(login[0], login[1]); err != nil {
			return err
		}
	}
	if name == nil || !c.authed {
		return nil
	}
	return c.setName(name[0])
}

func (c *conn) describe() {
	mode := []string{"mode", "sentinel"}
	if c.port == c.srv.data {
		mode = []string{"mode", "standalone", "role", either(leads(c.srv.backend.Status()), "master", "replica")}
	}
	c.out.Map(5 + len(mode)/2)
	for _, text := range []string{"server", "redis", "version", redisVersion, "proto"} {
		c.out.Text(text)
	}
	c.out.Count(c.protocol())
	c.out.Text("id")
	c.out.Int(c.id)
	for _, text := range append(mode, "modules") {
		c.out.Text(text)
	}
	c.out.Array(0)
}

func (c *conn) protocol() int {
	if c.out.RESP3 {
		return 3
	}
	return 2
}

func auth(c *conn, args [][]byte) error {
	switch {
	case len(args) > 3:
		return commands.ErrSyntax
	case len(args) == 2 && c.srv.config.Password == "":
		return commands.Error("ERR AUTH <password> called without any password configured for the default user. Are you sure your configuration is correct?")
	case len(args) == 2:
		args = [][]byte{nil, []byte("default"), args[1]}
	}
	c.out.OK()
	return c.authenticate(args[1], args[2])
}

func (c *conn) authenticate(user, password []byte) error {
	if string(user) != "default" || !c.srv.accepts(password) {
		return commands.Error("WRONGPASS invalid username-password pair or user is disabled.")
	}
	c.authed = true
	return nil
}

// accepts compares digests, so that the time it takes tells nothing of the password.
func (s *Server) accepts(password []byte) bool {
	given, want := sha256.Sum256(password), sha256.Sum256([]byte(s.config.Password))
	return s.config.Password == "" || subtle.ConstantTimeCompare(given[:], want[:]) == 1
}

func quit(c *conn, _ [][]byte) error {
	c.out.OK()
	c.closing = true
	return nil
}

func reset(c *conn, _ [][]byte) error {
	c.endTransaction()
	c.stopListening()
	c.mailbox.take(c.mailbox.len()) // the client would take them for replies
	c.session.DB, c.out.RESP3, c.readOnly, c.replies = 0, false, false, repliesOn
	c.authed = c.srv.config.Password == ""
	c.out.Simple("RESET")
	return c.setName(nil)
}
