//go:build !race

package limits

import (
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/raftstore/datadir"
	"github.com/corral-cache/corral/raftstore/peer"
	"github.com/corral-cache/corral/server/inventory"
	"github.com/corral-cache/corral/server/metrics"
	"github.com/corral-cache/corral/server/monitor"
	"github.com/corral-cache/corral/server/web"
	"github.com/corral-cache/corral/tests/harness"
)

// pipes is a listener with no sockets, under which a fake clock can run.
type pipes chan net.Conn

func (p pipes) Accept() (net.Conn, error) {
	if conn, ok := <-p; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (p pipes) Close() error {
	close(p)
	return nil
}

func (pipes) Addr() net.Addr { return new(net.TCPAddr) }

// keepSilent opens n connections, and counts them by how long they are kept.
func (p pipes) keepSilent(n int) map[time.Duration]int {
	began, ends := time.Now(), make(chan time.Duration)
	for range n {
		ours, theirs := net.Pipe()
		p <- theirs
		go func() {
			_, _ = io.Copy(io.Discard, ours)
			ends <- time.Since(began)
		}()
	}
	kept := map[time.Duration]int{}
	for range n {
		kept[<-ends]++
	}
	synctest.Wait()
	return kept
}

func TestTheNumberOfHTTPConnections(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		port := make(pipes)
		defer (&web.Site{Log: slog.Default(), Metrics: http.NotFoundHandler()}).Serve(port)()
		require.Equal(t, map[time.Duration]int{5 * time.Second: 256, 0: 1}, port.keepSilent(257))
		require.Equal(t, map[time.Duration]int{5 * time.Second: 256}, port.keepSilent(256))
	})
}

func TestTheNumberOfPeersWithoutTheSecret(t *testing.T) {
	dir, err := datadir.Open(t.TempDir())
	require.NoError(t, err)
	defer dir.Close()
	keyring, err := peer.NewKeyring(harness.Secret)
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		port := make(pipes)
		network, err := peer.New(peer.Config{Listener: port, Keyring: keyring, Dir: dir, Warn: func(error) {}})
		require.NoError(t, err)
		defer network.Close()
		require.NoError(t, network.Serve(service{}))
		require.Equal(t, map[time.Duration]int{2 * time.Second: 256, 0: 1}, port.keepSilent(257))
		require.Equal(t, map[time.Duration]int{2 * time.Second: 256}, port.keepSilent(256))
	})
}

type service struct{}

func (service) Call(bool, *bool) error { return nil }

func TestTheNumberOfScrapes(t *testing.T) {
	entered, done := make(chan struct{}), make(chan struct{})
	defer close(done)
	handler := metrics.Handler(func() *metrics.Figures {
		entered <- struct{}{}
		<-done
		return &metrics.Figures{Totals: new(monitor.Totals), Inventory: new(inventory.Inventory)}
	})
	get := func() int {
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
		return reply.Code
	}
	for range 8 {
		go get()
		<-entered
	}
	require.Equal(t, http.StatusServiceUnavailable, get())
}
