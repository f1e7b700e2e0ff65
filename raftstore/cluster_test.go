package raftstore

import (
	"errors"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/raftstore/logstore"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/tests/harness"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A testNode runs in this process, where a test can reach its insides and its clock.
type testNode struct {
	*Node
	t        *testing.T
	settings Options
	peerAddr string
	skew     atomic.Int64
}

func newNode(t *testing.T) *testNode {
	n := &testNode{t: t}
	n.settings = Options{
		Dir: t.TempDir(), Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
		Now: func() time.Time { return time.Now().Add(time.Duration(n.skew.Load())) },
	}
	t.Cleanup(n.crash)
	return n
}

func newPeer(t *testing.T) *testNode {
	n := newNode(t)
	keyring, err := peer.NewKeyring(harness.Secret)
	require.NoError(t, err)
	n.peerAddr, n.settings.Keyring = harness.FreeAddr(t), keyring
	n.settings.Report = func() []byte { return []byte(n.peerAddr) }
	return n
}

func (n *testNode) open() (err error) {
	if n.peerAddr != "" {
		n.settings.PeerListener, err = net.Listen("tcp", n.peerAddr)
		require.NoError(n.t, err)
	}
	machine := machine.New(machine.Options{MaxMemory: 1 << 30})
	n.Node = New(machine, n.settings)
	if err = n.Open(); err != nil {
		n.Node = nil
		machine.Close()
	}
	return err
}

func (n *testNode) start() *testNode {
	n.t.Helper()
	require.NoError(n.t, n.open())
	return n
}

// crash stops the node without a handover.
func (n *testNode) crash() {
	if n.Node != nil {
		require.NoError(n.t, n.close())
		n.machine.Close()
		n.Node = nil
	}
}

func (n *testNode) request(args ...string) []commands.Request {
	req := commands.Request{}
	for _, arg := range args {
		req.Args = append(req.Args, []byte(arg))
	}
	return []commands.Request{req}
}

// try logs a command, and returns its reply with spaces for line ends. It repeats
// one that was certainly not applied, since a busy machine elects slowly.
func (n *testNode) try(args ...string) (string, error) {
	w := n.machine.NewSession(nil).Pack(n.request(args...))
	err := n.Write(w, time.Now())
	for began := time.Now(); errors.Is(err, commands.ErrClusterDown) && time.Since(began) < harness.Patience; {
		time.Sleep(peer.RetryPause)
		err = n.Write(w, time.Now())
	}
	return strings.TrimSpace(strings.ReplaceAll(string(w.Result.Replies), "\r\n", " ")), err
}

func (n *testNode) do(args ...string) string {
	n.t.Helper()
	reply, err := n.try(args...)
	require.NoError(n.t, err)
	return reply
}

func waitFor(t *testing.T, what string, holds func() bool) {
	t.Helper()
	harness.Eventually(t, what, func() error {
		if !holds() {
			return errors.New("in vain")
		}
		return nil
	})
}

type testCluster []*testNode

func startCluster(t *testing.T) testCluster {
	t.Parallel()
	c := testCluster{newPeer(t), newPeer(t), newPeer(t)}
	for _, n := range c {
		n.settings.Peers = []string{c[0].peerAddr, c[1].peerAddr, c[2].peerAddr}
		n.start()
	}
	c.converge()
	return c
}

func (c testCluster) up() testCluster {
	return slices.DeleteFunc(slices.Clone(c), func(n *testNode) bool { return n.Node == nil })
}

// roles waits for a leader that holds its lease.
func (c testCluster) roles() (leader *testNode, followers testCluster) {
	c[0].t.Helper()
	waitFor(c[0].t, "a leader", func() bool {
		up := c.up()
		i := slices.IndexFunc(up, func(n *testNode) bool { return n.quorum.Readable.Covers(time.Now()) })
		if i >= 0 {
			leader = up[i]
			followers = slices.Delete(up, i, i+1)
		}
		return i >= 0
	})
	return leader, followers
}

func (c testCluster) converge() {
	c[0].t.Helper()
	waitFor(c[0].t, "equal states", func() bool {
		up := c.up()
		return !slices.ContainsFunc(up, func(n *testNode) bool {
			return !n.Status().Ready || n.Confirm(time.Now()) != nil || n.machine.Digest() != up[0].machine.Digest()
		})
	})
}

// cutLog leaves a node no log from before the call, on disk or in Raft's cache.
func (n *testNode) cutLog() {
	n.t.Helper()
	for range logstore.CachedEntries {
		require.NoError(n.t, n.Tick(time.Now()))
	}
	for range 2 {
		n.do("INCR", "cuts")
		require.NoError(n.t, n.TakeSnapshot())
	}
}
