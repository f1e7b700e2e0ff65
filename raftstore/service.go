package raftstore

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/commands/pubsub"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/raftstore/quorum"
	"github.com/corral-cache/corral/raftstore/replication"
	"github.com/corral-cache/corral/raftstore/timeofday"
)

// service is what a node's peers call. What is meant for the leader is refused
// by any other node, never passed on, so no request can go round in a circle.
type service struct{ node *Node }

var errNotLeader = errors.New("not the leader")

// Forward takes a piece of a follower's batch, if this node leads.
func (s service) Forward(f peer.Forward, taken *bool) error {
	n := s.node
	if n.view.IsMember(raft.ServerID(f.From)) && n.view.Term().Leads() && n.quorum.Gate.Open() {
		*taken = n.leader.inbox.Put(f)
		if *taken && f.Last {
			n.outbox.Work.Send()
		}
	}
	return nil
}

// Check answers under the lease, which a new leader is given a moment to gain.
func (s service) Check(c peer.Check, answer *peer.Checked) error {
	n, from := s.node, raft.ServerID(c.From)
	term := n.view.Term()
	if !n.view.IsMember(from) || !term.Leads() || !n.quorum.Gate.Open() {
		return errNotLeader
	}
	if c.Working {
		n.quorum.Stall.PeerWorks()
	}
	if c.Reads != nil {
		n.machine.AddReads(c.Reads) // it may wait, so it comes before the look at the lease
	}
	arrived := time.Now()
	leased := func() bool { return n.quorum.Readable.Covers(arrived) || c.Routine && n.quorum.AwaitsLease() }
	if !leased() {
		ctx, cancel := context.WithTimeout(term.Ctx, replication.Timeout)
		defer cancel()
		if n.quorum.Readable.Until(ctx, leased) != nil {
			return errNotLeader
		}
	}
	answer.Index, answer.Followers = n.fsm.applying.Load(), n.view.Standings(term)
	answer.Applied, answer.Working = n.fsm.applied.Load(), !n.quorum.Stall.Exceeds(quorum.CheckInEvery)
	answer.Preferred = n.options.PreferLeader
	answer.LogTime = n.machine.Clock().Time(n.options.Now()).UnixMicro()
	term.Leadership.Expect(from, answer.Index)
	if c.Member != nil {
		n.leader.record(*c.Member)
		term.Leadership.SetBehind(from, c.Behind)
		answer.Sums = n.auditor.relay(c.From, c.Sums)
	}
	return nil
}

// TakeOver makes this node stand for election, at its leader's request.
func (s service) TakeOver(term uint64, _ *bool) error {
	s.node.view.Transport.TakeOver(term)
	return nil
}

// Operate makes a change, if this node leads.
func (s service) Operate(op peer.Operation, led *bool) error {
	ctx, cancel := context.WithTimeout(s.node.ctx, op.Within)
	defer cancel()
	err := s.node.membership.execute(ctx, op)
	*led = !errors.Is(err, errNotLeader)
	if !*led {
		return nil
	}
	return err
}

// Join adds the calling node, which cannot know who leads.
func (s service) Join(addr string, _ *bool) error { return s.node.Add(s.node.ctx, addr) }

// Report returns this node's part of a Gather.
func (s service) Report(_ bool, report *[]byte) error {
	*report = s.node.options.Report()
	return nil
}

// Time tells the leader what this node's clock shows.
func (s service) Time(_ bool, reading *timeofday.Reading) error {
	*reading = readClock(s.node.machine.Clock(), s.node.options.Now())
	return nil
}

// Subscriptions answers a member that keeps count of this node's subscribers.
func (s service) Subscriptions(poll pubsub.Poll, update *pubsub.Update) error {
	return s.node.options.Census.Answer(s.node.ctx, poll, update)
}
