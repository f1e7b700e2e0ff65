package server

import "slices"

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
	c.counting.run.Out += len(c.out.Buf)
	if !c.send(c.out.Buf) {
		c.gone, c.closing = true, true
	}
	if c.out.Truncate(0); cap(c.out.Buf) > keptOutput {
		c.out.Buf = nil
	}
}

// send writes large replies a piece at a time. A socket takes any one write whole,
// so clients that each leave one large value unread would pass every limit.
func (c *conn) send(replies []byte) bool {
	if size := len(replies); size > backlogChunk {
		if !c.srv.outgoing.take(size) {
			c.srv.log.Warn("closing a client, since replies that wait to be sent have reached 1 GiB", "id", c.id, "addr", c.socket.RemoteAddr())
			return false
		}
		defer c.srv.outgoing.give(size)
	}
	for piece := range slices.Chunk(replies, backlogChunk) {
		if _, err := c.stream.Write(piece); err != nil {
			return false
		}
	}
	return true
}
