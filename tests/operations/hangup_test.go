package operations

import (
	"syscall"
	"testing"

	"github.com/corral-cache/corral/tests/harness"
)

func TestANodeSurvivesSIGHUP(t *testing.T) {
	t.Parallel()
	n := harness.StartNode(t, harness.Options{})
	n.Signal(syscall.SIGHUP)
	n.Dial().Expect("OK", "SET", "k", "v")
	n.Terminate()
}

func TestALocalClusterSurvivesSIGHUP(t *testing.T) {
	t.Parallel()
	local := harness.Spawn(t, harness.Binary(t), "cluster", "local", "--port", "0", "--dir", t.TempDir())
	addr := local.WaitLog(`node1  pid \d+  clients (\S+)`)[0]
	local.Signal(syscall.SIGHUP)
	harness.Dial(t, addr).Expect("OK", "SET", "k", "v")
	local.Terminate()
}
