package server

import (
	"errors"
	"strings"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/acl"
	"github.com/corral-cache/corral/commands/meter"
	"github.com/corral-cache/corral/server/access"
	"github.com/corral-cache/corral/server/local"
)

// A permit is what a connection's user may do.
type permit struct {
	rights *acl.Rights // nil for a user who may do everything
	// cleared counts the commands at the start of Pending that these rights are known to allow.
	cleared int
}

// setRights follows a login, or a change of the ACL file. Since a subscriber cannot be told
// that it has lost a channel, it is closed, as in Redis.
func (c *conn) setRights(rights *acl.Rights) {
	c.permit = permit{rights: rights}
	if rights == nil {
		c.session.SetRights(nil) // and not a nil pointer in an interface
	} else {
		c.session.SetRights(rights)
	}
	if !c.push.SetRights(rights) {
		c.cutOff()
	}
}

// followUsers takes up a change of the ACL file. A change of passwords leaves the connection alone.
func (c *conn) followUsers() {
	if !c.client.FollowUsers() {
		c.cutOff()
	}
}

func (c *conn) cutOff() {
	c.Warn("closing a client whose user is gone, or has lost a right that is in use")
	c.Gone, c.Closing = true, true
}

// check returns why the connection's user may not send a command, or nil.
func (c *conn) check(req *commands.Request) error {
	if c.permit.rights == nil || c.port.opensToUsers(req.Cmd) {
		return nil
	}
	if denial, _ := c.permit.rights.Check(req.Cmd, req.Args); denial != nil {
		return denial
	}
	if c.srv.machine.Rules() < rules.V2 && req.Cmd.AsksRights() {
		c.batch.confirm() // this node may only be behind
		return c.srv.machine.Require(rules.V2, strings.ToUpper(req.Cmd.Name)+" by a user with limited rights")
	}
	return nil
}

// cleared returns how many of the pending commands the user may send, up to the next local
// one. Each is checked only once.
func (c *conn) cleared() int {
	p := &c.permit
	if p.rights == nil {
		return len(c.Pending)
	}
	for p.cleared < len(c.Pending) {
		req := &c.Pending[p.cleared]
		if req.Cmd == nil || p.cleared > 0 && req.Cmd.Run == nil || c.check(req) != nil {
			break
		}
		p.cleared++
	}
	return p.cleared
}

// deny answers the next command, which was not cleared, and returns how many that answered.
func (c *conn) deny() int {
	err := c.check(&c.Pending[0])
	if err == nil {
		return 0 // the cluster has reached rules 2 meanwhile
	}
	c.logDenial(err, local.Either(c.tx.open, "multi", "toplevel"))
	c.refuse(err)
	return 1
}

// recheckWait ends a wait whose user has lost the right to it.
func (c *conn) recheckWait() {
	c.followUsers()
	if !c.Gone && c.cleared() == 0 {
		c.cutOff()
	}
}

// checkQueued refuses a transaction whose user has lost a right since its commands were queued.
func (c *conn) checkQueued() error {
	for i := 0; i < len(c.tx.queued) && c.permit.rights != nil; i++ {
		if err := c.check(&c.tx.queued[i]); err != nil {
			c.logDenial(err, "multi")
			return err
		}
	}
	return nil
}

func (c *conn) logDenial(err error, context string) {
	if denial, is := errors.AsType[*commands.Denial](err); is {
		c.logRefusal(denial.Unmet.Of, denial.Object(), context)
	}
}

// logScriptDenials takes what scripts were denied from the meter.
func (c *conn) logScriptDenials() {
	notes := c.session.Meter.Notes()
	for i := range notes {
		if note := &notes[i]; note.Kind == meter.Denied {
			c.logRefusal(commands.Object(note.N), string(c.session.Meter.Key(note)), "lua")
		}
	}
}

func (c *conn) logRefusal(of commands.Object, object, context string) {
	refusal := access.Refusal{Reason: of.Reason(), Context: context, Object: object, User: c.client.UserName()}
	c.srv.gate.Refusals.Add(refusal, c.client)
}

// wakeAll has each connection look at the users again. One that is still in its TLS handshake,
// which a Wake would break, looks when that is over.
func (s *Server) wakeAll() {
	for _, c := range s.connections() {
		if c.greeted.Load() {
			c.Wake()
		}
	}
}
