package raftstore

import (
	"context"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/raftstore/cluster"
	"github.com/corral-cache/corral/raftstore/quorum"
)

const watchEvery = 20 * time.Millisecond

// watch keeps all of a node's deadlines, and logs the changes of leader and quorum.
func watch(ctx context.Context, view *cluster.View, q *quorum.Tracker, fsm *fsm, log *logger) {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	loggedTerm, hadQuorum := uint64(0), false
	for last := time.Now(); ctx.Err() == nil; <-ticker.C {
		// Only time spent running counts, so a node that was frozen gets its chance to hear a leader.
		now := time.Now()
		q.Tick(min(now.Sub(last), 5*watchEvery), fsm.applied.Load(), fsm.machine.Busy())
		last = now
		view.Transport.CheckLeader()
		view.Refresh()
		if age, overdue := q.Overdue(); overdue {
			fsm.outbox.Abandon(now.Add(-age))
		}
		if term := view.Term(); term.Leader != "" && term.Number != loggedTerm {
			loggedTerm = term.Number
			if len(view.Servers()) > 1 {
				log.Info("new leader", "leader", term.Leader, "addr", view.Target(term.Leader).Addr, "self", term.Leads(), "term", term.Number)
			}
		}
		if q.HasQuorum() != hadQuorum {
			hadQuorum = !hadQuorum
			if !hadQuorum && q.Gate.Open() {
				log.Warn("without quorum: no leader has been confirmed for " + commands.HoldTime.String())
			}
			view.Changed.Fire()
		}
	}
}
