package server

import (
	"time"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/cachestore/object"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/wire"
)

// wait parks the connection for its first pending command, and returns how many
// commands that answered.
func (c *conn) wait() int {
	held := c.session.Wait().Held != cachestore.NoCause
	if held && followed(c.Pending) {
		return answerMiss(c)
	}
	w, err := c.srv.waiting.Enter(parked{c}, c.session)
	if err != nil && held {
		return answerMiss(c)
	}
	if err != nil {
		return c.fail(err, 1)
	}
	c.collect(nil, 0) // a herd is recorded as it gathers, since its load may never end
	c.Flush()
	forLoad, began := c.session.Wait().Kind == object.None, c.srv.uptime()
	resume := c.untimed()
	n := w.Wait(c.batch.arrived)
	resume()
	if forLoad {
		c.counting.run.Waited = c.srv.uptime() - began
	}
	c.batch.begin()
	if n > 0 {
		return n
	}
	// What was sent behind a pop must not run as if the pop had been served.
	c.Closing = true
	if c.In.Err != nil {
		return c.fail(c.In.Err, 1)
	}
	c.Out.Raw(c.session.Wait().Reply)
	return 1
}

// behindWaiters returns as many of a run of writes as can be logged now, without taking an
// element from a waiter. A pop behind another command must wait for the next run, since that
// command may be a push. Repeats of one command do share a run, or a queue's pipeline of
// scripts would cost a commit for each job.
func behindWaiters(c *conn, reqs []commands.Request) []commands.Request {
	if c.srv.waiting.Len() == 0 {
		return reqs
	}
	n := 0
	for n < len(reqs) && reqs[n].Cmd == reqs[0].Cmd && giveWay(c, &reqs[n]) {
		n++
	}
	for n < len(reqs) && (n == 0 || !c.srv.waiting.IsRival(c.session.DB, &reqs[n])) {
		n++
	}
	return reqs[:n]
}

// giveWay lets the waiters go first, if req may pop from a key of theirs, and reports whether it is.
func giveWay(c *conn, req *commands.Request) bool {
	room := c.srv.waiting
	if room.Len() == 0 || !room.IsRival(c.session.DB, req) {
		return false
	}
	c.batch.confirm() // the push may have been acknowledged by another node
	if room.GiveWay(c.session.DB, req) {
		c.batch.arrived = time.Now() // it has not been waiting for a leader
	}
	return true
}

// parked is a connection as a waiting.Client. It goes on reading, so it notices a disconnect.
type parked struct{ c *conn }

func (p parked) Wake() { p.c.Wake() }

func (p parked) Sleep(deadline time.Time) {
	p.c.Receive(deadline)
	p.c.recheckWait()
}

func (p parked) Broken() bool { return p.c.Gone || p.c.In.Err != nil }

func (p parked) Ending() bool { return p.Broken() || p.c.srv.life.Err() != nil }

func (p parked) SendUnless(answered func() bool) {
	due := p.c.push.Posted()
	if !answered() {
		p.c.push.DeliverFirst(due)
		p.c.Flush()
	}
}

func (p parked) SendIfFull() {
	if p.c.Out.Len() >= wire.FlushSize && p.c.Replies == wire.RepliesOn {
		p.c.Flush()
	}
}

func (p parked) Pending(n int) (*commands.Request, time.Time, bool) {
	c := p.c
	if n == len(c.Pending) {
		c.Parse()
		if n == len(c.Pending) {
			return nil, time.Time{}, false
		}
		c.batch.begin()
	}
	return &c.Pending[n], c.batch.arrived, n < min(wire.MaxBatch-1, c.cleared()) && !c.push.Caching() && c.batch.confirm().Current()
}

func (p parked) Repeat(queued func()) bool {
	c, first := p.c, p.c.Pending[:1]
	c.batch.arrived = time.Now()
	n, next := c.session.Read(first, c.srv.clock(c.batch.arrived), commands.View{AtLogTime: true})
	if next == commands.NeedsLog {
		n = c.logRun(first, queued)
	}
	return n > 0
}
