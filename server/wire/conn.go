// Package wire is a client's socket with its input and output buffers, and the limits
// on the memory that these take.
package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"os"
	"sync/atomic"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/resp"
)

const (
	handshakeTime = 10 * time.Second

	// A connection that is to be closed first waits for the client to go quiet,
	// since closing on unread input resets it, and replies in flight are lost.
	quietTime  = 20 * time.Millisecond
	lingerTime = 2 * time.Second
)

// Options are what the connections to one port have in common.
type Options struct {
	Table  *commands.Table
	TLS    *tls.Config // nil for none
	Quotas *Quotas
	Log    *slog.Logger
}

// A Conn belongs to one goroutine. Others may only call Wake, Kill, Warn and Backlog,
// and ask for its id and addresses.
type Conn struct {
	*Options
	ID      int64
	In      Input
	Pending []commands.Request // parsed, and yet to be answered
	Out     *resp.Writer
	Replies ReplyMode
	// BeforeSend, if it is set, is called once, before the next replies are sent.
	BeforeSend func()

	Authed         bool // the client may send commands, and large ones too
	Gone           bool // nothing more can be read
	Closing        bool // nothing more is to be answered
	Received, Sent int  // bytes, since the owner last cleared them

	socket   *socket
	stream   net.Conn  // the socket, or TLS over it
	deadline time.Time // the stream's read deadline, as far as is known
	woken    atomic.Bool
}

// New returns a connection that sends the replies which are written to out.
func New(nc Stream, id int64, out *resp.Writer, options *Options) *Conn {
	c := &Conn{Options: options, ID: id, Out: out, socket: newSocket(nc, &options.Quotas.backlogs)}
	c.In.quota = &options.Quotas.Inputs
	c.stream = c.socket
	if c.TLS != nil && !c.onUnixSocket() {
		c.stream = tls.Server(c.socket, c.TLS)
	}
	return c
}

// Handshake starts TLS, if the port has it. A client that fails in that is Gone.
func (c *Conn) Handshake(ctx context.Context) {
	if secure, ok := c.stream.(*tls.Conn); ok {
		ctx, cancel := context.WithTimeout(ctx, handshakeTime)
		defer cancel()
		c.Gone = secure.HandshakeContext(ctx) != nil
	}
}

// Parse adds the commands that have arrived in full to Pending.
func (c *Conn) Parse() {
	if len(c.Pending) == 0 {
		c.Pending = c.In.restart()
	}
	for len(c.Pending) < MaxBatch {
		args := c.In.next()
		if args == nil {
			break
		}
		c.Pending = c.Table.Append(c.Pending, args)
	}
	c.In.keep(c.Pending)
}

// SentBehind reports whether anything has arrived behind the next n commands.
func (c *Conn) SentBehind(n int) bool { return len(c.Pending) > n || c.In.parsed < len(c.In.buf) }

// Receive reads once, and reports whether that brought anything. It returns early
// at the deadline, or when the connection is woken.
func (c *Conn) Receive(deadline time.Time) bool {
	if deadline != c.deadline {
		c.deadline = deadline
		_ = c.stream.SetReadDeadline(deadline)
	}
	// Wake sets the flag and then the deadline. If the lines above have overwritten its
	// deadline, its flag is seen here. A Wake that comes later interrupts the read.
	if c.woken.Load() && c.woken.Swap(false) {
		return false
	}
	space := c.In.Space(len(c.Pending) > 0, c.Authed)
	if space == nil {
		return false
	}
	n, err := c.stream.Read(space)
	c.In.Extend(n)
	c.Received += n
	if err != nil {
		c.deadline, c.Gone = longAgo, !errors.Is(err, os.ErrDeadlineExceeded)
	}
	return n > 0
}

// AwaitInput is Receive without a deadline, unless a large command is arriving.
func (c *Conn) AwaitInput() {
	if len(c.In.buf)-c.In.parsed < usualInput {
		c.Receive(time.Time{})
		return
	}
	deadline := time.Now().Add(maxInputPause)
	if !c.Receive(deadline) && time.Now().After(deadline) {
		c.In.Err = errInputStalled
	}
}

// Linger is Receive for a connection that has been due to close since the given time.
// It reports whether to go on reading.
func (c *Conn) Linger(since time.Time) bool {
	return c.Receive(time.Now().Add(quietTime)) && time.Since(since) <= lingerTime
}

var longAgo = time.Unix(1, 0)

// Wake makes the present or the next Receive return at once.
func (c *Conn) Wake() {
	c.woken.Store(true)
	_ = c.socket.SetReadDeadline(longAgo)
}

// Kill cuts the connection off.
func (c *Conn) Kill() { _ = c.socket.Stream.Close() }

// Close discards what the client still sends, and closes once the backlog is sent.
func (c *Conn) Close() {
	c.Pending = nil
	for began, sending := time.Now(), true; sending && !c.Gone; {
		c.In.release()
		c.woken.Store(false)
		sending = c.Linger(began)
	}
	c.In.release()
	_ = c.stream.Close()
}

// Addr returns the client's address.
func (c *Conn) Addr() string {
	if c.onUnixSocket() {
		return c.LocalAddr() + ":0" // as in Redis, since such a client has no address of its own
	}
	return c.socket.RemoteAddr().String()
}

func (c *Conn) onUnixSocket() bool {
	_, unix := c.socket.Stream.(*net.UnixConn)
	return unix
}

// LocalAddr returns the address that the client has connected to.
func (c *Conn) LocalAddr() string { return c.socket.LocalAddr().String() }

// Descriptor returns the socket's file descriptor, or -1 once it is closed.
func (c *Conn) Descriptor() int {
	descriptor := -1
	if raw, err := c.socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { descriptor = int(fd) })
	}
	return descriptor
}

// Warn logs a message about this client.
func (c *Conn) Warn(message string) { c.Log.Warn(message, "id", c.ID, "addr", c.Addr()) }
