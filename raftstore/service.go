package raftstore

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/raftstore/replication"
)

// service is what a node's peers call. What is meant for the leader is refused
// by any other node, never passed on, so no request can go round in a circle.
type service struct{ node *Node }

var errNotLeader = errors.New("not the leader")

// Forward takes a piece of a follower's batch, if this node leads.
func (s service) Forward(f peer.Forward, taken *bool) error {
	n := s.node
	if _, member := n.server(raft.ServerID(f.From)); member && n.reign.Load().leads() && n.gate.Open() {
		*taken = n.inbox.put(f)
		if *taken && f.Last {
			n.work.Ring()
		}
	}
	return nil
}

// Check answers under the lease, which a new leader is given a moment to gain.
func (s service) Check(c peer.Check, answer *peer.Checked) error {
	n, from := s.node, raft.ServerID(c.From)
	r := n.reign.Load()
	if _, member := n.server(from); !member || !r.leads() || !n.gate.Open() {
		return errNotLeader
	}
	if c.Working {
		n.stall.peerWorks()
	}
	if c.Reads != nil {
		n.machine.AddReads(c.Reads) // it may wait, so it comes before the look at the lease
	}
	arrived := time.Now()
	leased := func() bool { return n.readable.Covers(arrived) || c.Routine && n.awaitsLease() }
	if !leased() {
		ctx, cancel := context.WithTimeout(r.ctx, replication.Timeout)
		defer cancel()
		if n.readable.Until(ctx, leased) != nil {
			return errNotLeader
		}
	}
	answer.Index, answer.Followers = n.fsm.applying.Load(), n.standings(r)
	answer.Applied, answer.Working = n.fsm.applied.Load(), !n.stall.exceeds(checkInEvery)
	answer.LogTime = n.machine.Clock().Time(n.options.Now()).UnixMicro()
	r.leadership.Expect(from, answer.Index)
	if c.Member != nil {
		n.record(*c.Member)
		answer.Sums = n.auditor.relay(c.From, c.Sums)
	}
	return nil
}

// TakeOver makes this node stand for election, at its leader's request.
func (s service) TakeOver(term uint64, _ *bool) error {
	s.node.transport.TakeOver(term)
	return nil
}

// Operate makes a change, if this node leads.
func (s service) Operate(op peer.Operation, led *bool) error {
	ctx, cancel := context.WithTimeout(s.node.ctx, op.Within)
	defer cancel()
	err := s.node.execute(ctx, op)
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
