package server

import (
	"context"
	"crypto/tls"
	"io"
	"log/slog"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/tests/harness"
)

// A patient backend answers WAIT at once, with the seconds that it was given.
type patient struct{ Backend }

func (patient) Replicas(ctx context.Context, _ int) int {
	deadline, ok := ctx.Deadline()
	if !ok {
		return 0
	}
	return int((time.Until(deadline) + time.Second - 1) / time.Second)
}

func TestTheCommandWaitLastsAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		srv := newServer(t, Config{})
		c := newConn(srv, srv.data, new(net.TCPConn), 1)
		c.gone = true // so that it reads nothing meanwhile
		for ms, want := range map[string]string{"59000": "59", "60000": "60", "60001": "60", "0": "60"} {
			c.out.Truncate(0)
			require.NoError(t, waitForReplicas(c, [][]byte{nil, []byte("1"), []byte(ms)}))
			require.Equal(t, ":"+want+"\r\n", string(c.out.Buf), ms)
		}
	})
}

func TestATLSHandshakeHasTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		srv, began := newServer(t, Config{}), time.Now()
		ours, theirs := net.Pipe()
		c := newConn(srv, srv.data, new(net.TCPConn), 1)
		c.stream = tls.Server(ours, new(tls.Config))
		go c.serve()
		_, err := theirs.Read(make([]byte, 1))
		require.ErrorIs(t, err, io.EOF)
		require.Equal(t, 10*time.Second, time.Since(began))
	})
}

func TestTheRoomForUnreadReplies(t *testing.T) {
	srv := newServer(t, Config{})
	hasRoom := func(own int, all int64) bool {
		srv.outputs.used.Store(all)
		return (&socket{allowance: &srv.outputs, size: own}).hasRoom()
	}
	require.True(t, hasRoom(256<<20-1, 512<<20-1))
	require.False(t, hasRoom(256<<20, 256<<20))
	require.False(t, hasRoom(1<<20, 512<<20))
	require.True(t, hasRoom(1<<10, 512<<20), "a client that reads is served")
}

func TestAClientOverItsBacklogMayReadNothingForFiveSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, began := newSocket(new(net.TCPConn), new(allowance)), time.Now()
		s.size = 256 << 20
		time.AfterFunc(5*time.Second-1, func() { s.progress <- struct{}{} })
		_, err := s.Write([]byte("reply"))
		require.ErrorIs(t, err, errStalled)
		require.Equal(t, 10*time.Second-1, time.Since(began))
	})
}

func TestLargeRepliesThatWaitShareOneLimit(t *testing.T) {
	const size = 1 << 20
	srv := newServer(t, Config{MaxClients: 1})
	conn := harness.Dial(t, listen(t, srv))
	conn.Do("SETRANGE", "k", size-len("$1048564\r\n\r\n")-1, "x")
	srv.outgoing.used.Add(1<<30 - size)
	require.Len(t, conn.Do("GET", "k").Text, 1048564)
	conn.Expect("PONG", "PING")
	srv.outgoing.used.Add(1)
	_, err := conn.Call("GET", "k")
	require.Error(t, err)
}

func newServer(t testing.TB, config Config) *Server {
	state := machine.New(machine.Options{MaxMemory: 1 << 30})
	driver := machine.NewDirect(state, machine.DirectOptions{})
	config.Log = slog.New(slog.DiscardHandler)
	srv := New(state, patient{driver}, config)
	t.Cleanup(func() {
		srv.Shutdown(t.Context())
		require.NoError(t, driver.Close())
		state.Close()
	})
	return srv
}

func listen(t *testing.T, srv *Server) (addr string) {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go srv.Serve(ln)
	return ln.Addr().String()
}
