package raftstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/raftstore/cluster"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/raftstore/replication"
)

// A handover makes another voter the leader, without an election timeout.
type handover struct {
	view   *cluster.View
	leader *leader
}

// transfer hands the leadership to a voter; or, for "", to the most current one.
// All that takes time is done first, while writes go on.
func (h handover) transfer(ctx context.Context, term *cluster.Term, to raft.ServerID) error {
	if to == h.view.ID {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*commands.HoldTime)
	defer cancel()
	link := h.view.Network.Link()
	defer link.Close()
	successor, err := h.chooseSuccessor(ctx, term, to, link)
	if err == nil {
		err = h.awaitMatch(ctx, term, successor)
	}
	if err == nil {
		err = h.leader.paused(ctx, term, func() error { return h.handOver(ctx, term, successor, link) })
	}
	if err != nil {
		return err
	}
	var next *cluster.Term
	err = h.view.Changed.Until(ctx, func() bool {
		next = h.view.Term()
		return next != term && next.Leader != ""
	})
	if err != nil {
		return errors.New("the leader stepped down, but no other has been elected yet")
	}
	if next.Leads() || to != "" && next.Leader != to {
		return fmt.Errorf("node %s was elected instead of node %s", next.Leader, successor)
	}
	return nil
}

// chooseSuccessor connects link to the first candidate that answers.
func (h handover) chooseSuccessor(ctx context.Context, term *cluster.Term, to raft.ServerID, link *peer.Link) (raft.ServerID, error) {
	candidates := slices.DeleteFunc(h.view.Members(term), func(m commands.Member) bool {
		return m.Self || !m.Voter || m.DownFor > 0 || m.Behind || to != "" && m.ID != string(to)
	})
	slices.SortFunc(candidates, func(a, b commands.Member) int { return cmp.Compare(b.Match, a.Match) })
	err := errors.New("no other voter is up")
	if to != "" {
		err = fmt.Errorf("node %s is down, is catching up, or has no vote yet", to)
	}
	for _, m := range candidates {
		err = link.Connect(ctx, h.view.Target(raft.ServerID(m.ID)))
		if err == nil {
			return raft.ServerID(m.ID), nil
		}
	}
	return "", err
}

// awaitMatch waits until a follower holds the log as it is now.
func (h handover) awaitMatch(ctx context.Context, term *cluster.Term, id raft.ServerID) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(term.Ctx, cancel)()
	last := h.view.Raft.LastIndex()
	err := term.Leadership.Progress.Until(ctx, func() bool {
		match, _, _ := term.Leadership.Follower(id)
		return match >= last
	})
	switch {
	case term.Ctx.Err() != nil:
		return errNotLeader
	case err != nil:
		return fmt.Errorf("node %s is too far behind to lead", id)
	}
	return nil
}

func (h handover) handOver(ctx context.Context, term *cluster.Term, successor raft.ServerID, link *peer.Link) error {
	ctx, cancel := context.WithTimeout(ctx, cluster.DownAfter)
	defer cancel()
	matching, cancel := context.WithTimeout(ctx, replication.Timeout)
	defer cancel()
	if err := h.awaitMatch(matching, term, successor); err != nil {
		return err
	}
	// The request may arrive at any later time, even if the call fails. So the
	// lease cannot be taken up again, and a leader without one must go.
	term.Leadership.EndLease()
	defer term.Leadership.Resign()
	if link.Call(ctx, h.view.Target(successor), "TakeOver", term.Number, new(bool)) == nil {
		select {
		case <-term.Ctx.Done():
		case <-ctx.Done():
		}
	}
	return nil
}
