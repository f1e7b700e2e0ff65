// Package clients knows who each connection is. It answers HELLO, AUTH and ACL, and the
// subcommands of CLIENT that name, list and close connections.
package clients

import (
	"bytes"
	"cmp"
	"fmt"
	"sync"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/acl"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/commands/pubsub"
	"github.com/corral-cache/corral/server/access"
	"github.com/corral-cache/corral/server/local"
	"github.com/corral-cache/corral/server/push"
	"github.com/corral-cache/corral/server/wire"
)

const (
	maxLabel    = 1024 // a client's name, or its library's
	clientNames = "Client names"
)

// A Host is what a Client needs of the connection that it is a part of.
type Host interface {
	// Neighbors returns the clients of the same port, this one included.
	Neighbors() []*Client
	// Blocked reports whether the connection waits for a key. Any goroutine may call it.
	Blocked() bool
	// Role is the node's role for HELLO, or "" on the Sentinel port.
	Role() string
	// Undelivered counts the pushes that wait for the connection. Any goroutine may call it.
	Undelivered() int
	// NeedsLogin reports whether the port answers nothing before a login.
	NeedsLogin() bool
	// SetRights follows each change of what the client may do; nil is everything.
	SetRights(rights *acl.Rights)
}

// A Client is what other connections can see of one.
type Client struct {
	*wire.Conn
	host    Host
	gate    *access.Gate
	users   *access.Users // as they were when the client last looked
	session *machine.Session

	// The connection's own goroutine writes these with mu held, and reads them without.
	mu                        sync.Mutex
	user                      *access.User // nil before a login
	name, libName, libVersion string
	created, active           time.Time
	db, resp                  int
	input, inputFree, output  int // the sizes of the buffers
	command                   *commands.Command
	modes                     Modes
}

// Modes are the part of a Client that only local commands change.
type Modes struct {
	push.Modes
	Multi, ReadOnly bool
	// These describe the transaction.
	Queued, Watched, QueuedBytes int
}

// New returns a client that has no user until LogOut gives it the one that all start with.
func New(conn *wire.Conn, session *machine.Session, gate *access.Gate, host Host) *Client {
	now := time.Now()
	return &Client{Conn: conn, host: host, gate: gate, session: session, created: now, active: now}
}

// Note records when the client was last active, and its latest command.
func (c *Client) Note(active time.Time, last *commands.Command) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.active, c.db, c.resp, c.command = active, c.session.DB, c.protocol(), last
	c.input, c.inputFree = c.In.Size()
	c.output = cap(c.Out.Buf)
}

// NoteModes records the modes, which a local command may have changed.
func (c *Client) NoteModes(modes Modes) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.modes, c.resp = modes, c.protocol()
}

// Name returns the name that the client has given itself.
func (c *Client) Name() string { return c.name }

// Library returns the name that the client has given for its library.
func (c *Client) Library() string { return c.libName }

// SetName checks a new name, and sets it.
func (c *Client) SetName(name []byte) error { return c.set(&c.name, name, clientNames) }

func checkLabel(value []byte, what string) error {
	if bytes.ContainsFunc(value, func(r rune) bool { return r < '!' || r > '~' }) {
		return commands.Error("ERR " + what + " cannot contain spaces, newlines or special characters.")
	}
	if len(value) > maxLabel {
		return fmt.Errorf("ERR %s cannot be longer than %d bytes", what, maxLabel)
	}
	return nil
}

func (c *Client) set(field *string, value []byte, what string) error {
	if err := checkLabel(value, what); err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	*field = string(value)
	return nil
}

// Describe returns the client's line in CLIENT LIST, with Redis's fields in Redis's order. Arguments
// stay where they arrived, and replies are sent as a batch ends, so argv-mem and obl are 0.
func (c *Client) Describe() string {
	backlog, m := c.Backlog(), &c.modes
	c.mu.Lock()
	defer c.mu.Unlock()
	command, queued := "NULL", -1
	if c.command != nil {
		command = c.command.Name
	}
	if m.Multi {
		queued = m.Queued
	}
	flags := local.If(m.Monitoring, "O") + local.If(m.Subscribed(), "P") + local.If(m.Multi, "x") + local.If(c.host.Blocked(), "b") +
		local.If(m.Tracking, "t") + local.If(m.RedirectBroken(), "R") + local.If(m.Broadcast, "B") + local.If(m.ReadOnly, "r")
	return fmt.Sprintf("id=%d addr=%s laddr=%s fd=%d name=%s age=%d idle=%d flags=%s db=%d ",
		c.ID, c.Addr(), c.LocalAddr(), c.Descriptor(), c.name, time.Since(c.created)/time.Second, time.Since(c.active)/time.Second, cmp.Or(flags, "N"), c.db) +
		fmt.Sprintf("sub=%d psub=%d ssub=%d multi=%d watch=%d ",
			m.Subscriptions[pubsub.Channel], m.Subscriptions[pubsub.Pattern], m.Subscriptions[pubsub.ShardChannel], queued, m.Watched) +
		fmt.Sprintf("qbuf=%d qbuf-free=%d argv-mem=0 multi-mem=%d rbs=%d rbp=%d obl=0 oll=%d omem=%d tot-mem=%d ",
			c.input, c.inputFree, m.QueuedBytes, c.output, c.output, c.host.Undelivered(), backlog, c.input+c.inputFree+m.QueuedBytes+c.output+backlog) +
		fmt.Sprintf("events=%s cmd=%s user=%s redir=%d resp=%d lib-name=%s lib-ver=%s",
			local.Either(backlog > 0, "rw", "r"), command, c.UserName(), m.Redirect, c.resp, c.libName, c.libVersion)
}
