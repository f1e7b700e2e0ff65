package server

import (
	"errors"
	"fmt"
	"time"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/commands"
)

// wait parks the connection for its first pending command, and returns how many
// commands that answered. A parked connection goes on reading, so it notices a
// disconnect, and a poke or a deadline ends the read.
func (c *conn) wait(wait commands.Wait) int {
	w := c.srv.waits.add(c, wait)
	if w == nil {
		return c.fail(fmt.Errorf("OVERLOADED the limit of %d waiting clients is reached", c.srv.waits.limit), 1)
	}
	defer func() {
		c.srv.waits.remove(w)
		c.arrived, c.trusted = time.Now(), false
	}()
	c.flushEarlier()
	var deadline time.Time
	if wait.Timeout != 0 {
		deadline = c.arrived.Add(wait.Timeout)
	}
	if wait.Kind != object.None {
		return c.waitToPop(w, wait.Reply, deadline)
	}
	n, answer := c.waitForLoad(w, wait, deadline)
	for range n {
		if answer == nil {
			c.out.Raw(wait.Reply)
		} else {
			c.session.Answer(answer)
		}
	}
	return n
}

// flushEarlier sends the replies that are ready. Under CLIENT REPLY they stay,
// since the wait's own reply is yet to be taken back from behind them.
func (c *conn) flushEarlier() {
	if c.replies == repliesOn {
		c.flush()
	}
}

func (c *conn) mayWait(deadline time.Time) bool {
	return !c.gone && c.in.err == nil && c.srv.life.Err() == nil && (deadline.IsZero() || time.Now().Before(deadline))
}

// waitForLoad returns how many commands waited together, and their answer if they
// got one. Anything else that arrives ends the wait: on a shared connection it may
// be what the load is waiting for.
func (c *conn) waitForLoad(w *waiter, wait commands.Wait, deadline time.Time) (int, *commands.Answer) {
	for n := 1; ; {
		answer, lockEnds, stirred := c.srv.waits.state(w)
		if answer != nil {
			return n, answer
		}
		if stirred {
			c.srv.machine.Look(func(look commands.Lookout) { c.srv.waits.recheck(w, look) })
			continue
		}
		for ; n < len(c.pending); n++ {
			timeout, joins := wait.Joins(&c.pending[n])
			if !joins || n == maxBatch-1 {
				return n, nil
			}
			deadline = earlier(deadline, c.arrived.Add(timeout))
		}
		now := time.Now()
		until := earlier(deadline, now.Add(time.UnixMilli(lockEnds).Sub(c.srv.clock(now))))
		if !c.mayWait(until) {
			return n, nil
		}
		c.receive(until)
		if c.parse(); n < len(c.pending) {
			// A command that joins must not get an answer from before it was sent.
			if c.arrived, c.trusted = time.Now(), false; c.confirm() != commands.Confirmed {
				return n, nil
			}
		}
	}
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}

// waitToPop runs a blocking pop again whenever its turn comes, until it answers.
func (c *conn) waitToPop(w *waiter, timedOut string, deadline time.Time) int {
	for req := c.pending[:1]; c.mayWait(deadline); {
		if _, _, stirred := c.srv.waits.state(w); !stirred {
			c.receive(deadline)
			continue
		}
		c.arrived = time.Now()
		n, err := c.session.Read(req, c.srv.clock(c.arrived), commands.Ticked)
		if errors.Is(err, commands.ErrNeedsLog) {
			n = c.write(req)
		}
		if n > 0 {
			return n
		}
	}
	// What was sent behind a pop must not run as if the pop had been served.
	if c.closing = c.gone || c.in.err != nil; c.in.err != nil {
		return c.fail(c.in.err, 1)
	}
	c.out.Raw(timedOut)
	return 1
}
