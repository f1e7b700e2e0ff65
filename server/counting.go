package server

import (
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/meter"
	"github.com/corral-cache/corral/server/monitor"
)

// counting is a connection's link to the monitor.
type counting struct {
	recorder *monitor.Recorder
	run      monitor.Run
	began    time.Duration      // the uptime when the step began, plus the time that it has waited
	skipped  bool               // the command was refused, or only queued
	executed []commands.Request // by EXEC
}

// countedStep is step, with what it did recorded before any reply is sent.
func (c *conn) countedStep() int {
	if !meter.On {
		return c.step()
	}
	c.counting.began = c.srv.uptime()
	db := c.session.DB
	n := c.step()
	reqs := c.Pending[:n]
	if c.counting.skipped {
		reqs = nil
	} else if c.counting.executed != nil {
		reqs = append(c.counting.executed, reqs...)
	}
	if c.port.hub.Monitored() {
		c.trace(reqs, db)
	}
	if c.permit.rights != nil {
		c.logScriptDenials()
	}
	c.collect(reqs, c.srv.uptime()-c.counting.began)
	return n
}

// reject answers the next command with an error, without running it.
func (c *conn) reject(err error) {
	c.counting.skipped = true
	c.session.CountError(meter.Rejection, c.Pending[0].Cmd, err)
	c.Out.Fail(err)
}

// uptime reads only the monotonic clock, which costs half of time.Now.
func (s *Server) uptime() time.Duration { return time.Since(s.node.Started) }

// collect hands the meter, and a run of commands, to the monitor.
func (c *conn) collect(reqs []commands.Request, took time.Duration) {
	k := &c.counting
	if c.port == c.srv.data { // another port's commands have other IDs
		k.run.Requests, k.run.Took, k.run.In, k.run.Out = reqs, took, c.Received, c.Sent
		k.run.Library = c.client.Library()
		k.recorder.Record(&c.session.Meter, &k.run)
		if slow := c.srv.node.Monitor.Slow; len(reqs) > 0 && slow.Wants(took) {
			slow.Add(reqs, monitor.SlowEntry{At: time.Now(), Took: took, Addr: c.Addr(), Name: c.client.Name()})
		}
	} else {
		c.session.Meter.Reset()
	}
	k.run, k.skipped, k.executed = monitor.Run{}, false, nil
	c.Received, c.Sent = 0, 0
}

// untimed keeps a wait out of the command's latency, from now until the function
// that it returns is called.
func (c *conn) untimed() (resume func()) {
	start := c.srv.uptime()
	return func() { c.counting.began += c.srv.uptime() - start }
}
