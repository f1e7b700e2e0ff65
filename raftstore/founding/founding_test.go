package founding

import (
	"net"
	"strings"
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/raftstore/cluster"
	"github.com/corral-cache/corral/raftstore/datadir"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/tests/harness"
)

// leaderless is the service of a node whose cluster cannot let anybody in.
type leaderless struct{}

func (leaderless) Join(string, *bool) error { return raft.ErrNotLeader }

func listen(t *testing.T) *peer.Network {
	dir, err := datadir.Open(t.TempDir())
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	keyring, err := peer.NewKeyring(harness.Secret)
	require.NoError(t, err)
	n, err := peer.New(peer.Config{Listener: listener, Keyring: keyring, Dir: dir, Warn: func(error) {}})
	require.NoError(t, err)
	t.Cleanup(func() { n.Close(); dir.Close() })
	n.SetAddr(listener.Addr().String())
	require.NoError(t, n.Serve(leaderless{}))
	return n
}

func TestASlowFoundingIsNotTakenForLostDisks(t *testing.T) {
	first, second, third := listen(t), listen(t), listen(t)
	require.NoError(t, first.Dir.Enrol(first.Dir.Node()))
	view := cluster.NewView(t.Context())
	view.ID, view.Network = raft.ServerID(second.Dir.Node()), second
	s := &Seeker{Config: Config{View: view}, peers: []string{first.Addr(), second.Addr(), third.Addr()}}

	err := s.meet(t.Context())
	require.ErrorContains(t, err, "cannot join the cluster")
	require.NotContains(t, err.Error(), "lost their disks")

	harness.Eventually(t, "the hint, once a lost member is called at this address", func() error {
		require.Error(t, first.Call(t.Context(), peer.Target{ID: "lost", Addr: second.Addr()}, "Join", "", new(bool)))
		if err := s.meet(t.Context()); !strings.Contains(err.Error(), "lost their disks") {
			return err
		}
		return nil
	})
}
