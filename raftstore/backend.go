package raftstore

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/commands/signal"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/raftstore/quorum"
)

// Write returns once w has been applied on this node, with its Result filled.
// It is held for a leader for HoldTime, and behind slow commands for as long as
// they take. The error is ErrClusterDown or ErrUncertain.
// Nothing of w is touched after the return.
func (n *Node) Write(w machine.Write, arrived time.Time) error {
	if n.quorum.Lost() || !n.quorum.Gate.Open() {
		return commands.ErrClusterDown
	}
	return n.outbox.Submit(w.Encoded(), arrived) // here, so that callers encode in parallel
}

// Tick moves the log's time on, with an entry that all its callers share.
func (n *Node) Tick(arrived time.Time) error { return n.Write(machine.Write{}, arrived) }

// Confirm returns nil once a read of the local machine is linearizable for a
// command that arrived then, and otherwise ErrClusterDown. On a leader it costs
// two atomic loads. It waits for as long as the commands ahead of it take.
func (n *Node) Confirm(arrived time.Time) error { return n.quorum.Confirm(n.ctx, arrived) }

// Changed returns a channel that is closed at the next change of leader, quorum
// or membership.
func (n *Node) Changed() <-chan struct{} { return n.view.Changed.Next() }

// TakeSnapshot writes a snapshot of this node's state and shortens its log.
func (n *Node) TakeSnapshot() error { return n.snapshots.take(true) }

// Add makes the node at a peer address a member, and returns once it has caught
// up and has a vote. It replaces a member that used to be at that address. If
// ctx ends first, the node still gets its vote when it is ready.
func (n *Node) Add(ctx context.Context, peerAddr string) error {
	return n.membership.operate(ctx, peer.Add, peerAddr)
}

// Remove takes a member, named by its id or one of its addresses, out of the
// cluster. It refuses if the rest would have no quorum.
func (n *Node) Remove(ctx context.Context, member string) error {
	id, err := n.resolve(member)
	if err != nil {
		return err
	}
	return n.membership.operate(ctx, peer.Remove, id)
}

// Transfer makes a member the leader; or, for "", the most current follower.
func (n *Node) Transfer(ctx context.Context, member string) (err error) {
	if member != "" {
		member, err = n.resolve(member)
		if err != nil {
			return err
		}
	}
	return n.membership.operate(ctx, peer.Transfer, member)
}

func (n *Node) resolve(name string) (id string, err error) {
	for _, m := range n.Status().Members {
		if name != "" && (name == m.ID || name == m.PeerAddr || name == m.Addr) {
			return m.ID, nil
		}
	}
	return "", fmt.Errorf("no member has the id or address %q", name)
}

// Status returns this node's view of the cluster, without asking any other.
func (n *Node) Status() commands.Status {
	if !n.recovery.running.Load() {
		return commands.Status{Phase: n.recovery.phase(), Members: []commands.Member{{Self: true, Addr: n.options.Addr}}}
	}
	term, now := n.view.Term(), time.Now()
	s := commands.Status{
		Phase:     n.recovery.phase(),
		Term:      n.view.Raft.CurrentTerm(),
		Quorum:    n.quorum.HasQuorum(),
		Applied:   n.fsm.applied.Load(),
		Elections: n.view.Elections.Load(),
		Snapshots: n.snapshots.taken.Load(),
		ClockSkew: n.machine.Clock().Skew(n.options.Now()),
	}
	s.Committed = max(n.view.Raft.CommitIndex(), s.Applied)
	s.Syncs, s.SyncTime = n.storage.log.Syncs()
	s.Differences = n.auditor.differences.Load()
	s.Withheld = n.quorum.Gate.Err()
	switch {
	case s.Withheld != nil: // nothing that it holds may be served, even as stale
	case n.quorum.Readable.Covers(now):
		s.Confirmed = now
	case n.quorum.CaughtUp():
		s.Confirmed = n.quorum.Readable.Time()
	}
	current := s.Quorum && !n.machine.Loading() && now.Sub(s.Confirmed) < commands.HoldTime
	s.Ready = current && n.view.IsVoter(n.view.ID) && n.options.Census.HasStarted()
	records := *n.fsm.members.Load()
	for _, m := range n.view.Members(term) {
		record := records[m.ID]
		if m.Self {
			record = n.own.get()
		}
		versions, _ := n.view.Network.VersionsOf(m.ID)
		m.Addr, m.SentinelAddr, m.Memory, m.Version = record.Addr, record.SentinelAddr, record.Memory(), versions.Release
		m.Leader = m.Leader && s.Quorum
		s.Members = append(s.Members, m)
	}
	return s
}

// Replicas waits until want followers hold all that this node has applied so
// far, or ctx is done, and returns how many do.
func (n *Node) Replicas(ctx context.Context, want int) int {
	index := n.fsm.applied.Load()
	for pause := time.Millisecond; ; pause = min(2*pause, quorum.CheckInEvery) {
		term := n.view.Term()
		var progress <-chan struct{}
		if term.Leads() {
			progress = term.Leadership.Progress.Next()
		}
		count := n.view.Holders(term, index)
		if count >= want || ctx.Err() != nil || n.ctx.Err() != nil {
			return count
		}
		if !term.Leads() {
			n.quorum.Wanted.Advance(time.Now()) // the leader's answer renews the roster
			signal.Sleep(ctx, pause)
			continue
		}
		select {
		case <-progress:
		case <-term.Ctx.Done():
		case <-ctx.Done():
		}
	}
}

// Gather returns the Options.Report of each member that answers, by member id.
func (n *Node) Gather(ctx context.Context) map[string][]byte {
	ctx, cancel := context.WithTimeout(ctx, commands.HoldTime)
	defer cancel()
	reports := map[string][]byte{string(n.view.ID): n.options.Report()}
	// Without quorum nobody is known to be up, so all are tried.
	others := slices.DeleteFunc(n.view.Members(n.view.Term()), func(m commands.Member) bool { return m.Self || m.DownFor > 0 && n.quorum.InTouch() })
	answers := peer.AskAll(others, func(m commands.Member) *[]byte {
		report := new([]byte)
		if n.view.Network.Call(ctx, n.view.Target(raft.ServerID(m.ID)), "Report", true, report) != nil {
			return nil
		}
		return report
	})
	for i, report := range answers {
		if report != nil {
			reports[others[i].ID] = *report
		}
	}
	return reports
}
