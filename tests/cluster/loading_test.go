package cluster

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/cachestore"
	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/raftstore"
	"github.com/corral-cache/corral/server"
	"github.com/corral-cache/corral/tests/harness"
)

// probe returns the status of an HTTP check.
func probe(t *testing.T, addr, path string) int {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+addr+path, nil)
	require.NoError(t, err)
	resp, err := (&http.Client{Timeout: harness.Patience}).Do(req)
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	return resp.StatusCode
}

// requireLoading checks what a node answers, which must go on loading meanwhile.
func requireLoading(t *testing.T, conn *harness.Conn, httpAddr string) {
	t.Helper()
	for _, command := range [][]any{{"INCR", "k"}, {"GET", "k"}, {"PING"}, {"SUBSCRIBE", "news"}} {
		requireError(t, "LOADING", conn.Do(command...))
	}
	require.Contains(t, conn.Do("INFO", "persistence").Text, "loading:1")
	require.NoError(t, conn.Do("HELLO", 2).Err())
	require.Equal(t, http.StatusServiceUnavailable, probe(t, httpAddr, "/readyz"))
	require.Equal(t, http.StatusOK, probe(t, httpAddr, "/healthz"))
}

func TestANodeThatIsReplayingAnswersLoading(t *testing.T) { testLoading(t, "PING") }

func TestANodeThatReadsItsSnapshotAnswersLoading(t *testing.T) { testLoading(t, "SAVE") }

// testLoading restarts a node after its last command. It does so in this process,
// where the test can hold the recovery up at no cost.
func testLoading(t *testing.T, lastCommand string) {
	t.Parallel()
	before := harness.StartNode(t, harness.Options{})
	before.Dial().Expect("1", "INCR", "k")
	require.NoError(t, before.Dial().Do(lastCommand).Err())
	before.Kill()

	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	machine := machine.New(machine.Options{Log: log})
	node := raftstore.New(machine, raftstore.Options{Dir: before.Dir, Log: log})
	srv := server.New(machine, node, server.Config{MaxClients: 10, Log: log})
	listen := func(addr string) net.Listener {
		ln, err := net.Listen("tcp", addr)
		require.NoError(t, err)
		return ln
	}
	go srv.Serve(listen(before.Addr))
	defer srv.ServeWeb(listen(before.HTTPAddr))()
	opened, released := make(chan error, 1), make(chan struct{})
	release := sync.OnceFunc(func() { close(released) })
	go machine.View(func(*cachestore.Txn) {
		go func() { opened <- node.Open() }()
		<-released
	})
	defer func() {
		release()
		require.NoError(t, <-opened)
		srv.Shutdown(context.Background())
		require.NoError(t, node.Close())
	}()

	conn := harness.Dial(t, before.Addr)
	requireLoading(t, conn, before.HTTPAddr)

	// The loading ends in the middle of a pipeline, which its client will send again.
	pipeline, incr := harness.Dial(t, before.Addr), harness.AppendCommand(nil, "INCR", "k")
	_, err := pipeline.Write(append(incr, incr[:5]...))
	require.NoError(t, err)
	requireError(t, "LOADING", pipeline.Next())
	release()
	for began := time.Now(); node.Status().Phase != commands.Serving; time.Sleep(time.Millisecond) {
		require.Less(t, time.Since(began), harness.Patience)
	}
	_, _ = pipeline.Write(incr[5:]) // the node may have closed the connection by now
	rest, _ := io.ReadAll(pipeline.Stream)
	require.NotContains(t, string(rest), ":2")

	conn.Expect("1", "GET", "k")
	require.Equal(t, "0", conn.Info("loading"))
}

func TestAQuickStartOnlyHoldsCommands(t *testing.T) {
	c := start(t)
	alone := harness.StartNode(t, harness.Options{})
	for _, n := range []*harness.Node{alone, c.Followers()[0]} {
		n.Dial().Expect("1", "INCR", "k")
		n.Kill()
		n.Start()
		// A busy machine may be slow to find the leader, but that is not loading.
		require.Regexp(t, "^2$|CLUSTERDOWN", n.Dial().Do("INCR", "k").String())
	}
}
