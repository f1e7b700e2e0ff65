package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// startWithFiles starts a node that may have only so many files open.
func startWithFiles(t *testing.T, limit int) *harness.Node {
	t.Parallel()
	n := harness.NewNode(t, harness.Options{Flags: []string{"--secret", harness.Secret}})
	n.Args = append([]string{"sh", "-c", fmt.Sprintf(`ulimit -n %d && exec "$@"`, limit), "sh"}, n.Args...)
	n.Restart()
	return n
}

func TestConnectionsLeaveDescriptorsForTheLog(t *testing.T) {
	n := startWithFiles(t, 256)
	conn := n.Dial()
	for clients := 1; ; clients++ {
		require.Less(t, clients, 256)
		if _, err := n.Dial().Call("PING"); err != nil {
			break
		}
	}
	harness.DialMany(t, 240, n.HTTPAddr, n.PeerAddr)
	value := strings.Repeat("v", 1<<20)
	for range 16 {
		conn.Expect("OK", "SET", "k", value)
	}
	conn.Expect("OK", "SAVE")
}
