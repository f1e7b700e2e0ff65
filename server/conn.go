package server

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/commands/resp"
)

const (
	handshakeTime = 10 * time.Second

	// A connection that is to be closed first waits for the client to go quiet,
	// since closing on unread input resets it, and replies in flight are lost.
	quietTime  = 20 * time.Millisecond
	lingerTime = 2 * time.Second
)

// A conn is one client. One goroutine does all its work; others only poke it.
type conn struct {
	srv     *Server
	port    *port
	id      int64
	socket  *socket
	stream  net.Conn // the socket, or TLS over it
	session *machine.Session
	out     *resp.Writer

	in      input
	pending []commands.Request // parsed, and yet to be answered
	batch   batch

	deadline time.Time // the stream's read deadline, as far as is known
	poked    atomic.Bool
	gone     bool      // nothing more can be read
	closing  bool      // nothing more is to be answered
	doomed   time.Time // when a command got an error on which clients replay a pipeline
	doom     error     // what all commands behind that one get

	authed   bool
	readOnly bool
	replies  replyMode
	tx       transaction
	profile  profile
	counting counting

	mailbox       mailbox
	subscriptions subscriptions
	tracking      tracking
	backup        io.ReadCloser
}

func newConn(s *Server, p *port, nc *net.TCPConn, id int64) *conn {
	c := &conn{srv: s, port: p, id: id, socket: newSocket(nc, &s.outputs), authed: s.config.Password == ""}
	if c.stream = c.socket; s.config.TLS != nil {
		c.stream = tls.Server(c.socket, s.config.TLS)
	}
	c.session, c.counting.recorder = s.machine.NewSession(c), s.monitor.Recorder()
	c.batch.srv = s
	c.out, c.in.allowance = c.session.Out, &s.inputs
	c.profile.created, c.profile.modes.redirect = time.Now(), -1
	c.profile.active = c.profile.created
	return c
}

func (c *conn) serve() {
	defer c.close()
	if secure, ok := c.stream.(*tls.Conn); ok {
		ctx, cancel := context.WithTimeout(c.srv.life, handshakeTime)
		c.gone = secure.HandshakeContext(ctx) != nil
		cancel()
	}
	for !c.closing {
		if c.parse(); len(c.pending) > 0 {
			c.answer()
			continue
		}
		if c.in.err != nil {
			c.out.Fail(c.in.err)
			return
		}
		c.deliver()
		c.flush()
		c.idle()
	}
}

// idle waits for the client's next bytes.
func (c *conn) idle() {
	switch {
	case c.gone || c.srv.life.Err() != nil:
		c.closing = true
	case c.doomed.IsZero() && c.in.isLarge():
		deadline := time.Now().Add(maxInputPause)
		if !c.receive(deadline) && time.Now().After(deadline) {
			c.in.err = errInputStalled
		}
	case c.doomed.IsZero():
		c.receive(time.Time{})
	default:
		c.closing = !c.receive(time.Now().Add(quietTime)) || time.Since(c.doomed) > lingerTime
	}
}

// parse adds the commands that have arrived in full to pending.
func (c *conn) parse() {
	if len(c.pending) == 0 {
		c.pending = c.in.restart()
	}
	for len(c.pending) < maxBatch {
		args := c.in.next()
		if args == nil {
			break
		}
		c.pending = c.port.table.Append(c.pending, args)
	}
	c.in.keep(c.pending)
}

// receive reads once, and reports whether that brought anything. It returns early
// at the deadline, or when the connection is poked.
func (c *conn) receive(deadline time.Time) bool {
	if deadline != c.deadline {
		c.deadline = deadline
		_ = c.stream.SetReadDeadline(deadline)
	}
	// A poke sets the flag and then the deadline. So one whose deadline was just
	// overwritten is seen here, and any later one interrupts the read.
	if c.poked.Load() && c.poked.Swap(false) {
		return false
	}
	space := c.in.space(len(c.pending) > 0, c.authed)
	if space == nil {
		return false
	}
	n, err := c.stream.Read(space)
	c.in.received(n)
	c.counting.run.In += n
	if err != nil {
		c.deadline, c.gone = longAgo, !errors.Is(err, os.ErrDeadlineExceeded)
	}
	return n > 0
}

var longAgo = time.Unix(1, 0)

// poke makes the connection's goroutine look around, even if it is reading.
func (c *conn) poke() {
	c.poked.Store(true)
	_ = c.socket.SetReadDeadline(longAgo)
}

// kill cuts the connection off, from any goroutine.
func (c *conn) kill() { _ = c.socket.TCPConn.Close() }

func (c *conn) close() {
	c.mailbox.close()
	c.stopListening()
	c.endBackup()
	c.flush()
	c.endTransaction()
	c.collect(nil, 0)
	c.pending = nil
	for until := time.Now().Add(lingerTime); !c.gone && time.Now().Before(until); {
		c.in.release()
		c.poked.Store(false)
		if !c.receive(time.Now().Add(quietTime)) {
			break
		}
	}
	c.in.release()
	_ = c.stream.Close()
}
