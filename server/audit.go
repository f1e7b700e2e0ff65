package server

import (
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/server/ration"
)

// audited has the commands that can do wide harm, each with the place of the argument that
// says to what, or 0. No other argument is logged, since it might be a secret.
var audited = map[string]int{
	"flushall": 0, "flushdb": 0, "swapdb": 0, "tag.flush": 0, "prefix.del": 1, "prefix.invalidate": 1, "guard.set": 1, "guard.del": 1,
	"feed.clear": 1, "feed.reset": 1, "feed.del": 1,
	"script|flush": 0, "config|set": 2, "client|kill": 0, "acl|load": 0, "shutdown": 0,
	"raft|add": 2, "raft|remove": 2, "raft|transfer": 2, "sentinel|failover": 0,
}

const maxSubject = 200 // bytes

// An audit has a ration for each audited command, by its ID. So an application that
// clears prefixes all day cannot hide a FLUSHALL.
type audit []*ration.Ration

func newAudit(table *commands.Table) audit {
	a := make(audit, len(table.All))
	for _, cmd := range table.All {
		if _, listed := audited[cmd.Name]; listed {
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
	var subject []byte
	if place := audited[req.Cmd.Name]; place > 0 && place < len(req.Args) {
		subject = req.Args[place]
	}
	c.srv.log.Warn("a destructive command", "command", req.Cmd.Name, "on", string(subject[:min(len(subject), maxSubject)]), "db", c.session.DB,
		"user", c.client.UserName(), "addr", c.Addr(), "client", c.client.Name(), "unlogged", unlogged)
}
