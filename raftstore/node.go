// Package raftstore drives a commands.Machine through Raft. A single node is a
// cluster of one voter, and can grow.
//
// A write waits in its node's outbox, travels to the leader in a batch with the
// others that are pending there, and is logged in one entry with the batches of
// the other nodes. Its node takes the replies from its own copy of the machine,
// so a batch can be sent to the next leader without fear: it is applied once.
//
// A read is safe if it arrived before the node's horizon. On the leader that is
// the end of its lease; a follower moves it on by asking the leader how far it
// has applied, and catching up with that.
package raftstore

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/pubsub"
	"github.com/corral-cache/corral/raftstore/founding"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/raftstore/replication"
	"github.com/corral-cache/corral/raftstore/signal"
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
	// Secrets holds the cluster's secret and, while that is changed, the old one.
	Secrets []string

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
	if o.Report == nil {
		o.Report = func() []byte { return nil }
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	if o.Disk == nil {
		o.Disk = vfs.Default
	}
	if o.Fatal == nil {
		o.Fatal = func(err error) { panic(err) }
	}
	return o
}

// A Node is one member of a cluster. Its methods may be called concurrently.
type Node struct {
	options   Options
	id        raft.ServerID
	machine   *machine.Machine
	storage   *storage
	fsm       *fsm
	network   *peer.Network
	transport *replication.Transport
	raft      *raft.Raft

	work     signal.Bell // there is something in a box
	outbox   *outbox
	gatherer gatherer
	inbox    inbox
	tasks    chan func(*reign) // for the leader to run between two entries

	readable *signal.Horizon // reads that arrived before it are safe
	wanted   *signal.Horizon // a read that arrived then is waiting
	adrift   atomic.Int64    // how long the node has run since it had a confirmed leader
	anchored atomic.Bool     // it has had one
	stall    stallClock

	view
	gate     founding.Gate
	roster   roster
	auditor  auditor
	warnings warnings
	memory   memoryCheck

	operating chan struct{} // held during a change of membership or leader
	snapshots snapshotter
	recovery  recovery

	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	close   func() error
}

// New returns a node for an empty machine. Until its Open returns, only Status and
// Changed may be called.
func New(machine *machine.Machine, options Options) *Node {
	n := &Node{
		options:   options.withDefaults(),
		machine:   machine,
		work:      signal.NewBell(),
		tasks:     make(chan func(*reign), 8),
		readable:  signal.NewHorizon(),
		wanted:    signal.NewHorizon(),
		roster:    roster{since: time.Now()},
		operating: make(chan struct{}, 1),
	}
	n.ctx, n.cancel = context.WithCancel(context.Background())
	n.close = sync.OnceValue(n.shutDown)
	n.outbox = newOutbox(n.work)
	n.auditor.node = n
	n.warnings.log = n.options.Log
	n.memory.node = n
	n.snapshots.node, n.recovery.node = n, n
	n.beginView(n.ctx)
	return n
}

// Open starts the node. A lone voter has recovered its data when Open returns; any
// other node recovers with its cluster. After an error the node is closed.
func (n *Node) Open() error {
	n.running.Go(n.recovery.follow)
	for _, step := range []func() error{n.recover, n.connect, n.startRaft, n.findCluster} {
		if err := step(); err != nil {
			_ = n.close()
			return err
		}
	}
	n.recovery.opened.Store(true)
	return nil
}

func (n *Node) recover() (err error) {
	n.storage, err = openStorage(n.options, n.warnings.warn)
	if err != nil {
		return err
	}
	n.id = raft.ServerID(n.storage.dir.Node())
	n.fsm = newFSM(n)
	return n.recovery.restore()
}

func (n *Node) connect() (err error) {
	if len(n.options.Peers) > 0 && n.options.PeerListener == nil {
		return errors.New("a node that has peers needs a secret")
	}
	n.network, err = peer.New(peer.Config{
		Listener: n.options.PeerListener,
		Secrets:  n.options.Secrets,
		Dir:      n.storage.dir,
		Founders: slices.Compact(slices.Sorted(slices.Values(n.options.Peers))),
		Leads:    func() bool { return n.reign.Load().leads() && len(n.voters()) > 1 },
		Release:  n.options.Release,
		Memory:   n.machine.Memory(),
		Warn:     n.warnings.warn,
	})
	if err != nil {
		return err
	}
	n.network.SetAddr(n.defaultPeerAddr())
	n.transport = replication.New(n.network, replication.Local{
		Applied: n.fsm.applied.Load,
		Stalled: n.storage.log.Stalled,
		Warn:    n.warnings.warn,
	})
	return nil
}

func (n *Node) startRaft() (err error) {
	config := raft.DefaultConfig()
	config.LocalID = n.id
	config.Logger = hclog.NewNullLogger() // the node reports what matters in its own words
	config.HeartbeatTimeout = replication.Timeout
	config.ElectionTimeout = replication.Timeout
	config.LeaderLeaseTimeout = replication.Timeout
	config.MaxAppendEntries = 32
	config.ShutdownOnRemove = false
	config.NoLegacyTelemetry = true
	// Raft counts entries where bytes matter, so the node decides when to take a
	// snapshot and what to delete. It has loaded the last one already.
	config.SnapshotThreshold, config.TrailingLogs = math.MaxUint64, math.MaxUint64
	config.NoSnapshotRestoreOnStart = true

	log, err := newRaftLog(n.storage.log, n.replicating)
	if err != nil {
		return err
	}
	n.raft, err = raft.NewRaft(config, n.fsm, log, n.storage.log, snapshotStore{n.storage.snapshots, n}, n.transport)
	if err != nil {
		return err
	}
	n.observe()
	n.transport.Start(n.raft)
	n.recovery.running.Store(true)
	for _, loop := range []func(){n.drive, n.watch, upgrader{n}.run, n.snapshots.run} {
		n.running.Go(loop)
	}
	n.running.Go(func() { followMembers(n) })
	n.running.Go(func() { warnOfSkew(n.ctx, n.clockSkew, n.warnings.warn) })
	return n.network.Serve(service{n})
}

// Close hands the leadership over, if the node has it, takes a snapshot if that
// shortens the next start, and stops. Writes that are still pending fail.
func (n *Node) Close() error {
	if r := n.reign.Load(); r.leads() && len(n.voters()) > 1 {
		ctx, cancel := context.WithTimeout(n.ctx, commands.HoldTime)
		defer cancel()
		if err := n.transfer(ctx, r, ""); err != nil {
			n.options.Log.Warn("stopping without a successor", "cause", err)
		}
	}
	n.snapshots.takeParting()
	return n.close()
}

// shutDown stops all that waits on Raft before Raft itself, whose futures can
// hang once it is shut down.
func (n *Node) shutDown() (err error) {
	n.cancel()
	if n.transport != nil {
		err = n.transport.Close()
		n.running.Wait()
		n.network.Close()
	} else if n.options.PeerListener != nil {
		err = n.options.PeerListener.Close()
	}
	n.operating <- struct{}{}
	n.snapshots.Lock()
	defer n.snapshots.Unlock()
	if n.raft != nil {
		err = errors.Join(err, n.raft.Shutdown().Error())
	}
	n.outbox.close()
	n.readable.Retreat(time.Now())
	if n.storage != nil {
		err = errors.Join(err, n.storage.close())
	}
	return err
}
