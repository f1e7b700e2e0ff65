package raftstore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/signal"
	"github.com/corral-cache/corral/raftstore/cluster"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/raftstore/quorum"
)

const (
	// MaxMembers bounds a cluster. Every write goes to every member.
	MaxMembers = 9
	// maxOperation bounds an operation whose context does not.
	maxOperation  = 10 * time.Minute
	maintainEvery = 50 * time.Millisecond
)

// A membership adds and removes members, and moves the leadership, one change at a time.
type membership struct {
	ctx      context.Context
	view     *cluster.View
	quorum   *quorum.Tracker
	leader   *leader
	handover handover
	log      *logger
	changing chan struct{} // held during a change
}

// operate has the leader make a change. Like a command, it waits for a leader to be elected.
func (m *membership) operate(ctx context.Context, verb peer.Verb, subject string) error {
	ctx, cancel := context.WithTimeout(ctx, maxOperation)
	defer cancel()
	defer context.AfterFunc(m.ctx, cancel)()
	for ; ctx.Err() == nil && !m.quorum.Lost(); signal.Sleep(ctx, peer.RetryPause) {
		deadline, _ := ctx.Deadline()
		op := peer.Operation{Verb: verb, Subject: subject, Within: time.Until(deadline)}
		switch term := m.view.Term(); {
		case term.Leads():
			if err := m.execute(ctx, op); !errors.Is(err, errNotLeader) {
				return err
			}
		case term.Leader != "":
			var led bool
			err := m.view.Network.Call(ctx, m.view.Target(term.Leader), "Operate", op, &led)
			if led {
				_ = m.quorum.Confirm(m.ctx, time.Now()) // so that Status shows the change here too
				m.view.Refresh()
				return nil
			}
			if err != nil && ctx.Err() == nil && !errors.Is(err, peer.ErrUnreached) {
				return err
			}
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return commands.ErrClusterDown
}

// execute makes a change on the leader. After errNotLeader it can be repeated.
func (m *membership) execute(ctx context.Context, op peer.Operation) error {
	term, id := m.view.Term(), raft.ServerID(op.Subject)
	switch {
	case !term.Leads():
		return errNotLeader
	case op.Verb == peer.Add:
		return m.add(ctx, term, op.Subject)
	case op.Verb == peer.Transfer:
		return m.handover.transfer(ctx, term, id)
	case id != m.view.ID:
		return m.exclusively(ctx, func() error { return m.remove(term, id) })
	}
	// A leader has its successor remove it.
	if err := m.checkQuorumWithout(term, id); err != nil {
		return err
	}
	if err := m.handover.transfer(ctx, term, ""); err != nil {
		return err
	}
	return errNotLeader
}

func (m *membership) exclusively(ctx context.Context, change func() error) error {
	select {
	case m.changing <- struct{}{}:
		defer func() { <-m.changing }()
		return change()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// reconfigure waits for a change of Raft's configuration, and has the lease
// follow it before there can be another.
func (m *membership) reconfigure(change raft.IndexFuture) error {
	defer m.view.Refresh()
	err := change.Error()
	if errors.Is(err, raft.ErrNotLeader) || errors.Is(err, raft.ErrLeadershipLost) || errors.Is(err, raft.ErrEnqueueTimeout) {
		return errNotLeader
	}
	return err
}

func (m *membership) add(ctx context.Context, term *cluster.Term, addr string) error {
	newcomer, err := m.view.Network.Probe(ctx, addr)
	if err != nil {
		return err
	}
	if ours := m.view.Network.Dir.Cluster(); newcomer.Cluster != "" && newcomer.Cluster != ours {
		return fmt.Errorf("the node at %s is of another cluster (%s, not %s): if its data is not needed, move its data directory away, and start it with --peers", addr, newcomer.Cluster, ours)
	}
	id := raft.ServerID(newcomer.ID)
	if err := m.exclusively(ctx, func() error { return m.admit(term, newcomer, raft.ServerAddress(addr)) }); err != nil {
		return err
	}
	var ended bool
	err = m.view.Changed.Until(ctx, func() bool {
		ended = !m.view.IsMember(id) || m.view.Term() != term
		return ended || m.view.IsVoter(id)
	})
	switch {
	case err != nil:
		return fmt.Errorf("the node at %s is still catching up, and gets its vote when it has: %w", addr, err)
	case ended && term.Ctx.Err() == nil && m.view.Term() == term:
		return fmt.Errorf("the node at %s was removed before it had caught up", addr)
	case ended:
		return errNotLeader
	}
	return nil
}

// admit adds a node without a vote, which would count towards the quorum before
// the node could give it.
func (m *membership) admit(term *cluster.Term, newcomer peer.Greeting, addr raft.ServerAddress) error {
	id := raft.ServerID(newcomer.ID)
	if m.view.IsMember(id) {
		return nil
	}
	// The rules may have been raised since the greeting.
	if err := m.view.Network.Compatible(newcomer); err != nil {
		return err
	}
	if err := m.leader.machine.CheckMemory(newcomer.Memory); err != nil {
		return fmt.Errorf("the node at %s is refused: %w", addr, err)
	}
	if err := m.updateOwnAddress(); err != nil {
		return err
	}
	for _, server := range m.view.Servers() {
		if server.Address == addr {
			m.log.Warn("a new node answers at a member's address, and replaces it", "addr", addr, "old", server.ID, "new", id)
			if err := m.remove(term, server.ID); err != nil {
				return err
			}
		}
	}
	if len(m.view.Servers()) >= MaxMembers {
		return fmt.Errorf("a cluster has at most %d members", MaxMembers)
	}
	m.log.Info("adding a member", "id", id, "addr", addr)
	return m.reconfigure(m.view.Raft.AddNonvoter(id, addr, 0, commands.HoldTime))
}

func (m *membership) remove(term *cluster.Term, id raft.ServerID) error {
	if !m.view.IsMember(id) {
		return nil
	}
	if err := m.checkQuorumWithout(term, id); err != nil {
		return err
	}
	m.log.Info("removing a member", "id", id)
	return m.reconfigure(m.view.Raft.RemoveServer(id, 0, commands.HoldTime))
}

func (m *membership) checkQuorumWithout(term *cluster.Term, id raft.ServerID) error {
	voters, up := 0, 0
	for _, member := range m.view.Members(term) {
		if member.Voter && member.ID != string(id) {
			voters++
			if member.DownFor == 0 {
				up++
			}
		}
	}
	if voters == 0 {
		return errors.New("the last voter cannot be removed")
	}
	if up <= voters/2 {
		return fmt.Errorf("that would leave %d of %d voters up, which is no quorum: remove those that are down first", up, voters)
	}
	return nil
}

// maintain gives a vote to each member that has caught up, and records the
// addresses of those that have moved.
func (m *membership) maintain(term *cluster.Term) {
	for term.Ctx.Err() == nil {
		recent := m.view.Raft.LastIndex()
		signal.Sleep(term.Ctx, maintainEvery)
		m.leader.record(m.leader.own.get())
		_ = m.exclusively(term.Ctx, func() error { return m.maintainOnce(term, recent) }) // the next round tries again
	}
}

func (m *membership) maintainOnce(term *cluster.Term, recent uint64) error {
	for _, server := range m.view.Servers() {
		match, _, _ := term.Leadership.Follower(server.ID)
		var change raft.IndexFuture
		if addr := m.view.Network.TakeMove(m.view.Target(server.ID)); addr != "" {
			m.log.Info("a member has moved", "id", server.ID, "addr", addr)
			// A voter keeps its vote through this.
			change = m.view.Raft.AddNonvoter(server.ID, raft.ServerAddress(addr), 0, commands.HoldTime)
		} else if server.Suffrage != raft.Voter && match >= recent && m.quorum.Gate.Open() {
			m.log.Info("a member has caught up, and gets its vote", "id", server.ID)
			change = m.view.Raft.AddVoter(server.ID, server.Address, 0, commands.HoldTime)
		}
		if change != nil {
			return m.reconfigure(change)
		}
	}
	return m.updateOwnAddress()
}

// updateOwnAddress is for a lone node, which no leader can find to have moved.
func (m *membership) updateOwnAddress() error {
	servers, addr := m.view.Servers(), raft.ServerAddress(m.view.Network.Addr())
	if len(servers) > 1 || servers[0].Address == addr {
		return nil
	}
	return m.reconfigure(m.view.Raft.AddVoter(m.view.ID, addr, 0, commands.HoldTime))
}
