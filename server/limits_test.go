package server

import (
	"context"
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
		c.Gone = true // so that it reads nothing meanwhile
		for ms, want := range map[string]string{"59000": "59", "60000": "60", "60001": "60", "0": "60"} {
			c.Out.Truncate(0)
			c.runLocal(&c.Table.Append(nil, [][]byte{[]byte("WAIT"), []byte("1"), []byte(ms)})[0])
			require.Equal(t, ":"+want+"\r\n", string(c.Out.Buf), ms)
		}
	})
}

func TestLargeRepliesThatWaitShareOneLimit(t *testing.T) {
	const size = 1 << 20
	srv := newServer(t, Config{MaxClients: 1})
	conn := harness.Dial(t, listen(t, srv))
	conn.Do("SETRANGE", "k", size-len("$1048564\r\n\r\n")-1, "x")
	require.True(t, srv.quotas.Outgoing.Take(1<<30-size))
	require.Len(t, conn.Do("GET", "k").Text, 1048564)
	conn.Expect("PONG", "PING")
	require.True(t, srv.quotas.Outgoing.Take(1))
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
