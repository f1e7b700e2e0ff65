package server

import (
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/ration"
)

const maxTarget = 200 // bytes

// An audit has a ration for each audited command, by its ID. So an application that
// clears prefixes all day cannot hide a FLUSHALL.
type audit []*ration.Ration

func newAudit(table *commands.Table) audit {
	a := make(audit, len(table.All))
	for _, cmd := range table.All {
		if cmd.Is(commands.Audited | commands.AuditedWithTarget) {
			a[cmd.ID] = new(ration.Ration)
		}
	}
	return a
}

// audit logs who has sent the audited commands among reqs, which are about to run.
func (c *conn) audit(reqs ...commands.Request) {
	for i := range reqs {
		if c.port.audit[reqs[i].Cmd.ID] != nil {
			c.logAudited(&reqs[i])
		}
	}
}

func (c *conn) logAudited(req *commands.Request) {
	unlogged, due := c.port.audit[req.Cmd.ID].Take(time.Now())
	if !due {
		return
	}
	c.srv.log.Warn("a destructive command", "command", req.Cmd.Name, "on", targetOf(req), "db", c.session.DB,
		"user", c.client.UserName(), "addr", c.Addr(), "client", c.client.Name(), "unlogged", unlogged)
}

// targetOf returns the one argument that the log may show, or "".
func targetOf(req *commands.Request) string {
	place := 1
	if req.Cmd.Parent != "" {
		place = 2
	}
	if !req.Cmd.Is(commands.AuditedWithTarget) || place >= len(req.Args) {
		return ""
	}
	target := req.Args[place]
	return string(target[:min(len(target), maxTarget)])
}
