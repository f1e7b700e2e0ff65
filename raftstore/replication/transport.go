// Package replication is Raft's transport, with what the library lacks: a read
// lease that can be proved, heartbeats that do not queue behind a disk,
// elections that start on time and do not split, and prompt word of commits.
//
// For that it bends hashicorp/raft. library_test.go checks what each bend rests on.
//   - Resign forges an answer with a later term, as nothing else makes a leader step down.
//   - An outgoing append has its commit index lowered (AppendEntries), an incoming one loses
//     what is applied already (skipApplied), and extra ones carry only a commit index (tell).
//   - CheckLeader raises and lowers the timeout, which makes Raft check for a leader at once.
//   - SetHeartbeatHandler ignores Raft's racy fast path. Heartbeats are answered here.
//   - Votes and pre-votes are refused here while a promise holds, which makes the lease safe.
//   - TakeOver forges a TimeoutNow, since Raft's own transfer can leave a node refusing writes.
//   - receiveSnapshot drops a snapshot that the node has no need of, which Raft would install.
package replication

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/raftstore/peer"
)

const (
	// Timeout is how long a follower waits for a silent leader before it votes, and so
	// about how long a failover takes.
	Timeout = 350 * time.Millisecond
	// Lease is how long a leader counts on that wait. The difference allows
	// for clocks that run at different rates.
	Lease = 300 * time.Millisecond
	// maxStall is how long a leader's disk may hang before it lets another lead.
	maxStall = 2 * time.Second
	// pooled is how many idle connections are kept to each peer: one each for
	// entries, heartbeats and commit notices.
	pooled = 3
)

// Local is what the transport must know of its node.
type Local struct {
	// Applied returns the index of the last entry applied.
	Applied func() uint64
	// Holds reports whether the log has this entry.
	Holds func(index, term uint64) bool
	// Stalled returns how long the disk has been stuck.
	Stalled func() time.Duration
	// Warn reports trouble with a peer.
	Warn func(error)
}

// A Transport is a raft.Transport. It embeds the library's concrete transport,
// since Raft turns pre-vote off for one that lacks its methods.
type Transport struct {
	*raft.NetworkTransport
	local      Local
	promise    promise
	leadership atomic.Pointer[Leadership]
	rpcs       chan raft.RPC // to Raft
	heartbeats chan raft.RPC // answered already, and yet to be shown to Raft
	installing sync.RWMutex  // held until Raft is done with a snapshot, and for reading to hand it entries

	raft    *raft.Raft // set once started is closed
	started chan struct{}
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// New returns a transport that is idle until Start.
func New(network *peer.Network, local Local) *Transport {
	t := &Transport{
		NetworkTransport: raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
			Stream:  network.Stream(),
			Logger:  hclog.NewNullLogger(),
			MaxPool: pooled,
			Timeout: 10 * time.Second,
			// The library's pipelining deadlocks after a follower's store fails.
			MaxRPCsInFlight:         1,
			MsgpackUseNewTimeFormat: true,
		}),
		local:      local,
		rpcs:       make(chan raft.RPC),
		heartbeats: make(chan raft.RPC, 1),
		started:    make(chan struct{}),
	}
	t.TimeoutScale = 8 << 20 // a snapshot gets Timeout for each of these
	// The node may have promised something just before it was restarted.
	t.promise.made = time.Now()
	t.ctx, t.cancel = context.WithCancel(context.Background())
	return t
}

// Start connects the transport to the Raft that was built on it.
func (t *Transport) Start(r *raft.Raft) {
	t.raft = r
	close(t.started)
	t.NetworkTransport.SetHeartbeatHandler(t.answerHeartbeat)
	t.running.Go(t.screen)
	t.running.Go(t.relayHeartbeats)
}

// Close ends every call in progress. Raft's shutdown waits for those, so it
// must come after.
func (t *Transport) Close() error {
	t.cancel()
	err := t.NetworkTransport.Close()
	t.running.Wait()
	return err
}

// Consumer returns the requests that passed the transport's checks.
func (t *Transport) Consumer() <-chan raft.RPC { return t.rpcs }

// SetHeartbeatHandler ignores Raft's fast path, which races with its main loop
// and has let a node send entries in a term that another node led.
func (t *Transport) SetHeartbeatHandler(func(raft.RPC)) {}

var (
	errDeposed = errors.New("no longer the leader")
	errStalled = errors.New("the leader's disk is stalled")
)

// AppendEntries sends entries or a heartbeat, and notes the answer.
func (t *Transport) AppendEntries(id raft.ServerID, addr raft.ServerAddress, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	l := t.leadership.Load()
	if l == nil || l.term != req.Term {
		return errDeposed
	}
	if l.resigned.Load() {
		// A newer term is the only thing that makes Raft step down on request.
		*resp = raft.AppendEntriesResponse{Term: req.Term + 1}
		return nil
	}
	if t.local.Stalled() > maxStall {
		return errStalled
	}
	heartbeat := req.Entries == nil
	if !heartbeat {
		// A follower must not apply what the leader has not: the leader's reads
		// would miss it. Nor may it commit past what this request shows it to
		// hold, as the library would let it.
		req.LeaderCommitIndex = min(req.LeaderCommitIndex, t.local.Applied(), lastIndex(req))
		l.sending(id, req.LeaderCommitIndex)
	}
	sent := time.Now()
	err := t.appendEntries(id, addr, req, resp)
	switch {
	case err == nil && resp.Term <= req.Term:
		l.answered(id, sent, req, resp.Success)
	case err != nil && !heartbeat:
		// Raft's back-off grows to ten seconds, and a node that returned would
		// wait that long for its first entry.
		l.awaitReturn(id, time.Now())
	}
	return err
}

func lastIndex(req *raft.AppendEntriesRequest) uint64 {
	return req.PrevLogEntry + uint64(len(req.Entries))
}

func (t *Transport) appendEntries(id raft.ServerID, addr raft.ServerAddress, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	return t.call(func() error { return t.NetworkTransport.AppendEntries(id, peer.Dialable(id, addr), req, resp) })
}

// InstallSnapshot sends a snapshot.
func (t *Transport) InstallSnapshot(id raft.ServerID, addr raft.ServerAddress, req *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, data io.Reader) error {
	l := t.leadership.Load()
	if l == nil || l.term != req.Term {
		return errDeposed
	}
	done := l.sendingSnapshot(id, req.LastLogIndex)
	err := t.NetworkTransport.InstallSnapshot(id, peer.Dialable(id, addr), req, resp, data)
	done(err == nil && resp.Success)
	if err != nil && t.ctx.Err() == nil {
		t.local.Warn(fmt.Errorf("cannot send a snapshot to node %s: %w", id, err))
	}
	return err
}

// call repeats a request that may have failed only because a pooled connection
// dates from before the peer's restart. All of Raft's requests are idempotent.
func (t *Transport) call(request func() error) (err error) {
	for range pooled + 1 {
		err = request()
		if err == nil || errors.Is(err, peer.ErrUnreached) || errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
	}
	if _, refused := errors.AsType[*peer.Refusal](err); refused {
		t.local.Warn(err)
	}
	return err
}
