package raftstore

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/signal"
	"github.com/corral-cache/corral/raftstore/cluster"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/raftstore/quorum"
)

// A follower makes a node's reads safe, and keeps it in touch, while another node leads.
type follower struct {
	view    *cluster.View
	quorum  *quorum.Tracker
	fsm     *fsm
	own     *ownRecord
	auditor *auditor
	now     func() time.Time
	log     *logger

	leaderIsPreferred atomic.Bool // as of its last answer
}

// confirmReads advances the watermark of safe reads. One question to the leader serves
// every read that arrived before it was asked.
func (f *follower) confirmReads(term *cluster.Term) {
	link := f.view.Network.Link()
	defer link.Close()
	readWaits := func() bool { return !f.quorum.Readable.Covers(f.quorum.Wanted.Time()) }
	for f.quorum.Wanted.Until(term.Ctx, readWaits) == nil && term.Ctx.Err() == nil {
		asked := time.Now()
		index, err := f.check(term, link, peer.Check{})
		if err == nil {
			err = f.fsm.progress.Until(term.Ctx, func() bool { return f.fsm.applied.Load() >= index })
		}
		if err != nil {
			signal.Sleep(term.Ctx, peer.RetryPause)
			continue
		}
		f.own.checkMemory()
		f.quorum.Readable.Advance(asked)
	}
}

// checkIn keeps a follower in touch, and the leader informed of it. Neither end may
// wait for its machine here, or a slow command would look like a lost leader.
func (f *follower) checkIn(term *cluster.Term) {
	if term.Leads() {
		return
	}
	link := f.view.Network.Link()
	defer link.Close()
	for ; term.Ctx.Err() == nil; signal.Sleep(term.Ctx, quorum.CheckInEvery) {
		f.quorum.Wanted.Advance(time.Now())
		member := f.own.get()
		_, err := f.check(term, link, peer.Check{Member: &member, Sums: f.fsm.trail.Points(), Routine: true, Working: f.quorum.Stall.Works(), Behind: f.isBehind()})
		if err != nil && f.quorum.Lost() && term.Ctx.Err() == nil {
			f.log.recurring(fmt.Errorf("the leader reaches this node, but does not confirm it: %w", err))
		}
	}
}

// isBehind reports whether this node has been unable to serve for longer than a command is held.
func (f *follower) isBehind() bool {
	since := time.Now().Add(-commands.HoldTime)
	return f.fsm.machine.Loading() || f.view.Started.Before(since) && !f.quorum.Readable.Covers(since)
}

// reportReads tells the leader what is read on this follower, for its evictions.
// Both ends wait for their machines to do that.
func (f *follower) reportReads(term *cluster.Term) {
	link := f.view.Network.Link()
	defer link.Close()
	for ; term.Ctx.Err() == nil; signal.Sleep(term.Ctx, quorum.CheckInEvery) {
		if reads := f.fsm.machine.TakeReads(); reads != nil {
			_, _ = f.check(term, link, peer.Check{Reads: reads, Routine: true}) // a report may be lost
		}
	}
}

// check returns the index that this node must have applied to be current.
func (f *follower) check(term *cluster.Term, link *peer.Link, question peer.Check) (uint64, error) {
	ctx, cancel := context.WithTimeout(term.Ctx, commands.HoldTime)
	defer cancel()
	question.From = string(f.view.ID)
	var answer peer.Checked
	asked := f.now()
	if err := link.Call(ctx, f.view.Target(term.Leader), "Check", question, &answer); err != nil {
		return 0, err
	}
	// A leader may answer a routine check before it has agreed on the time.
	if !question.Routine {
		f.fsm.machine.Clock().Follow(answer.LogTime, asked, f.now())
	}
	f.auditor.judge(answer.Sums)
	f.leaderIsPreferred.Store(answer.Preferred)
	f.quorum.HeardLeader()
	// While this node has entries to apply, it does not wait for the others' work.
	if answer.Working && f.fsm.applied.Load() >= answer.Applied {
		f.quorum.Stall.PeerWorks()
	}
	f.view.SetStandings(term, append(answer.Followers, peer.Standing{ID: string(term.Leader), Match: answer.Index}))
	return answer.Index, nil
}
