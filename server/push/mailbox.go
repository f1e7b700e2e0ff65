package push

import (
	"sync"
	"sync/atomic"

	"github.com/corral-cache/corral/commands/resp"
	"github.com/corral-cache/corral/server/local"
	"github.com/corral-cache/corral/server/wire"
)

const (
	// maxUnread is how far a connection may fall behind its pushes. It is checked
	// before a push is added, so that the largest message still gets through.
	maxUnread    = 32 << 20
	pushOverhead = 64

	invalidationChannel = "__redis__:invalidate"
)

// A message is one push. Its receivers share it, so its header, which depends on the
// protocol, is written only when it is delivered.
type message struct {
	kind  messageKind
	lead  []string // the first items
	items int      // how many follow those
	body  []byte   // these, encoded
	paced bool     // it has so many receivers that the pacer wakes them

	parts     []*message // of a bundle
	partsSize int
}

// size is what a message counts for in a mailbox.
func (p *message) size() int { return len(p.body) + p.partsSize + pushOverhead }

type messageKind uint8

const (
	anyProtocol messageKind = iota
	onlyRESP3
	invalidation // the body is the keys; none stands for all
	traced       // the body is lines of MONITOR, with no header
	bundled      // it has only parts
)

func newMessage(kind messageKind, items int, write func(*resp.Writer)) *message {
	var w resp.Writer
	write(&w)
	return &message{kind: kind, items: items, body: w.Buf}
}

// A mailbox holds the pushes that its connection has yet to write. Only that
// connection's goroutine writes them, between two replies: so a push never splits
// a reply, nor overtakes the value that it invalidates.
type mailbox struct {
	count atomic.Int32

	mu     sync.Mutex
	pushes []*message
	size   int
	closed bool
}

// post queues p without waiting, from any goroutine. It reports whether the
// connection is still there.
func (c *Client) post(p *message) bool {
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
	box.pushes, box.size = append(box.pushes, p), box.size+p.size()
	switch first := box.count.Add(1) == 1; {
	case box.size > maxPacedUnread || first && !p.paced:
		c.Wake()
	case first:
		c.hub.pacer.add(c)
	}
	return true
}

func (c *Client) dropSlow() {
	c.Warn("closing a client that has left 32 MiB of messages unread")
	c.Kill()
}

// Posted counts the pushes that have yet to be delivered.
func (c *Client) Posted() int { return int(c.mailbox.count.Load()) }

// CloseMailbox refuses all later pushes.
func (c *Client) CloseMailbox() {
	c.mailbox.mu.Lock()
	defer c.mailbox.mu.Unlock()
	c.mailbox.closed = true
}

func (box *mailbox) unread() int {
	box.mu.Lock()
	defer box.mu.Unlock()
	return box.size
}

// take removes the first n pushes, and reports whether any are left.
func (box *mailbox) take(n int) (taken []*message, more bool) {
	box.mu.Lock()
	defer box.mu.Unlock()
	taken, box.pushes = box.pushes[:n], append([]*message(nil), box.pushes[n:]...)
	for _, p := range taken {
		box.size -= p.size()
	}
	return taken, box.count.Add(int32(-n)) > 0
}

// Deliver writes the pushes that have been posted.
func (c *Client) Deliver() {
	if n := c.Posted(); n > 0 {
		c.DeliverFirst(n)
	}
}

// DeliverFirst writes the first n of them, unless EXEC is writing its reply.
func (c *Client) DeliverFirst(n int) {
	if n == 0 || c.host.InExec() {
		return
	}
	pushes, more := c.mailbox.take(n)
	if more {
		c.Wake() // only a post to an empty mailbox wakes the connection, so those did not
	}
	if (c.subscriptions.count > 0 || c.monitoring) && c.Backlog() > maxUnread && !c.Gone {
		c.Gone, c.Closing = true, true
		c.dropSlow()
	}
	c.writePushes(pushes)
	if c.Replies != wire.RepliesOn {
		c.Flush() // CLIENT REPLY takes back what is left in the buffer
	}
	c.delivered.Send()
}

func (c *Client) writePushes(pushes []*message) {
	for _, p := range pushes {
		c.writePush(p)
		if c.Out.Len() >= wire.FlushSize {
			c.Flush()
		}
	}
}

func (c *Client) writePush(p *message) {
	switch {
	case p.kind == bundled:
		c.writePushes(p.parts)
		return
	case p.kind == traced:
		c.Out.Buf = append(c.Out.Buf, p.body...)
		return
	case p.kind == anyProtocol || p.kind == onlyRESP3 && c.Out.RESP3:
		c.Out.Push(len(p.lead) + p.items)
		local.WriteItems(c.Out, p.lead...)
	case p.kind == invalidation && c.Out.RESP3:
		c.Out.Push(2)
		c.Out.Text("invalidate")
	case p.kind == invalidation && c.subscriptions.count > 0:
		c.Out.Push(3)
		c.Out.Text("message")
		c.Out.Text(invalidationChannel)
	default:
		return // the client would take it for a reply
	}
	c.Out.LendEncoded(p.body)
	if p.body == nil {
		c.Out.Null()
	}
}
