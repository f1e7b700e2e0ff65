package raftstore

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/raftstore/signal"
)

const (
	// MaxMembers bounds a cluster. Every write goes to every member.
	MaxMembers = 9
	// maxOperation bounds an operation whose context does not.
	maxOperation = 10 * time.Minute
	stewardEvery = 50 * time.Millisecond
)

// Add makes the node at a peer address a member, and returns once it has caught
// up and has a vote. It replaces a member that used to be at that address. If
// ctx ends first, the node still gets its vote when it is ready.
func (n *Node) Add(ctx context.Context, peerAddr string) error {
	return n.operate(ctx, peer.Add, peerAddr)
}

// Remove takes a member, named by its id or one of its addresses, out of the
// cluster. It refuses if the rest would have no quorum.
func (n *Node) Remove(ctx context.Context, member string) error {
	id, err := n.resolve(member)
	if err != nil {
		return err
	}
	return n.operate(ctx, peer.Remove, id)
}

// Transfer makes a member the leader; or, for "", the most current follower.
func (n *Node) Transfer(ctx context.Context, member string) (err error) {
	if member != "" {
		member, err = n.resolve(member)
		if err != nil {
			return err
		}
	}
	return n.operate(ctx, peer.Transfer, member)
}

func (n *Node) resolve(name string) (id string, err error) {
	for _, m := range n.members(n.reign.Load()) {
		if name != "" && (name == m.ID || name == m.PeerAddr || name == m.Addr) {
			return m.ID, nil
		}
	}
	return "", fmt.Errorf("no member has the id or address %q", name)
}

// operate has the leader make a change, and waits for one as a command would.
func (n *Node) operate(ctx context.Context, verb peer.Verb, subject string) error {
	ctx, cancel := context.WithTimeout(ctx, maxOperation)
	defer cancel()
	defer context.AfterFunc(n.ctx, cancel)()
	for ; ctx.Err() == nil && !n.lost(); signal.Sleep(ctx, retryPause) {
		deadline, _ := ctx.Deadline()
		op := peer.Operation{Verb: verb, Subject: subject, Within: time.Until(deadline)}
		switch r := n.reign.Load(); {
		case r.leads():
			if err := n.execute(ctx, op); !errors.Is(err, errNotLeader) {
				return err
			}
		case r.leader != "":
			var led bool
			err := n.network.Call(ctx, n.target(r.leader), "Operate", op, &led)
			if led {
				_ = n.Confirm(time.Now()) // so that Status shows the change here too
				n.refresh()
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
func (n *Node) execute(ctx context.Context, op peer.Operation) error {
	r, id := n.reign.Load(), raft.ServerID(op.Subject)
	switch {
	case !r.leads():
		return errNotLeader
	case op.Verb == peer.Add:
		return n.add(ctx, r, op.Subject)
	case op.Verb == peer.Transfer:
		return n.transfer(ctx, r, id)
	case id != n.id:
		return n.exclusively(ctx, func() error { return n.remove(r, id) })
	}
	// A leader has its successor remove it.
	if err := n.checkQuorumWithout(r, id); err != nil {
		return err
	}
	if err := n.transfer(ctx, r, ""); err != nil {
		return err
	}
	return errNotLeader
}

func (n *Node) exclusively(ctx context.Context, change func() error) error {
	select {
	case n.operating <- struct{}{}:
		defer func() { <-n.operating }()
		return change()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// reconfigure waits for a change of Raft's configuration, and has the lease
// follow it before there can be another.
func (n *Node) reconfigure(change raft.IndexFuture) error {
	defer n.refresh()
	err := change.Error()
	if errors.Is(err, raft.ErrNotLeader) || errors.Is(err, raft.ErrLeadershipLost) || errors.Is(err, raft.ErrEnqueueTimeout) {
		return errNotLeader
	}
	return err
}

func (n *Node) add(ctx context.Context, r *reign, addr string) error {
	newcomer, err := n.network.Probe(ctx, addr)
	if err != nil {
		return err
	}
	if cluster := n.storage.dir.Cluster(); newcomer.Cluster != "" && newcomer.Cluster != cluster {
		return fmt.Errorf("the node at %s is of another cluster (%s, not %s): if its data is not needed, move its data directory away, and start it with --peers", addr, newcomer.Cluster, cluster)
	}
	id := raft.ServerID(newcomer.ID)
	if err := n.exclusively(ctx, func() error { return n.admit(r, newcomer, raft.ServerAddress(addr)) }); err != nil {
		return err
	}
	var ended bool
	err = n.changed.Until(ctx, func() bool {
		_, member := n.server(id)
		ended = !member || n.reign.Load() != r
		return ended || n.isVoter(id)
	})
	switch {
	case err != nil:
		return fmt.Errorf("the node at %s is still catching up, and gets its vote when it has: %w", addr, err)
	case ended && r.ctx.Err() == nil && n.reign.Load() == r:
		return fmt.Errorf("the node at %s was removed before it had caught up", addr)
	case ended:
		return errNotLeader
	}
	return nil
}

// admit adds a node without a vote, which would count towards the quorum before
// the node could give it.
func (n *Node) admit(r *reign, newcomer peer.Greeting, addr raft.ServerAddress) error {
	id := raft.ServerID(newcomer.ID)
	if _, member := n.server(id); member {
		return nil
	}
	// The rules may have been raised since the greeting.
	if err := n.network.Compatible(newcomer); err != nil {
		return err
	}
	if err := n.machine.CheckMemory(newcomer.Memory); err != nil {
		return fmt.Errorf("the node at %s is refused: %w", addr, err)
	}
	if err := n.updateOwnAddress(); err != nil {
		return err
	}
	for _, server := range *n.servers.Load() {
		if server.Address == addr {
			n.options.Log.Warn("a new node answers at a member's address, and replaces it", "addr", addr, "old", server.ID, "new", id)
			if err := n.remove(r, server.ID); err != nil {
				return err
			}
		}
	}
	if len(*n.servers.Load()) >= MaxMembers {
		return fmt.Errorf("a cluster has at most %d members", MaxMembers)
	}
	n.options.Log.Info("adding a member", "id", id, "addr", addr)
	return n.reconfigure(n.raft.AddNonvoter(id, addr, 0, commands.HoldTime))
}

func (n *Node) remove(r *reign, id raft.ServerID) error {
	if _, member := n.server(id); !member {
		return nil
	}
	if err := n.checkQuorumWithout(r, id); err != nil {
		return err
	}
	n.options.Log.Info("removing a member", "id", id)
	return n.reconfigure(n.raft.RemoveServer(id, 0, commands.HoldTime))
}

func (n *Node) checkQuorumWithout(r *reign, id raft.ServerID) error {
	voters, up := 0, 0
	for _, m := range n.members(r) {
		if m.Voter && m.ID != string(id) {
			voters++
			if m.DownFor == 0 {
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

// steward gives a vote to each member that has caught up, and records the
// addresses of those that have moved.
func (n *Node) steward(r *reign) {
	for r.ctx.Err() == nil {
		recent := n.raft.LastIndex()
		signal.Sleep(r.ctx, stewardEvery)
		n.record(n.member())
		_ = n.exclusively(r.ctx, func() error { return n.tend(r, recent) }) // the next round tries again
	}
}

func (n *Node) tend(r *reign, recent uint64) error {
	for _, server := range *n.servers.Load() {
		match, _, _ := r.leadership.Follower(server.ID)
		var change raft.IndexFuture
		if addr := n.network.TakeMove(n.target(server.ID)); addr != "" {
			n.options.Log.Info("a member has moved", "id", server.ID, "addr", addr)
			// A voter keeps its vote through this.
			change = n.raft.AddNonvoter(server.ID, raft.ServerAddress(addr), 0, commands.HoldTime)
		} else if server.Suffrage != raft.Voter && match >= recent && n.gate.Open() {
			n.options.Log.Info("a member has caught up, and gets its vote", "id", server.ID)
			change = n.raft.AddVoter(server.ID, server.Address, 0, commands.HoldTime)
		}
		if change != nil {
			return n.reconfigure(change)
		}
	}
	return n.updateOwnAddress()
}

// updateOwnAddress is for a lone node, which no leader can find to have moved.
func (n *Node) updateOwnAddress() error {
	servers, addr := *n.servers.Load(), raft.ServerAddress(n.network.Addr())
	if len(servers) > 1 || servers[0].Address == addr {
		return nil
	}
	return n.reconfigure(n.raft.AddVoter(n.id, addr, 0, commands.HoldTime))
}
