package server

import (
	"errors"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/commands/meter"
	"github.com/corral-cache/corral/server/wire"
)

const (
	maxRunBytes = 4 << 20 // a run of commands stops growing at this size

	errNoAuth = commands.Error("NOAUTH Authentication required.")
)

// answer answers the pending commands, in order and a run at a time.
func (c *conn) answer() {
	c.batch.begin()
	c.client.Note(c.batch.arrived, c.Pending[len(c.Pending)-1].Cmd)
	for len(c.Pending) > 0 && !c.Closing {
		c.push.Deliver()
		if c.Replies != wire.RepliesOn {
			c.Flush() // start is then 0, which stays right even if the command flushes
		}
		start, mode, caching := len(c.Out.Buf), c.Replies, c.push.Caching()
		n := c.countedStep()
		if caching && n > 0 && c.push.Caching() && !c.tx.open {
			c.push.SpendCaching(c.Pending[0].Cmd)
		}
		if mode != wire.RepliesOn || c.Replies != wire.RepliesOn {
			c.Mute(start, mode, n)
		}
		c.Pending = c.Pending[n:]
		c.permit.cleared = max(c.permit.cleared-n, 0)
		if c.Out.Len() >= wire.FlushSize {
			c.Flush()
		}
	}
	c.session.Trim()
}

// step answers some of the pending commands, and returns how many.
func (c *conn) step() int {
	switch req := &c.Pending[0]; {
	case c.abortErr != nil:
		c.reject(c.abortErr)
	case req.Err != nil:
		c.refuse(req.Err)
	case !c.Authed && !req.Cmd.Is(commands.NoAuth) && !c.port.opensToAll(req.Cmd):
		c.refuse(errNoAuth)
	case c.port.gate.refuses(c.srv, req.Cmd):
		c.refuseWhileLoading()
	case c.permit.rights != nil && c.cleared() == 0:
		return c.deny()
	case c.push.Subscribed() && !c.Out.RESP3:
		if !c.push.AnswerSubscriber(req) {
			c.runLocal(req)
		}
	case c.tx.open && !req.Cmd.Is(commands.Immediate):
		c.queue(req)
	case req.Cmd.Run == nil:
		c.runLocal(req)
	case req.Cmd.Is(commands.Writes) && !req.Cmd.Is(commands.Holds):
		return c.write(c.ahead())
	default:
		return c.read(c.ahead())
	}
	return 1
}

// refuseWhileLoading answers the next command with LOADING, and so too all that were sent behind
// it. The node may be done loading before the pipeline ends, which is then replayed whole.
func (c *conn) refuseWhileLoading() {
	c.refuse(errLoading)
	if c.SentBehind(1) {
		c.abortedAt, c.abortErr = time.Now(), errLoading
	}
}

// ahead returns the pending commands that may be answered together.
func (c *conn) ahead() []commands.Request {
	if c.Replies == wire.RepliesSkip || c.push.Caching() || c.port.gate.closed.Load() {
		return c.Pending[:1]
	}
	if c.permit.rights != nil {
		return c.Pending[:c.permit.cleared]
	}
	return c.Pending
}

func (c *conn) runLocal(req *commands.Request) {
	c.audit(*req)
	start := len(c.Out.Buf)
	if err := c.port.handlers[req.Cmd.ID](c, req.Args); err != nil {
		c.Out.Truncate(min(start, len(c.Out.Buf))) // a handler that waits has flushed
		c.fail(err, 1)
	}
	c.noteModes()
}

// read answers some of the reads at the start of reqs, and returns how many.
func (c *conn) read(reqs []commands.Request) int {
	n, waits := c.tryRead(reqs)
	if waits {
		return c.wait()
	}
	return n
}

// tryRead answers reads from this node's own state. The first of them may need something
// else done, after which it is read again or goes another way.
func (c *conn) tryRead(reqs []commands.Request) (answered int, waits bool) {
	reqs, view := c.viewFor(reqs)
	view.NoHold = view.NoHold || c.readOnly
	c.push.Deliver() // a client takes a reply to mean that it has the pushes of all earlier changes
	for {
		n, next := c.session.Read(reqs, c.srv.clock(c.batch.arrived), view)
		if n > 0 {
			return n, false // the next step deals with the command at which it stopped
		}
		switch next {
		case commands.NeedsLog:
			return c.escalate(reqs), false
		case commands.NeedsClaim:
			return claim(c, reqs), false
		case commands.Waits:
			return 0, true
		case commands.NeedsSteps:
			c.audit(reqs[0])
			return answerPurge(c), false
		case commands.NeedsData:
			c.refuseWhileLoading()
			return 1, false
		case commands.NeedsTick:
			view = c.batch.tick(view)
		case commands.NeedsConfirm:
			view.Quorum = c.batch.confirm().Quorum
		default:
			return c.fail(commands.ErrClusterDown, 1), false
		}
	}
}

// viewFor returns those of reqs that can be read with one view, and that view.
func (c *conn) viewFor(reqs []commands.Request) ([]commands.Request, commands.View) {
	if reqs[0].Cmd.Is(commands.Writes) { // it is likely to be logged, and then needs no confirming
		return reqs, c.batch.view
	}
	n := 0
	for n < len(reqs) && c.acceptsOld(&reqs[n]) {
		n++
	}
	if n == 0 {
		return reqs, c.batch.confirm()
	}
	return reqs[:n], commands.View{Quorum: commands.Unasked, AcceptsOld: true}
}

// acceptsOld reports whether req may be read from a node that is behind. READONLY does
// not extend to the commands that keep callers from the origin: an old filter would
// hide a row that exists.
func (c *conn) acceptsOld(req *commands.Request) bool {
	mayLag := c.readOnly && c.srv.isMember.Load()
	return req.Cmd != nil && (req.Cmd.Is(commands.Stateless) || mayLag && !req.Cmd.Is(commands.Fallback))
}

// escalate logs a read that has found something to change. Of a herd, one logs
// it; the rest wait for that and read again, which then finds the lock taken.
func (c *conn) escalate(reqs []commands.Request) int {
	if req := &reqs[0]; req.Cmd.Is(commands.Herds) && time.Since(c.batch.arrived) < commands.HoldTime {
		done := c.srv.herds.Lead(c.session.DB, req.Args[1])
		if done == nil {
			return 0
		}
		defer done()
	}
	return c.write(reqs)
}

// write logs the first of reqs, and as many after it as can share its commit.
func (c *conn) write(reqs []commands.Request) int {
	reqs = reqs[:runLength(reqs)]
	return c.logRun(behindWaiters(c, reqs), nil)
}

// logRun logs reqs as one Write, with queued as its Queued, and returns how many that answered.
func (c *conn) logRun(reqs []commands.Request, queued func()) int {
	c.audit(reqs...)
	w := c.session.Pack(reqs)
	w.Queued = queued
	result, err := c.commit(w)
	if err != nil {
		return c.fail(err, len(reqs))
	}
	return c.takeReplies(result)
}

// takeReplies writes the replies to a run of commands that was logged, and returns how many.
func (c *conn) takeReplies(result *machine.Result) int {
	c.session.Follow(result)
	// Nothing can wait inside the log. The commands at the end of the run that
	// wanted to wait have changed nothing, and are read again so that they can.
	// That is at the log's time: a clock that is ahead would find the lock run out,
	// and log them again and again.
	n := len(result.Outcomes) // fewer than reqs if its turn ended; the rest are sent again
	for n > 0 && result.Outcomes[n-1].Waits {
		n--
		c.batch.view.AtLogTime = true
		c.session.Meter.Rewind(result.Outcomes[n].Began)
	}
	if n > 0 {
		c.Out.Buf = append(c.Out.Buf, result.Replies[:result.Outcomes[n-1].End]...)
	}
	return n
}

// runLength counts the commands up to the last that may write. Reads among them
// are logged too, or a mixed pipeline would cost a commit at every turn.
func runLength(reqs []commands.Request) int {
	n, size := 1, 0
	for i := range reqs {
		cmd := reqs[i].Cmd
		if cmd == nil || cmd.Run == nil {
			break
		}
		scans := cmd.Is(commands.Scans) || cmd.Is(commands.Reads) && cmd.Keys == commands.Keys{}
		size += reqs[i].Size()
		if i > 0 && (size > maxRunBytes || scans) {
			break
		}
		if cmd.Is(commands.Writes | commands.MayWrite) {
			n = i + 1
		}
		if cmd.Is(commands.Blocks) {
			break
		}
	}
	return n
}

// commit has the backend apply w. That also shows this node to be current.
func (c *conn) commit(w machine.Write) (*machine.Result, error) {
	if err := c.srv.backend.Write(w, c.batch.arrived); err != nil {
		return nil, err
	}
	c.batch.committed()
	return w.Result, nil
}

// fail answers n commands with an error, and returns n. After the cluster's own
// errors nothing more of the pipeline may be applied, since clients replay it whole.
func (c *conn) fail(err error, n int) int {
	for i := range n {
		c.session.CountError(meter.Error, c.Pending[i].Cmd, err)
		c.Out.Fail(err)
	}
	if errors.Is(err, commands.ErrClusterDown) || errors.Is(err, commands.ErrUncertain) && c.SentBehind(n) {
		c.abortedAt, c.abortErr = time.Now(), commands.ErrClusterDown
	}
	return n
}
