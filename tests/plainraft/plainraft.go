// Package plainraft runs hashicorp/raft without any of Corral's adaptations, so that
// tests can check the behaviour of the library on which those rest.
package plainraft

import (
	"bytes"
	"io"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"
)

// The names of the node, and of the peer that the test plays. Each is an id and an address.
const (
	Self = "self"
	Peer = "peer"
)

// Header is that of the peer's requests.
var Header = raft.RPCHeader{ProtocolVersion: raft.ProtocolVersionMax, ID: []byte(Peer), Addr: []byte(Peer)}

// Voters is the cluster's configuration, which is entry 1 of the log, in term 1.
var Voters = raft.Configuration{Servers: []raft.Server{{ID: Self, Address: Self}, {ID: Peer, Address: Peer}}}

// A Store holds a node's log, term and vote.
type Store interface {
	raft.LogStore
	raft.StableStore
}

// A Node is one of two voters. Its timeouts are an hour, so it does nothing unasked.
type Node struct {
	*raft.Raft
	// Restores counts the snapshots that it has installed.
	Restores *atomic.Int64

	t    *testing.T
	peer *raft.InmemTransport
}

type fsm struct {
	raft.MockFSM
	restores atomic.Int64
}

func (f *fsm) Restore(io.ReadCloser) error {
	f.restores.Add(1)
	return nil
}

// Start starts a follower on an empty store.
func Start(t *testing.T, store Store) *Node {
	config := raft.DefaultConfig()
	config.LocalID, config.LogOutput = Self, io.Discard
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = time.Hour, time.Hour, time.Hour
	_, own := raft.NewInmemTransportWithTimeout(Self, time.Minute)
	_, peer := raft.NewInmemTransportWithTimeout(Peer, time.Minute)
	own.Connect(Peer, peer)
	peer.Connect(Self, own)
	machine, snapshots := new(fsm), raft.NewInmemSnapshotStore()
	require.NoError(t, raft.BootstrapCluster(config, store, store, snapshots, own, Voters))
	r, err := raft.NewRaft(config, machine, store, store, snapshots, unpipelined{own})
	require.NoError(t, err)
	t.Cleanup(func() {
		stopped := make(chan error)
		go func() { stopped <- r.Shutdown().Error() }()
		for {
			select {
			case rpc := <-peer.Consumer(): // a shutdown waits for these
				rpc.Respond(nil, io.EOF)
			case err := <-stopped:
				require.NoError(t, err)
				return
			}
		}
	})
	return &Node{r, &machine.restores, t, peer}
}

type unpipelined struct{ *raft.InmemTransport }

func (unpipelined) AppendEntriesPipeline(raft.ServerID, raft.ServerAddress) (raft.AppendPipeline, error) {
	return nil, raft.ErrPipelineReplicationNotSupported
}

// Append sends the peer's request, and reports whether it succeeded.
func (n *Node) Append(req raft.AppendEntriesRequest) bool {
	req.RPCHeader = Header
	var resp raft.AppendEntriesResponse
	require.NoError(n.t, n.peer.AppendEntries(Self, Self, &req, &resp))
	return resp.Success
}

// Install sends an empty snapshot that ends at index.
func (n *Node) Install(term, index uint64) {
	req := &raft.InstallSnapshotRequest{
		RPCHeader: Header, SnapshotVersion: raft.SnapshotVersionMax, Term: term, LastLogTerm: term, LastLogIndex: index,
		Configuration: raft.EncodeConfiguration(Voters), ConfigurationIndex: 1,
	}
	var resp raft.InstallSnapshotResponse
	require.NoError(n.t, n.peer.InstallSnapshot(Self, Self, req, &resp, new(bytes.Reader)))
	require.True(n.t, resp.Success)
}

// Grants asks for the node's vote for the peer, whose log is long enough.
func (n *Node) Grants(term uint64, handover bool) bool {
	var resp raft.RequestVoteResponse
	require.NoError(n.t, n.peer.RequestVote(Self, Self, &raft.RequestVoteRequest{RPCHeader: Header, Term: term, LastLogTerm: term, LastLogIndex: 100, LeadershipTransfer: handover}, &resp))
	return resp.Granted
}

// TimeoutNow asks the node to take over.
func (n *Node) TimeoutNow() {
	require.NoError(n.t, n.peer.TimeoutNow(Self, Self, &raft.TimeoutNowRequest{RPCHeader: Header}, new(raft.TimeoutNowResponse)))
}

// Requests returns the node's requests to the peer.
func (n *Node) Requests() <-chan raft.RPC { return n.peer.Consumer() }

// Next returns the node's next request to the peer, which the caller must answer.
func (n *Node) Next() *raft.RPC {
	select {
	case rpc := <-n.peer.Consumer():
		return &rpc
	case <-time.After(time.Minute):
		require.FailNow(n.t, "the node sends nothing")
		return nil
	}
}

// Elect has the node take over, and returns the request that it was elected by.
func (n *Node) Elect() *raft.RequestVoteRequest {
	n.TimeoutNow()
	rpc := n.Next()
	req, ok := rpc.Command.(*raft.RequestVoteRequest)
	if !ok {
		rpc.Respond(nil, io.EOF)
		require.FailNow(n.t, "it asks for no vote", "%T", rpc.Command)
	}
	rpc.Respond(&raft.RequestVoteResponse{Term: req.Term, Granted: true}, nil)
	require.True(n.t, <-n.LeaderCh())
	return req
}

// Entries returns commands of one term, with the indexes from first to last.
func Entries(term, first, last uint64) (logs []*raft.Log) {
	for index := first; index <= last; index++ {
		logs = append(logs, &raft.Log{Index: index, Term: term})
	}
	return logs
}
