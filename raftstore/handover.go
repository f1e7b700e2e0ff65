package raftstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/raftstore/replication"
)

// transfer hands the leadership to a voter; or, for "", to the most current one.
// All that takes time is done first, while writes go on.
func (n *Node) transfer(ctx context.Context, r *reign, to raft.ServerID) error {
	if to == n.id {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 2*commands.HoldTime)
	defer cancel()
	link := n.network.Link()
	defer link.Close()
	heir, err := n.chooseHeir(ctx, r, to, link)
	if err == nil {
		err = n.awaitMatch(ctx, r, heir)
	}
	if err == nil {
		err = n.paused(ctx, r, func() error { return n.handOver(ctx, r, heir, link) })
	}
	if err != nil {
		return err
	}
	var next *reign
	if n.changed.Until(ctx, func() bool { next = n.reign.Load(); return next != r && next.leader != "" }) != nil {
		return errors.New("the leader stepped down, but no other has been elected yet")
	}
	if next.leads() || to != "" && next.leader != to {
		return fmt.Errorf("node %s was elected instead of node %s", next.leader, heir)
	}
	return nil
}

// chooseHeir connects link to the first candidate that answers.
func (n *Node) chooseHeir(ctx context.Context, r *reign, to raft.ServerID, link *peer.Link) (raft.ServerID, error) {
	candidates := slices.DeleteFunc(n.members(r), func(m commands.Member) bool {
		return m.Self || !m.Voter || m.DownFor > 0 || to != "" && m.ID != string(to)
	})
	slices.SortFunc(candidates, func(a, b commands.Member) int { return cmp.Compare(b.Match, a.Match) })
	err := errors.New("no other voter is up")
	if to != "" {
		err = fmt.Errorf("node %s is down, or has no vote yet", to)
	}
	for _, m := range candidates {
		if err = link.Connect(ctx, n.target(raft.ServerID(m.ID))); err == nil {
			return raft.ServerID(m.ID), nil
		}
	}
	return "", err
}

// awaitMatch waits until a follower holds the log as it is now.
func (n *Node) awaitMatch(ctx context.Context, r *reign, id raft.ServerID) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.ctx, cancel)()
	last := n.raft.LastIndex()
	err := r.leadership.Progress.Until(ctx, func() bool {
		match, _, _ := r.leadership.Follower(id)
		return match >= last
	})
	switch {
	case r.ctx.Err() != nil:
		return errNotLeader
	case err != nil:
		return fmt.Errorf("node %s is too far behind to lead", id)
	}
	return nil
}

// paused runs do while the leader logs nothing.
func (n *Node) paused(ctx context.Context, r *reign, do func() error) error {
	stopped, resume := make(chan struct{}), make(chan struct{})
	defer close(resume)
	for tasks := n.tasks; ; {
		select {
		case tasks <- func(*reign) { close(stopped); <-resume }:
			tasks = nil
		case <-stopped:
			return do()
		case <-r.ctx.Done():
			return errNotLeader
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (n *Node) handOver(ctx context.Context, r *reign, heir raft.ServerID, link *peer.Link) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	matching, cancel := context.WithTimeout(ctx, replication.Timeout)
	defer cancel()
	if err := n.awaitMatch(matching, r, heir); err != nil {
		return err
	}
	// The request may arrive at any later time, even if the call fails. So the
	// lease cannot be taken up again, and a leader without one must go.
	r.leadership.EndLease()
	defer r.leadership.Resign()
	if link.Call(ctx, n.target(heir), "TakeOver", r.term, new(bool)) == nil {
		select {
		case <-r.ctx.Done():
		case <-ctx.Done():
		}
	}
	return nil
}
