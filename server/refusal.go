package server

import (
	"time"

	"github.com/corral-cache/corral/commands"
)

// unlockAfter gives up the token of a fill that was refused before it came to its handler.
// If that fails, the lock runs out by itself.
func unlockAfter(c *conn, refused [][]byte) {
	unlock := commands.UnlockAfter(refused)
	if unlock == nil || !c.Authed || c.port != c.srv.data || c.port.gate.closed.Load() {
		return
	}
	if reqs := c.srv.machine.Table.Append(nil, unlock); reqs[0].Err == nil && c.check(&reqs[0]) == nil {
		_ = c.srv.backend.Write(c.session.Pack(reqs), time.Now())
	}
}
