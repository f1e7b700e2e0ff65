// Package tests checks what takes several connections, or a real process, to see.
package tests

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

// longWait outlasts a connection's timeout here, so a test that ends a wait
// cannot pass by its running out.
const (
	longWait    = "60s"
	connTimeout = 40 * time.Second
)

const retry = "[RETRY nil nil]"

// A site is a deployment, as one case sees it.
type site struct {
	*testing.T
	addrs []string
	// conn is for the case's own commands. On three nodes it is on a follower, as
	// are all that dial returns.
	conn *harness.Conn
}

func newSite(t *testing.T, addrs ...string) site {
	s := site{T: t, addrs: addrs}
	s.conn = s.dial()
	return s
}

type cases map[string]func(site)

// everywhere runs each case in memory, on a durable node and on three nodes.
func everywhere(t *testing.T, all cases) {
	t.Parallel()
	t.Run("memory", func(t *testing.T) {
		t.Parallel()
		all.run(t, harness.StartNode(t, harness.Options{Memory: true}).Addr)
	})
	t.Run("durable", func(t *testing.T) {
		t.Parallel()
		all.run(t, harness.StartNode(t, harness.Options{}).Addr)
	})
	t.Run("cluster", func(t *testing.T) { onCluster(t, all) })
}

func onCluster(t *testing.T, all cases) {
	t.Parallel()
	cluster := harness.StartCluster(t, harness.Options{})
	followers := cluster.Followers()
	all.run(t, followers[0].Addr, cluster.Leader().Addr, followers[1].Addr)
	cluster.WaitConverged()
}

func (all cases) run(t *testing.T, addrs ...string) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, addrs...)
			s.conn.Expect("OK", "FLUSHALL")
			s.conn.WaitInfo("blocked_clients", 0)
			all[name](s)
		})
	}
}

func (s site) dial() *harness.Conn { return s.dialMany(1)[0] }

func (s site) dialMany(n int) []*harness.Conn {
	conns := harness.DialMany(s, n, s.addrs[0])
	for _, conn := range conns {
		conn.Timeout = connTimeout
	}
	return conns
}

// lock takes a lock that outlasts the case, on a connection that it then closes.
func (s site) lock(key string) (token string) {
	s.Helper()
	conn := harness.Dial(s, s.addrs[len(s.addrs)-1])
	defer conn.Close()
	return scenario.Grant(s, conn, key, "LOCK", "10m")
}

// park returns n connections that are waiting for the load of a key.
func (s site) park(n int, key string, options ...any) []*harness.Conn {
	s.Helper()
	before, conns := s.conn.Count("blocked_clients"), s.dialMany(n)
	for _, conn := range conns {
		conn.Send(slices.Concat([]any{"GETORLOCK", key, "WAIT", longWait}, options)...)
	}
	s.conn.WaitInfo("blocked_clients", before+int64(n))
	return conns
}

// answered requires that every connection gets the same reply.
func (s site) answered(conns []*harness.Conn, want string) {
	s.Helper()
	require.Equal(s, map[string]int{want: len(conns)}, scenario.Tally(conns))
}

// replies requires a connection's next replies.
func (s site) replies(conn *harness.Conn, wants ...string) {
	s.Helper()
	for i, want := range wants {
		require.Equal(s, want, conn.Next().String(), "reply %d", i+1)
	}
}
