package server

import (
	"sync/atomic"
	"time"

	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/server/admin"
	"github.com/corral-cache/corral/server/clients"
	"github.com/corral-cache/corral/server/push"
	"github.com/corral-cache/corral/server/wire"
)

// A conn is one client: the loop that answers it, and the parts that hold its state.
// One goroutine does all its work. Others may only wake or kill it.
type conn struct {
	*wire.Conn
	srv     *Server
	port    *port
	session *machine.Session

	client *clients.Client
	push   *push.Client
	admin  *admin.Client

	greeted  atomic.Bool // the TLS handshake, if there is one, is over
	permit   permit
	batch    batch
	tx       transaction
	counting counting
	readOnly bool

	// After some errors a client sends its whole pipeline again. So the rest of it is not
	// run: each command gets abortErr, and then the connection is closed.
	abortedAt time.Time
	abortErr  error
}

func newConn(s *Server, p *port, nc wire.Stream, id int64) *conn {
	c := &conn{srv: s, port: p, batch: batch{srv: s}, counting: counting{recorder: s.node.Monitor.Recorder()}}
	c.session = s.machine.NewSession(c)
	c.Conn = wire.New(nc, id, c.session.Out, &p.Options)
	c.client = clients.New(c.Conn, c.session, s.gate, host{c})
	c.push = p.hub.NewClient(c.Conn, c.session, host{c})
	c.admin = s.node.NewClient(c.Conn, c.session, host{c})
	c.client.LogOut()
	c.noteModes()
	return c
}

func (c *conn) serve() {
	defer c.close()
	c.Handshake(c.srv.life)
	c.greeted.Store(true)
	for c.followUsers(); !c.Closing; c.followUsers() {
		c.Parse()
		if len(c.Pending) > 0 {
			c.answer()
			continue
		}
		if c.In.Err != nil {
			unlockAfter(c, c.In.Head(3))
			c.Out.Fail(c.In.Err)
			return
		}
		c.push.Deliver()
		c.Flush()
		switch {
		case c.Gone || c.srv.life.Err() != nil:
			c.Closing = true
		case c.abortErr != nil:
			c.Closing = !c.Linger(c.abortedAt)
		default:
			c.AwaitInput()
		}
	}
}

// noteModes lets CLIENT LIST see what a local command has changed.
func (c *conn) noteModes() {
	c.client.NoteModes(clients.Modes{
		Modes: c.push.Modes(), Multi: c.tx.open, ReadOnly: c.readOnly,
		Queued: len(c.tx.queued), Watched: len(c.tx.watches), QueuedBytes: c.tx.size,
	})
}

func (c *conn) close() {
	c.push.CloseMailbox()
	c.push.Reset()
	c.admin.EndBackup()
	c.Flush()
	c.endTransaction()
	c.collect(nil, 0)
	c.Close()
}
