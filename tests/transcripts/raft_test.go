package transcripts

import (
	"errors"
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/raftstore"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/tests/harness"
)

func startOnRaft(t *testing.T, clock *clock) string {
	machine, node := openNode(t, clock, raftstore.Options{})
	return serve(t, machine, node, clock)
}

// startAsFollower serves a node that joined a running leader.
func startAsFollower(t *testing.T, clock *clock) string {
	var peers []string
	var machine *machine.Machine
	var node *raftstore.Node
	keyring, err := peer.NewKeyring(harness.Secret)
	require.NoError(t, err)
	for range 3 {
		ln, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		peers = append(peers, ln.Addr().String())
		machine, node = openNode(t, clock, raftstore.Options{PeerListener: ln, Peers: peers, Keyring: keyring})
		harness.Eventually(t, "a ready node", func() error {
			if !node.Status().Ready {
				return errors.New("it is not")
			}
			return nil
		})
	}
	require.False(t, node.Status().Self().Leader)
	return serve(t, machine, node, clock)
}

func openNode(t *testing.T, clock *clock, options raftstore.Options) (*machine.Machine, *raftstore.Node) {
	machine := newMachine(t)
	options.Dir, options.Now, options.Log = t.TempDir(), clock.now, testLog(t)
	node := raftstore.New(machine, options)
	require.NoError(t, node.Open())
	t.Cleanup(func() { require.NoError(t, node.Close()) })
	return machine, node
}
