// Package raftstore drives a machine.Machine through Raft. A single node is a
// cluster of one voter, and can grow.
//
// A Node wires the parts together. A write goes through the package writes to the leader
// (leader.go), and from the log to each node's machine (fsm.go). The package quorum says
// when a read is safe. The packages replication, logstore and cluster bend hashicorp/raft.
package raftstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/commands/pubsub"
	"github.com/corral-cache/corral/raftstore/checksum"
	"github.com/corral-cache/corral/raftstore/cluster"
	"github.com/corral-cache/corral/raftstore/entry"
	"github.com/corral-cache/corral/raftstore/founding"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/raftstore/quorum"
	"github.com/corral-cache/corral/raftstore/replication"
	"github.com/corral-cache/corral/raftstore/writes"
)

// Options configure a node. Only Dir is required.
type Options struct {
	Dir string
	// Addr and SentinelAddr are the addresses to tell clients of. A wildcard
	// host gives way to the one by which peers reach the node.
	Addr, SentinelAddr string

	// PeerListener is the peer port, which the node closes. Nil keeps it alone.
	PeerListener net.Listener
	// PeerAdvertise is where peers reach this node. It defaults to the one of
	// Peers that leads here, or else the listener's address.
	PeerAdvertise string
	// Peers are the founders' peer addresses. A node without data founds the
	// cluster with them, or joins the one that they have.
	Peers []string
	// Keyring holds the cluster's secret and, while that is changed, the old one.
	Keyring *peer.Keyring

	// PreferLeader has this node ask for the leadership, unless the leader is preferred too.
	PreferLeader bool

	// Release is the version of this program, for the other members to show.
	Release string
	// Report returns this node's part of a Gather.
	Report func() []byte
	// Census counts the subscribers, on this node and the other members.
	Census *pubsub.Census
	// Now is the node's clock, if not time.Now.
	Now func() time.Time
	// Disk holds the log and the snapshots, if the system's files do not.
	Disk vfs.FS
	Log  *slog.Logger
	// Fatal is called when the node's storage fails or its data cannot be trusted, and
	// must not return. The default panics.
	Fatal func(error)
}

func (o Options) withDefaults() Options {
	o.Log = cmp.Or(o.Log, slog.Default())
	o.Census = cmp.Or(o.Census, new(pubsub.Census))
	o.Disk = cmp.Or(o.Disk, vfs.Default)
	if o.Report == nil {
		o.Report = func() []byte { return nil }
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Fatal == nil {
		o.Fatal = func(err error) { panic(err) }
	}
	return o
}

// A Node is one member of a cluster. Its methods may be called concurrently.
type Node struct {
	options    Options
	log        *logger
	machine    *machine.Machine
	storage    storage
	view       *cluster.View
	quorum     *quorum.Tracker
	outbox     *writes.Outbox
	fsm        *fsm
	own        *ownRecord
	auditor    *auditor
	leader     *leader
	follower   *follower
	membership *membership
	upgrader   upgrader
	recovery   *recovery
	snapshots  *snapshotter

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	close   func() error
}

// New returns a node for an empty machine. Until its Open returns, only Status and
// Changed may be called.
func New(machine *machine.Machine, options Options) *Node {
	options = options.withDefaults()
	ctx, cancel := context.WithCancel(context.Background())
	log, view := &logger{Logger: options.Log, fatal: options.Fatal}, cluster.NewView(ctx)
	n := &Node{options: options, log: log, machine: machine, view: view, quorum: quorum.New(view), outbox: writes.NewOutbox(), ctx: ctx, cancel: cancel}
	n.close = sync.OnceValue(n.shutDown)
	n.fsm = &fsm{ctx: ctx, machine: machine, storage: &n.storage, outbox: n.outbox, view: view, log: log, origins: map[uint64]origin{}}
	n.fsm.members.Store(&map[string]entry.Member{})
	n.own = &ownRecord{addr: options.Addr, sentinelAddr: options.SentinelAddr, view: view, machine: machine, log: log}
	n.auditor = &auditor{view: view, fsm: n.fsm, log: log, reports: checksum.Reports{}}
	n.leader = &leader{view: view, quorum: n.quorum, outbox: n.outbox, machine: machine, fsm: n.fsm, own: n.own, log: log, tasks: make(chan func(*cluster.Term), 8)}
	n.follower = &follower{view: view, quorum: n.quorum, fsm: n.fsm, own: n.own, auditor: n.auditor, now: options.Now, log: log}
	n.membership = &membership{ctx: ctx, view: view, quorum: n.quorum, leader: n.leader, handover: handover{view, n.leader}, log: log, changing: make(chan struct{}, 1)}
	n.upgrader = upgrader{view: view, membership: n.membership, fsm: n.fsm, work: n.outbox.Work, log: log}
	n.recovery = &recovery{view: view, quorum: n.quorum, fsm: n.fsm, log: log}
	n.snapshots = &snapshotter{ctx: ctx, view: view, fsm: n.fsm, storage: &n.storage, recovery: n.recovery, log: log}
	n.snapshots.trimmer = trimmer{view: view, storage: &n.storage, throttle: &n.leader.throttle}
	return n
}

// Open starts the node. A lone voter has recovered its data when Open returns; any
// other node recovers with its cluster. After an error the node is closed.
func (n *Node) Open() error {
	n.running.Go(func() { n.recovery.follow(n.ctx) })
	for _, step := range []func() error{n.openStorage, n.recovery.restore, n.connect, n.startRaft, n.findCluster} {
		if err := step(); err != nil {
			_ = n.close()
			return err
		}
	}
	n.recovery.opened.Store(true)
	return nil
}

func (n *Node) openStorage() error { return n.storage.open(n.options, n.log.recurring) }

func (n *Node) connect() (err error) {
	n.view.ID = raft.ServerID(n.storage.dir.Node())
	if len(n.options.Peers) > 0 && n.options.PeerListener == nil {
		return errors.New("a node that has peers needs a secret")
	}
	n.view.Network, err = peer.New(peer.Config{
		Listener: n.options.PeerListener,
		Keyring:  n.options.Keyring,
		Dir:      n.storage.dir,
		Founders: slices.Compact(slices.Sorted(slices.Values(n.options.Peers))),
		Leads:    func() bool { return n.view.Term().Leads() && len(n.view.Voters()) > 1 },
		Release:  n.options.Release,
		Memory:   n.machine.Memory(),
		Warn:     n.log.recurring,
	})
	if err != nil {
		return err
	}
	n.view.Network.SetAddr(cluster.NoAddress)
	if listener := n.options.PeerListener; listener != nil {
		n.view.Network.SetAddr(cmp.Or(n.options.PeerAdvertise, withHost(listener.Addr().String(), "")))
	}
	n.view.Transport = replication.New(n.view.Network, replication.Local{
		Applied: n.fsm.applied.Load,
		Holds:   n.storage.holds,
		Stalled: n.storage.log.Stalled,
		Warn:    n.log.recurring,
	})
	return nil
}

func (n *Node) startRaft() (err error) {
	config := raft.DefaultConfig()
	config.LocalID = n.view.ID
	config.Logger = hclog.NewNullLogger() // the node reports what matters in its own words
	config.HeartbeatTimeout = replication.Timeout
	config.ElectionTimeout = replication.Timeout
	config.LeaderLeaseTimeout = replication.Timeout
	config.MaxAppendEntries = replication.MaxEntries
	config.ShutdownOnRemove = false
	config.NoLegacyTelemetry = true
	// Raft counts entries where bytes matter, so the node decides when to take a
	// snapshot and what to delete. It has loaded the last one already.
	config.SnapshotThreshold, config.TrailingLogs = math.MaxUint64, math.MaxUint64
	config.NoSnapshotRestoreOnStart = true

	log, err := n.storage.log.ForRaft(func() (leads, alone bool) { return n.view.Term().Leads(), n.view.IsAlone() })
	if err != nil {
		return err
	}
	n.view.Raft, err = raft.NewRaft(config, n.fsm, log, n.storage.log, snapshotStore{n.storage.snapshots, n.fsm}, n.view.Transport)
	if err != nil {
		return err
	}
	n.view.Observe()
	n.view.Transport.Start(n.view.Raft)
	n.recovery.running.Store(true)
	n.running.Go(func() { n.view.EachTerm(n.serveTerm) })
	// Check-ins run apart, since serveTerm cannot leave an old term while it waits for the machine.
	n.running.Go(func() { n.view.EachTerm(n.follower.checkIn) })
	n.running.Go(func() { n.view.EachPeer(n.ctx, n.view.Servers, n.countSubscribers) })
	n.running.Go(func() { watch(n.ctx, n.view, n.quorum, n.fsm, n.log) })
	n.running.Go(func() { n.upgrader.run(n.ctx) })
	n.running.Go(n.snapshots.run)
	n.running.Go(func() { n.logPresence(n.ctx) })
	if n.options.PreferLeader {
		n.running.Go(func() { n.view.EachTerm((&preference{node: n}).seekLeadership) })
	}
	n.running.Go(func() { warnOfSkew(n.ctx, n.machine.Clock(), n.options.Now, n.log) })
	return n.view.Network.Serve(service{n})
}

// findCluster founds a cluster of one, or starts to look for the node's peers. It
// waits for a sole voter's recovery.
func (n *Node) findCluster() error {
	seeker, err := founding.Start(n.ctx, founding.Config{View: n.view, Gate: &n.quorum.Gate, HasQuorum: n.quorum.HasQuorum, Advertise: n.options.PeerAdvertise})
	if err != nil {
		return err
	}
	if n.options.PeerListener == nil && !n.view.IsAlone() {
		return fmt.Errorf("%s belongs to a member of a cluster, which needs the cluster's secret", n.options.Dir)
	}
	n.running.Go(func() { seeker.Run(n.ctx) })
	if seeker.SoleVoter() {
		n.view.Transport.CheckLeader()
		return n.quorum.Readable.Until(n.ctx, func() bool { return n.quorum.CaughtUp() && n.quorum.HasLeader() })
	}
	return nil
}

// serveTerm plays the leader's part or a follower's.
func (n *Node) serveTerm(term *cluster.Term) {
	var helpers sync.WaitGroup
	defer helpers.Wait()
	if !term.Leads() {
		helpers.Go(func() { n.follower.confirmReads(term) })
		helpers.Go(func() { n.follower.reportReads(term) })
		n.outbox.Forward(n.view, term)
		return
	}
	times := &timekeeper{view: n.view, clock: n.machine.Clock(), now: n.options.Now}
	helpers.Go(func() { times.run(term.Ctx) })
	helpers.Go(func() { n.membership.maintain(term) })
	n.upgrader.raiseIfAlone(term)
	n.leader.run(term, times)
}

// countSubscribers has the census follow another member. These calls also tell a node
// that has lost its disk that it is missed, even by a cluster that has no leader.
func (n *Node) countSubscribers(ctx context.Context, id raft.ServerID) {
	link := n.view.Network.Link()
	defer link.Close()
	n.options.Census.Follow(ctx, string(id), func(ctx context.Context, poll pubsub.Poll, update *pubsub.Update) error {
		poll.From = string(n.view.ID)
		return link.Call(ctx, n.view.Target(id), "Subscriptions", poll, update)
	})
}

// Close hands the leadership over, if the node has it, takes a snapshot if that
// shortens the next start, and stops. Writes that are still pending fail.
func (n *Node) Close() error {
	if term := n.view.Term(); term.Leads() && len(n.view.Voters()) > 1 {
		ctx, cancel := context.WithTimeout(n.ctx, commands.HoldTime)
		defer cancel()
		if err := n.membership.handover.transfer(ctx, term, ""); err != nil {
			n.log.Warn("stopping without a successor", "cause", err)
		}
	}
	n.snapshots.takeLast(n.cancel)
	return n.close()
}

// shutDown stops all that waits on Raft before Raft itself, whose futures can
// hang once it is shut down.
func (n *Node) shutDown() (err error) {
	n.cancel()
	if n.view.Transport != nil {
		err = n.view.Transport.Close()
		n.running.Wait()
		n.view.Network.Close()
	} else if n.options.PeerListener != nil {
		err = n.options.PeerListener.Close()
	}
	n.membership.changing <- struct{}{}
	n.snapshots.Lock()
	defer n.snapshots.Unlock()
	if n.view.Raft != nil {
		err = errors.Join(err, n.view.Raft.Shutdown().Error())
	}
	n.outbox.Close()
	n.quorum.Readable.Retreat(time.Now())
	if n.storage.log != nil {
		err = errors.Join(err, n.storage.close())
	}
	return err
}
