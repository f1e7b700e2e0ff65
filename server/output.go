package server

import (
	"slices"

	"github.com/corral-cache/corral/commands/spare"
)

const (
	flushSize  = 64 << 10 // replies are sent once there are this many bytes
	keptOutput = 256 << 10
	// maxOutgoing bounds the large replies that wait for room in a backlog.
	maxOutgoing = 1 << 30
)

func (c *conn) flush() {
	if len(c.out.Buf) == 0 {
		return
	}
	if c.subscriptions.unshared {
		// A client that has its confirmation must be counted on every node.
		c.subscriptions.unshared = false
		c.port.hub.census.AwaitShared()
	}
	c.counting.run.Out += c.out.Len()
	if !c.send() {
		c.gone, c.closing = true, true
	}
	if c.out.Truncate(0); cap(c.out.Buf) > keptOutput {
		spare.Give(c.out.Buf)
		c.out.Buf = nil
	}
}

// send writes large replies a chunk at a time. A socket takes any one write whole,
// so clients that each leave one large value unread would pass every limit.
func (c *conn) send() bool {
	size := c.out.Len()
	if size <= backlogChunk && size == len(c.out.Buf) {
		_, err := c.stream.Write(c.out.Buf)
		return err == nil
	}
	if !c.srv.outgoing.take(size) {
		c.srv.log.Warn("closing a client, since replies that wait to be sent have reached 1 GiB", "id", c.id, "addr", c.socket.RemoteAddr())
		return false
	}
	defer c.srv.outgoing.give(size)
	pieces := c.out.Pieces()
	if c.stream == c.socket {
		pieces = c.socket.Offer(pieces)
	}
	for _, piece := range pieces {
		for chunk := range slices.Chunk(piece, backlogChunk) {
			if _, err := c.stream.Write(chunk); err != nil {
				return false
			}
		}
	}
	return true
}
