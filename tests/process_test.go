package tests

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// requireRefusal requires that a node exits with one line that has all the words.
func requireRefusal(t *testing.T, node *harness.Node, words ...string) {
	t.Helper()
	node.Launch()
	require.Positive(t, node.Wait())
	require.Equal(t, 1, strings.Count(node.Log(), "\n"), node.Log())
	for _, word := range words {
		require.Contains(t, node.Log(), word)
	}
}

func listeningOn(t *testing.T, addr string, options harness.Options) *harness.Node {
	options.Memory = true
	node := harness.NewNode(t, options)
	node.Args[slices.Index(node.Args, "--listen")+1] = addr
	node.Addr = "127.0.0.1:" + harness.Port(addr)
	return node
}

func TestAPortInUseIsOneLine(t *testing.T) {
	first := inMemory(t)
	requireRefusal(t, listeningOn(t, first.Addr, harness.Options{}), first.Addr, "in use", "--listen")
	first.Dial().Expect("PONG", "PING")
}

func TestListeningBeyondLoopbackNeedsAPassword(t *testing.T) {
	t.Parallel()
	port := harness.Port(harness.FreeAddr(t))
	for _, host := range []string{"0.0.0.0", "", "[::]"} {
		requireRefusal(t, listeningOn(t, host+":"+port, harness.Options{}), "--password", "--no-password")
	}

	const password = "a password for the test"
	node := listeningOn(t, "0.0.0.0:"+port, harness.Options{Password: password})
	node.Restart()
	stranger := harness.Dial(t, node.Addr)
	require.ErrorContains(t, stranger.Do("GET", "k").Err(), "NOAUTH")
	require.ErrorContains(t, stranger.Do("AUTH", "wrong").Err(), "WRONGPASS")
	require.ErrorContains(t, stranger.Do("SET", "k", strings.Repeat("v", 200<<10)).Err(), "unauthenticated")
	requireClosed(t, stranger)
	node.Dial().Expect("OK", "SET", "k", strings.Repeat("v", 200<<10))
	node.Terminate()
	require.NotContains(t, node.Log(), password)

	node = listeningOn(t, "0.0.0.0:"+port, harness.Options{Flags: []string{"--no-password"}})
	node.Restart()
	node.Dial().Expect("nil", "GET", "k")
}

func TestSIGTERMDrains(t *testing.T) {
	t.Parallel()
	for _, memory := range []bool{true, false} {
		t.Run(fmt.Sprint("memory=", memory), func(t *testing.T) {
			t.Parallel()
			node := harness.StartNode(t, harness.Options{Memory: memory})
			s := newSite(t, node.Addr)
			s.lock("k")
			waiters, idle, reader := s.park(10, "k"), s.dial(), s.dial()
			idle.Expect("OK", "SET", "large", strings.Repeat("v", 8<<20))
			// Its replies are more than the kernel holds, so some are still to be sent.
			write(t, reader, "GET large\r\nGET large\r\nINCR n\r\n")
			require.Len(t, reader.Next().Text, 8<<20)

			node.Signal(syscall.SIGTERM)
			require.Len(t, reader.Next().Text, 8<<20)
			s.replies(reader, "1")
			s.answered(waiters, retry)
			requireClosed(t, idle)
			require.Zero(t, node.Wait())
			if !memory {
				node.Restart()
				node.Dial().Expect("1", "GET", "n")
			}
		})
	}
}
