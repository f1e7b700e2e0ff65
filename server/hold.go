package server

import (
	"slices"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/wire"
)

// claim logs the reads at the start of reqs, of which the first is to claim a missing key. If
// it returns 0 they are to be read again: another connection has claimed the key meanwhile,
// or the log cannot be reached and the miss is simply answered.
func claim(c *conn, reqs []commands.Request) int {
	if time.Since(c.batch.arrived) < commands.HoldTime {
		done := c.srv.herds.Lead(c.session.DB, c.session.Wait().Keys[0])
		if done == nil {
			return 0
		}
		defer done()
	}
	if reqs[0].Cmd.Is(commands.Writes) {
		return c.write(reqs)
	}
	// A pipeline of cold keys shares one commit. It takes no write along, so that it can be
	// answered from this node's state if the commit fails.
	n, size := 1, reqs[0].Size()
	for n < len(reqs) && reqs[n].Holds() && reqs[n].Cmd.Is(commands.Reads) && size < maxRunBytes {
		size += reqs[n].Size()
		n++
	}
	result, err := c.commit(c.session.Pack(reqs[:n]))
	if err != nil {
		c.batch.view.NoHold = true
		return 0
	}
	return c.takeReplies(result)
}

// answerMiss answers a read that would be held, and cannot be.
func answerMiss(c *conn) int {
	parked{c}.Reread(false)
	c.batch.view.NoHold = false
	return 1
}

// followed reports whether any of reqs cannot be held with the first.
func followed(reqs []commands.Request) bool {
	return slices.ContainsFunc(reqs[1:], func(req commands.Request) bool { return !req.HeldWith(&reqs[0]) })
}

func (p parked) Followed() bool {
	p.c.Parse()
	return followed(p.c.Pending) || len(p.c.Pending) == wire.MaxBatch // behind a full batch, nothing is parsed
}

// Reread does not confirm again that the node is current. That was done after the read
// arrived, which is all that a linearizable read needs, however long it is held.
func (p parked) Reread(mayHold bool) bool {
	c := p.c
	c.batch.committed()
	for {
		c.batch.view.NoHold = c.batch.view.NoHold || !mayHold
		n, waits := c.tryRead(c.Pending[:1])
		if n > 0 || waits {
			return n > 0
		}
	}
}
