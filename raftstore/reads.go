package raftstore

import (
	"context"
	"fmt"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/raftstore/signal"
)

// checkInEvery is how often a follower reports to the leader.
const checkInEvery = 100 * time.Millisecond

// Confirm returns nil once a read of the local machine is linearizable for a
// command that arrived then, and otherwise ErrClusterDown. On a leader it costs
// two atomic loads. It waits for as long as the commands ahead of it take.
func (n *Node) Confirm(arrived time.Time) error {
	if !n.gate.Open() {
		return commands.ErrClusterDown
	}
	if n.readable.Covers(arrived) {
		return nil
	}
	n.wanted.Advance(arrived)
	// A command can be old by the time its turn comes, behind a slow write.
	began := time.Now()
	overdue := func() bool {
		late := time.Since(began) > commands.HoldTime || !n.inTouch() && time.Since(arrived) > commands.HoldTime
		return n.lost() || late && n.stall.exceeds(commands.HoldTime)
	}
	// The watch fires the horizon at every tick, so no read needs a timer.
	_ = n.readable.Until(n.ctx, func() bool { return n.readable.Covers(arrived) || overdue() })
	if !n.readable.Covers(arrived) {
		return commands.ErrClusterDown
	}
	return nil
}

// confirmReads moves a follower's horizon on. One question to the leader serves
// every read that arrived before it was asked.
func (n *Node) confirmReads(r *reign) {
	link := n.network.Link()
	defer link.Close()
	for n.wanted.Until(r.ctx, func() bool { return !n.readable.Covers(n.wanted.Time()) }) == nil && r.ctx.Err() == nil {
		asked := time.Now()
		index, err := n.check(r, link, peer.Check{})
		if err == nil {
			err = n.fsm.progress.Until(r.ctx, func() bool { return n.fsm.applied.Load() >= index })
		}
		if err != nil {
			signal.Sleep(r.ctx, retryPause)
			continue
		}
		n.memory.run()
		n.readable.Advance(asked)
	}
}

// keepInTouch checks in with each leader that the node follows. It runs apart from
// drive, which cannot leave an old reign while it waits for the machine.
func (n *Node) keepInTouch() {
	for n.ctx.Err() == nil {
		r := n.reign.Load()
		if r.leader != "" && !r.leads() {
			n.checkIn(r)
		}
		<-r.ctx.Done()
	}
}

// checkIn keeps a follower in touch, and the leader informed of it. Neither end may
// wait for its machine here, or a slow command would look like a lost leader.
func (n *Node) checkIn(r *reign) {
	link := n.network.Link()
	defer link.Close()
	for ; r.ctx.Err() == nil; signal.Sleep(r.ctx, checkInEvery) {
		n.wanted.Advance(time.Now())
		member := n.member()
		_, err := n.check(r, link, peer.Check{Member: &member, Sums: n.auditor.trail.Points(), Routine: true, Working: n.stall.works()})
		if err != nil && n.lost() && r.ctx.Err() == nil {
			n.warnings.warn(fmt.Errorf("the leader reaches this node, but does not confirm it: %w", err))
		}
	}
}

// reportReads tells the leader what is read on this follower, for its evictions.
// Both ends wait for their machines to do that.
func (n *Node) reportReads(r *reign) {
	link := n.network.Link()
	defer link.Close()
	for ; r.ctx.Err() == nil; signal.Sleep(r.ctx, checkInEvery) {
		if reads := n.machine.TakeReads(); reads != nil {
			_, _ = n.check(r, link, peer.Check{Reads: reads, Routine: true}) // a report may be lost
		}
	}
}

// check returns the index that this node must have applied to be current.
func (n *Node) check(r *reign, link *peer.Link, question peer.Check) (uint64, error) {
	ctx, cancel := context.WithTimeout(r.ctx, commands.HoldTime)
	defer cancel()
	question.From = string(n.id)
	var answer peer.Checked
	asked := n.options.Now()
	if err := link.Call(ctx, n.target(r.leader), "Check", question, &answer); err != nil {
		return 0, err
	}
	// A leader may answer a routine check before it has agreed on the time.
	if !question.Routine {
		n.machine.Clock().Follow(answer.LogTime, asked, n.options.Now())
	}
	n.auditor.judge(answer.Sums)
	n.anchor()
	// While this node has entries to apply, it does not wait for the others' work.
	if answer.Working && n.fsm.applied.Load() >= answer.Applied {
		n.stall.peerWorks()
	}
	n.roster.update(r, append(answer.Followers, peer.Standing{ID: string(r.leader), Match: answer.Index}))
	return answer.Index, nil
}
