//go:build external

package frameworks

import (
	"bufio"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// An order tells a caller what to do with its framework's cache.
type order struct {
	verb string // "fetch" or "delete"
	addr string // the cache server
	pool string // Callers with the same addr and pool share one client, as the threads of a process do.
	key  string
	ttl  int // in seconds
}

// A caller is one thread or process of an application. It carries out an order,
// calls query each time that the framework asks the database, and returns what the
// framework gave it.
type caller func(o order, query func() string) (string, error)

// startDriver starts a program from the folder drivers, and returns its callers.
//
// The program's last arguments are a port and the number of callers. Each caller
// connects to that port, and reads orders as lines: "verb port pool key ttl". To ask
// the database it sends "query", and reads the row as a line. It ends each order with
// "done value".
func startDriver(t *testing.T, args ...string) []caller {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer listener.Close()
	require.NoError(t, listener.SetDeadline(time.Now().Add(harness.Patience)))
	harness.Spawn(t, slices.Concat(args, []string{harness.Port(listener.Addr().String()), strconv.Itoa(herdSize)})...)

	callers := make([]caller, herdSize)
	for i := range callers {
		conn, err := listener.Accept()
		require.NoError(t, err)
		t.Cleanup(func() { _ = conn.Close() })
		callers[i] = remoteCaller(conn)
	}
	return callers
}

func remoteCaller(conn net.Conn) caller {
	lines := bufio.NewReader(conn)
	exchange := func(words ...any) (string, error) {
		if _, err := fmt.Fprintln(conn, words...); err != nil {
			return "", err
		}
		line, err := lines.ReadString('\n')
		return strings.TrimSuffix(line, "\n"), err
	}
	return func(o order, query func() string) (string, error) {
		line, err := exchange(o.verb, harness.Port(o.addr), o.pool, o.key, o.ttl)
		for err == nil && line == "query" {
			line, err = exchange(query())
		}
		return strings.TrimPrefix(line, "done "), err
	}
}
