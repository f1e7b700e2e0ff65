package cluster

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// crowd starts a node that may open 256 files, takes all the client connections
// that it allows, and returns the first.
func crowd(t *testing.T) (*harness.Node, *harness.Conn) {
	t.Parallel()
	n := harness.NewNode(t, harness.Options{Flags: []string{"--secret", harness.Secret, "--maxmemory", "2GiB"}})
	n.Args = append([]string{"sh", "-c", `ulimit -n 256 && exec "$@"`, "sh"}, n.Args...)
	n.Restart()
	first := n.Dial()
	for clients := 1; ; clients++ {
		require.Less(t, clients, 256)
		if _, err := n.Dial().Call("PING"); err != nil {
			return n, first
		}
	}
}

func TestConnectionsLeaveDescriptorsForTheLog(t *testing.T) {
	n, conn := crowd(t)
	harness.DialMany(t, 240, n.HTTPAddr, n.PeerAddr)
	value := strings.Repeat("v", 1<<20)
	for range 16 {
		conn.Expect("OK", "SET", "k", value)
	}
	conn.Expect("OK", "SAVE")
}
