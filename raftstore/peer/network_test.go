package peer

import (
	"crypto/tls"
	"net"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/raftstore/datadir"
)

const (
	secret      = "the-first-secret-0123456789"
	laterSecret = "the-second-secret-0123456789"
)

type counter struct{ calls *atomic.Int64 }

func (c counter) Count(_ bool, calls *int64) error {
	*calls = c.calls.Add(1)
	return nil
}

type testNetwork struct {
	*Network
	calls atomic.Int64
}

func start(t *testing.T, cluster string, secrets ...string) *testNetwork {
	dir, err := datadir.Open(t.TempDir())
	require.NoError(t, err)
	require.NoError(t, dir.Enrol(cluster))
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	keyring, err := NewKeyring(secrets...)
	require.NoError(t, err)
	n := new(testNetwork)
	n.Network, err = New(Config{Listener: ln, Keyring: keyring, Dir: dir, Warn: func(error) {}})
	require.NoError(t, err)
	n.SetAddr(ln.Addr().String())
	require.NoError(t, n.Serve(counter{&n.calls}))
	t.Cleanup(func() { n.Close(); dir.Close() })
	return n
}

func (n *testNetwork) target() Target { return Target{ID: n.Dir.Node(), Addr: n.Addr()} }

func TestWhoIsLetIn(t *testing.T) {
	old, both, renewed := start(t, "a", secret), start(t, "a", laterSecret, secret), start(t, "a", laterSecret)
	foreign := start(t, "b", secret)
	call := func(from *testNetwork, to Target) error { return from.Call(t.Context(), to, "Count", true, new(int64)) }
	for _, other := range []*testNetwork{old, renewed} {
		require.NoError(t, call(both, other.target()))
		require.NoError(t, call(other, both.target()))
	}
	for why, err := range map[string]error{
		"it has another secret":    call(renewed, old.target()),
		"it is of another cluster": call(foreign, old.target()),
		"has taken the place of":   call(both, Target{ID: "gone", Addr: old.Addr()}),
	} {
		require.ErrorContains(t, err, why)
		require.ErrorIs(t, err, ErrUnreached)
	}
	require.EqualValues(t, 1, old.calls.Load())
}

// The certificate is public; only the key proves the secret.
func TestCallerMustHoldTheKey(t *testing.T) {
	n := start(t, "a", secret)
	other, err := credentials(laterSecret)
	require.NoError(t, err)
	wrongKey := tls.Certificate{Certificate: n.Keyring.all()[0].Certificates[0].Certificate, PrivateKey: other.Certificates[0].PrivateKey}
	for _, certificates := range [][]tls.Certificate{nil, other.Certificates, {wrongKey}} {
		config := n.Keyring.all()[0].Clone()
		config.Certificates = certificates
		greeting := n.Greeting()
		greeting.Purpose, greeting.Wants = forCalls, n.target()
		_, _, err := n.call(t.Context(), config, greeting)
		require.ErrorContains(t, err, "tls")
	}
}
