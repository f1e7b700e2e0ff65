package server

import (
	"sync"
	"sync/atomic"

	"github.com/corral-cache/corral/commands/resp"
)

const (
	// maxUnread is how far a connection may fall behind its pushes. It is checked
	// before a push is added, so that the largest message still gets through.
	maxUnread    = 32 << 20
	pushOverhead = 64

	invalidationChannel = "__redis__:invalidate"
)

// A push is a message that answers no command. Its receivers share it, so its
// header, which depends on the protocol, is written last.
type push struct {
	kind  pushKind
	lead  []string // the first items
	items int      // how many follow those
	body  []byte   // these, encoded
}

type pushKind uint8

const (
	anyProtocol pushKind = iota
	onlyRESP3
	invalidation // the body is the keys; none stands for all
)

func newPush(kind pushKind, items int, write func(*resp.Writer)) *push {
	var w resp.Writer
	write(&w)
	return &push{kind: kind, items: items, body: w.Buf}
}

// A mailbox holds the pushes that its connection has yet to write. Only that
// connection's goroutine writes them, between two replies: so a push never splits
// a reply, nor overtakes the value that it invalidates.
type mailbox struct {
	count atomic.Int32

	mu     sync.Mutex
	pushes []*push
	size   int
	closed bool
}

// post queues p without waiting, from any goroutine. It reports whether the
// connection is still there.
func (c *conn) post(p *push) bool {
	box := &c.mailbox
	box.mu.Lock()
	defer box.mu.Unlock()
	if box.size > maxUnread && !box.closed {
		box.closed = true
		go c.dropSlow()
	}
	if box.closed {
		return false
	}
	box.pushes, box.size = append(box.pushes, p), box.size+len(p.body)+pushOverhead
	if box.count.Add(1) == 1 {
		c.poke()
	}
	return true
}

func (c *conn) dropSlow() {
	c.srv.log.Warn("closing a client that has left 32 MiB of messages unread", "id", c.id, "addr", c.socket.RemoteAddr())
	c.kill()
}

func (box *mailbox) len() int { return int(box.count.Load()) }

// take removes the first n pushes, and reports whether any are left.
func (box *mailbox) take(n int) (taken []*push, more bool) {
	box.mu.Lock()
	defer box.mu.Unlock()
	taken, box.pushes = box.pushes[:n], append([]*push(nil), box.pushes[n:]...)
	for _, p := range taken {
		box.size -= len(p.body) + pushOverhead
	}
	return taken, box.count.Add(int32(-n)) > 0
}

func (box *mailbox) close() {
	box.mu.Lock()
	defer box.mu.Unlock()
	box.closed = true
}

// deliver writes the pushes that have been posted.
func (c *conn) deliver() {
	if n := c.mailbox.len(); n > 0 {
		c.deliverFirst(n)
	}
}

func (c *conn) deliverFirst(n int) {
	if n == 0 || c.tx.running {
		return
	}
	pushes, more := c.mailbox.take(n)
	if more {
		c.poke() // whoever posted those found the mailbox in use, and did not
	}
	if c.subscriptions.count > 0 && c.socket.Backlog() > maxUnread && !c.gone {
		c.gone, c.closing = true, true
		c.dropSlow()
	}
	for _, p := range pushes {
		if c.writePush(p); len(c.out.Buf) >= flushSize {
			c.flush()
		}
	}
	if c.replies != repliesOn {
		c.flush() // CLIENT REPLY takes back what is left in the buffer
	}
}

func (c *conn) writePush(p *push) {
	switch {
	case p.kind == anyProtocol || p.kind == onlyRESP3 && c.out.RESP3:
		c.out.Push(len(p.lead) + p.items)
		for _, item := range p.lead {
			c.out.Text(item)
		}
	case p.kind == invalidation && c.out.RESP3:
		c.out.Push(2)
		c.out.Text("invalidate")
	case p.kind == invalidation && c.subscriptions.count > 0:
		c.out.Push(3)
		c.out.Text("message")
		c.out.Text(invalidationChannel)
	default:
		return // the client would take it for a reply
	}
	if c.out.Buf = append(c.out.Buf, p.body...); p.body == nil {
		c.out.Null()
	}
}

// stopListening ends the connection's subscriptions and its tracking.
func (c *conn) stopListening() {
	c.stopTracking()
	for kind, names := range c.subscriptions.names {
		for name := range names {
			c.port.hub.unsubscribe(c, topic(kind), name, false)
		}
	}
}

// hangUp closes the port's connections that rely on pushes, once some may have been
// missed. Their clients then drop what they have cached, and connect again.
func (p *port) hangUp() {
	for _, c := range append(p.tracking.listeners(), p.hub.listeners()...) {
		go c.kill()
	}
}
