package wire

import (
	"slices"

	"github.com/corral-cache/corral/commands/spare"
)

const (
	// FlushSize is how many bytes of replies are sent without waiting for the batch to end.
	FlushSize  = 64 << 10
	keptOutput = 256 << 10
	// maxOutgoing bounds the large replies that wait for room in a backlog.
	maxOutgoing = 1 << 30
)

// Flush sends the replies that have been written.
func (c *Conn) Flush() {
	if len(c.Out.Buf) == 0 {
		return
	}
	if c.BeforeSend != nil {
		c.BeforeSend()
		c.BeforeSend = nil
	}
	c.Sent += c.Out.Len()
	if !c.send() {
		c.Gone, c.Closing = true, true
	}
	c.Out.Truncate(0)
	if cap(c.Out.Buf) > keptOutput {
		spare.Give(c.Out.Buf)
		c.Out.Buf = nil
	}
}

func (c *Conn) send() bool {
	size := c.Out.Len()
	if size <= backlogChunk && size == len(c.Out.Buf) {
		_, err := c.stream.Write(c.Out.Buf)
		return err == nil
	}
	pieces := c.Out.Pieces()
	if !c.Quotas.Outgoing.takePieces(pieces) {
		c.Warn("closing a client, since replies that wait to be sent have reached 1 GiB")
		return false
	}
	defer c.Quotas.Outgoing.releasePieces(pieces)
	plain, sent := c.stream == c.socket, 0
	if plain {
		sent = c.socket.Offer(pieces, size)
	}
	for i, piece := range pieces {
		rest := piece[min(sent, len(piece)):]
		sent -= len(piece) - len(rest)
		if len(rest) > 0 && plain && isLoan(i) && c.socket.Borrow(piece, rest) {
			continue
		}
		if !c.sendInChunks(rest) {
			return false
		}
	}
	return true
}

// sendInChunks is needed because a socket takes any one write whole, so that clients
// which each leave one large value unread would pass every limit.
func (c *Conn) sendInChunks(b []byte) bool {
	for chunk := range slices.Chunk(b, backlogChunk) {
		if _, err := c.stream.Write(chunk); err != nil {
			return false
		}
	}
	return true
}

// A ReplyMode is the state of CLIENT REPLY.
type ReplyMode uint8

// The modes of CLIENT REPLY.
const (
	RepliesOn ReplyMode = iota
	RepliesOff
	RepliesSkip
)

// Mute takes back what n commands have written since start, given the mode in
// which they began.
func (c *Conn) Mute(start int, began ReplyMode, n int) {
	if c.Replies != RepliesOn {
		c.Out.Truncate(start)
	}
	if cmd := c.Pending[0].Cmd; began == RepliesSkip && n > 0 && (cmd == nil || cmd.Name != "client|reply") {
		c.Replies = RepliesOn
	}
}
