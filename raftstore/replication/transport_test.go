package replication

import (
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/raftstore/datadir"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/tests/harness"
)

// A member is a bare Raft on this transport, with a disk that a test can hang.
type member struct {
	*Transport
	*raft.InmemStore
	server  raft.Server
	disk    sync.Mutex
	stalled atomic.Int64
}

func (m *member) StoreLogs(logs []*raft.Log) error {
	m.disk.Lock()
	defer m.disk.Unlock()
	return m.InmemStore.StoreLogs(logs)
}

func newMember(t *testing.T) *member {
	dir, err := datadir.Open(t.TempDir())
	require.NoError(t, err)
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	keyring, err := peer.NewKeyring(harness.Secret)
	require.NoError(t, err)
	network, err := peer.New(peer.Config{Listener: ln, Keyring: keyring, Dir: dir, Warn: func(error) {}})
	require.NoError(t, err)
	require.NoError(t, network.Serve(noService{}))

	m := &member{InmemStore: raft.NewInmemStore(), server: raft.Server{ID: raft.ServerID(dir.Node()), Address: raft.ServerAddress(ln.Addr().String())}}
	m.Transport = New(network, Local{
		Applied: func() uint64 { return 0 },
		Holds:   func(uint64, uint64) bool { return false },
		Stalled: func() time.Duration { return time.Duration(m.stalled.Load()) },
		Warn:    func(error) {},
	})
	config := raft.DefaultConfig()
	config.LocalID, config.Logger = m.server.ID, hclog.NewNullLogger()
	config.HeartbeatTimeout, config.ElectionTimeout, config.LeaderLeaseTimeout = Timeout, Timeout, Timeout
	r, err := raft.NewRaft(config, new(raft.MockFSM), m, m, raft.NewInmemSnapshotStore(), m.Transport)
	require.NoError(t, err)
	r.RegisterObserver(raft.NewObserver(nil, false, func(o *raft.Observation) bool {
		if o.Data == any(raft.Leader) {
			m.Lead(m.ctx, r.CurrentTerm(), r.GetConfiguration().Configuration().Servers)
		}
		return false
	}))
	m.Start(r)
	t.Cleanup(func() {
		require.NoError(t, errors.Join(m.Close(), r.Shutdown().Error(), dir.Close()))
		network.Close()
	})
	return m
}

type noService struct{}

func (noService) Nothing(bool, *bool) error { return nil }

func startMembers(t *testing.T) []*member {
	t.Parallel()
	members := []*member{newMember(t), newMember(t), newMember(t)}
	servers := []raft.Server{members[0].server, members[1].server, members[2].server}
	require.NoError(t, members[0].raft.BootstrapCluster(raft.Configuration{Servers: servers}).Error())
	return members
}

// elect waits until one of the members has committed an entry, and puts it first.
func elect(t *testing.T, members []*member) *member {
	harness.Eventually(t, "a leader", func() (err error) {
		for i, m := range members {
			if err = m.raft.Barrier(0).Error(); err == nil {
				members[0], members[i] = m, members[0]
				break
			}
		}
		return err
	})
	return members[0]
}

func TestFollowerAnswersHeartbeatsWhileItsDiskHangs(t *testing.T) {
	members := startMembers(t)
	elect(t, members)
	hung := members[1]
	hung.disk.Lock()
	defer hung.disk.Unlock()
	members[0].raft.Apply(nil, 0)
	since := time.Now().Add(2 * Timeout)
	harness.Eventually(t, "a heartbeat's answer", func() error {
		for _, m := range members {
			if l := m.leadership.Load(); l != nil {
				if _, seen, _ := l.Follower(hung.server.ID); seen.After(since) {
					return nil
				}
			}
		}
		return errors.New("there is none")
	})
}

func TestLeaderWhoseDiskHangsIsReplaced(t *testing.T) {
	members := startMembers(t)
	elect(t, members).stalled.Store(int64(2 * maxStall))
	elect(t, members[1:])
}

func TestSnapshotFromASilentLeaderIsCutOff(t *testing.T) {
	members := startMembers(t)
	leader := elect(t, members)
	follower := members[1]
	silence, end := io.Pipe()
	defer end.Close()
	req := &raft.InstallSnapshotRequest{
		RPCHeader: leader.header(), SnapshotVersion: raft.SnapshotVersionMax, Term: follower.raft.CurrentTerm(),
		LastLogIndex: 100, Size: 100, Configuration: raft.EncodeConfiguration(raft.Configuration{}),
	}
	go follower.receiveSnapshot(raft.RPC{Reader: silence, RespChan: make(chan raft.RPCResponse, 1)}, req)
	time.Sleep(Timeout) // it is reading by now, or else the test is only weaker

	// The remaining two have a quorum only if its main loop is free again.
	require.NoError(t, errors.Join(leader.Close(), leader.raft.Shutdown().Error()))
	elect(t, members[1:])
}
