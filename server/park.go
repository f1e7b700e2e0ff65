package server

import (
	"bytes"
	"fmt"
	"time"

	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
)

// wait parks the connection for its first pending command, and returns how many
// commands that answered. A parked connection goes on reading, so it notices a
// disconnect, and a poke or a deadline ends the read.
func (c *conn) wait(wait commands.Wait) int {
	w := c.srv.waits.add(c, wait)
	if w == nil {
		return c.fail(fmt.Errorf("OVERLOADED the limit of %d waiting clients is reached", c.srv.waits.limit), 1)
	}
	c.parking.Store(parked)
	defer c.untimed()()
	defer func() {
		c.parking.Store(notParked)
		c.srv.waits.remove(w)
		c.batch.begin()
	}()
	c.flush()
	var deadline time.Time
	if wait.Timeout != 0 {
		deadline = c.batch.arrived.Add(wait.Timeout)
	}
	if wait.Kind != object.None {
		return c.waitToPop(w, wait.Reply, deadline)
	}
	n, answer := c.countedWait(w, wait, deadline)
	if answer == nil {
		c.track(wait.Keys[0])
	}
	for range n {
		if answer == nil {
			c.giveUp(wait.Reply)
		} else {
			c.session.Answer(answer)
		}
		if c.out.Len() >= flushSize && c.replies == repliesOn {
			c.flush() // together they could pass the limit on one reply
		}
	}
	return n
}

// The states of conn.parking. CLIENT UNBLOCK sets the last two.
const (
	notParked = iota
	parked
	unblocked
	unblockedWithError
)

// giveUp answers a wait that has come to nothing.
func (c *conn) giveUp(reply string) {
	if c.parking.Load() == unblockedWithError {
		c.out.Fail(commands.Error("UNBLOCKED client unblocked via CLIENT UNBLOCK"))
	} else {
		c.out.Raw(reply)
	}
}

// track notes the key of a wait for a load, if the connection tracks that command.
func (c *conn) track(key []byte) {
	if c.session.Track != nil {
		c.session.Track(c.session.DB, key)
	}
}

func (c *conn) mayWait(deadline time.Time) bool {
	return !c.gone && c.in.err == nil && c.parking.Load() == parked && c.srv.life.Err() == nil && (deadline.IsZero() || time.Now().Before(deadline))
}

// waitForLoad returns how many commands waited together, and their answer if they
// got one. Anything else that arrives ends the wait: on a shared connection it may
// be what the load is waiting for.
func (c *conn) waitForLoad(w *waiter, wait commands.Wait, deadline time.Time) (int, *machine.Answer) {
	for n := 1; ; {
		// A push that is posted after the answer may invalidate it, and must follow it.
		pushes := c.mailbox.len()
		answer, lockEnds, stirred := c.srv.waits.state(w)
		if answer != nil {
			return n, answer
		}
		c.deliverFirst(pushes)
		c.flush()
		if stirred {
			c.srv.machine.Look(func(look machine.Keyspace) { c.srv.waits.recheck(w, look) })
			continue
		}
		for ; n < len(c.pending); n++ {
			timeout, joins := c.session.Joins(&wait, &c.pending[n])
			if !joins || n == maxBatch-1 || c.tracking.caching {
				answer, _, _ = c.srv.waits.state(w) // the load may have ended just now
				return n, answer
			}
			deadline = earlier(deadline, c.batch.arrived.Add(timeout))
		}
		now := time.Now()
		until := earlier(deadline, now.Add(time.UnixMilli(lockEnds).Sub(c.srv.clock(now))))
		if !c.mayWait(until) {
			return n, nil
		}
		c.receive(until)
		if c.parse(); n < len(c.pending) {
			// A command that joins must not get an answer from before it was sent.
			c.batch.begin()
			if !c.batch.confirm().Current() {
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

// canPop reports whether a blocking pop has something to take. As in Redis, a
// value of another type under its key does not end the wait.
func (w *waiter) canPop() (can bool) {
	w.conn.srv.machine.Look(func(look machine.Keyspace) { can = look.CanPop(w.db, &w.wait) })
	return can
}

// waitToPop runs a blocking pop again whenever its turn comes, until it answers.
func (c *conn) waitToPop(w *waiter, timedOut string, deadline time.Time) int {
	for req := c.pending[:1]; c.mayWait(deadline); {
		if _, _, stirred := c.srv.waits.state(w); !stirred {
			c.deliver()
			c.flush()
			c.receive(deadline)
			continue
		}
		if !w.canPop() {
			continue
		}
		c.batch.arrived = time.Now()
		start := len(c.out.Buf)
		n, next := c.session.Read(req, c.srv.clock(c.batch.arrived), commands.View{AtLogTime: true})
		if next == commands.NeedsLog {
			n = c.write(req)
		}
		// Another client may have replaced the key while the pop was on its way to the log.
		if bytes.HasPrefix(c.out.Buf[start:], []byte("-WRONGTYPE")) && !w.canPop() {
			c.out.Truncate(start)
		} else if n > 0 {
			return n
		}
	}
	// What was sent behind a pop must not run as if the pop had been served.
	if c.closing = c.gone || c.in.err != nil; c.in.err != nil {
		return c.fail(c.in.err, 1)
	}
	c.giveUp(timedOut)
	return 1
}
