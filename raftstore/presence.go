package raftstore

import (
	"cmp"
	"context"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/signal"
	"github.com/corral-cache/corral/raftstore/quorum"
)

// logPresence says when a member goes and when it returns. Only a node that is in touch
// with a leader knows. A member must be silent for longer than an election takes, so
// even one that comes and goes has a line only every few seconds.
func (n *Node) logPresence(ctx context.Context) {
	gone := map[string]bool{}
	for ; ctx.Err() == nil; signal.Sleep(ctx, quorum.CheckInEvery) {
		if !n.quorum.InTouch() || !n.quorum.HasLeader() {
			continue
		}
		for _, m := range n.Status().Members {
			switch {
			case m.DownFor >= commands.HoldTime && !gone[m.ID]:
				gone[m.ID] = true
				n.log.Warn("a member is down", "id", m.ID, "addr", cmp.Or(m.Addr, m.PeerAddr))
			case m.DownFor == 0 && gone[m.ID]:
				delete(gone, m.ID)
				n.log.Info("a member is back", "id", m.ID, "addr", cmp.Or(m.Addr, m.PeerAddr))
			}
		}
	}
}
