package operations

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// waitVoters waits until a node reports n members, all up and voting.
func waitVoters(t *testing.T, node *harness.Node, n int) {
	t.Helper()
	harness.Eventually(t, "every member to be up", func() error {
		output, status := corral(t, at(node, "cluster", "status")...)
		if status != 0 || strings.Count(output, " up ") != n || strings.Count(output, "\n") != n+1 {
			return fmt.Errorf("the status is:\n%s", output)
		}
		return nil
	})
}

func TestGrowTransferAndShrink(t *testing.T) {
	t.Parallel()
	first := harness.StartNode(t, harness.Options{Password: password, Flags: []string{"--secret", harness.Secret}})
	first.Dial().Each(1000, func(i int) []any { return []any{"SET", i, "v"} }, nil)
	refused(t, "last voter", at(first, "cluster", "remove", first.Addr)...)

	var added []*harness.Node
	for range 2 {
		n := harness.NewNode(t, harness.Options{Password: password, Flags: []string{"--secret", harness.Secret, "--peers", first.PeerAddr}})
		n.Start()
		refused(t, "without quorum", at(n, "cluster", "status")...)
		succeed(t, at(first, "cluster", "add", n.PeerAddr)...)
		added = append(added, n)
	}
	waitVoters(t, added[1], 3)

	eventuallySucceed(t, at(added[1], "cluster", "transfer", added[0].Addr)...)
	waitReply(t, added[0].Server, "[master", "ROLE")
	refused(t, `no member has the id or address "nobody"`, at(first, "cluster", "transfer", "nobody")...)
	refused(t, "not a HOST:PORT", at(first, "cluster", "add", "nowhere")...)

	eventuallySucceed(t, at(added[1], "cluster", "remove", first.PeerAddr)...)
	first.Kill()
	waitVoters(t, added[1], 2)
	added[1].WaitReady()
	added[1].Dial().Expect("1000", "DBSIZE")
}

func TestReplaceANodeThatLostItsDisk(t *testing.T) {
	c := startCluster(t)
	lost, other := c.Nodes[0], c.Nodes[1]
	lost.Dial().Expect("OK", "SET", "k", "v")
	oldID := sentinel(lost).Dial().Do("SENTINEL", "MYID").Text
	lost.Kill()
	require.NoError(t, os.RemoveAll(lost.Dir))
	waitReply(t, other.Server, "state down addr "+lost.Addr, "RAFT", "MEMBERS")
	refused(t, "no quorum", at(other, "cluster", "remove", other.Addr)...)

	lost.Start()
	waitVoters(t, lost, 3)
	require.NotContains(t, succeed(t, at(lost, "cluster", "status")...), oldID)
	other.Kill()
	lost.WaitReady()
	lost.Dial().Expect("v", "GET", "k")
	c.WaitConverged()
}

func TestLocalClusterGoesOnAfterAKill(t *testing.T) {
	t.Parallel()
	local := harness.Spawn(t, harness.Binary(t), "cluster", "local", "--port", "0", "--dir", filepath.Join(t.TempDir(), "a cluster"))
	hint := local.WaitLog(`(node\d) leads\. To see a failover: kill -9 (\d+)`)
	pids, addrs := map[string]int{}, map[string]string{}
	for _, name := range []string{"node1", "node2", "node3"} {
		fields := local.WaitLog(name + `  pid (\d+)  clients (\S+)`)
		pids[name], _ = strconv.Atoi(fields[0])
		addrs[name] = fields[1]
	}
	killed := hint[0]
	require.Equal(t, strconv.Itoa(pids[killed]), hint[1])
	harness.Dial(t, addrs[killed]).Expect("OK", "SET", "k", "v")
	require.NoError(t, syscall.Kill(pids[killed], syscall.SIGKILL))

	next := local.WaitLog(`(?s)has stopped.*(node\d) leads`)[0]
	harness.Dial(t, addrs[next]).Expect("v", "GET", "k")

	back := &harness.Server{Process: harness.NewProcess(t, "sh", "-c", local.WaitLog(`To bring it back:\n(.*)\n`)[0]), Addr: addrs[killed]}
	back.Restart()
	back.Dial().Expect("v", "GET", "k")

	local.Terminate()
	for name, pid := range pids {
		require.ErrorIs(t, syscall.Kill(pid, 0), syscall.ESRCH, "%s outlived the cluster", name)
	}
}

func TestLocalClusterSaysWhyANodeCannotStart(t *testing.T) {
	t.Parallel()
	refused(t, "--maxmemory", "cluster", "local", "--port", "0", "--dir", t.TempDir(), "--maxmemory", "plenty")
}

func TestAKubernetesServiceVariableIsNotASetting(t *testing.T) {
	t.Parallel()
	n := harness.StartNode(t, harness.Options{Memory: true, Env: []string{"CORRAL_PORT=tcp://127.0.0.1:6379"}})
	n.Dial().Expect("PONG", "PING")
}

func TestSaveAndShutdown(t *testing.T) {
	t.Parallel()
	n := harness.StartNode(t, harness.Options{})
	conn := n.Dial()
	conn.Expect("OK", "SET", "k", "v")
	started := conn.Do("LASTSAVE").Int()
	conn.Expect("OK", "SAVE")
	snapshots, _ := filepath.Glob(filepath.Join(n.Dir, "snapshots", "*.snap"))
	require.NotEmpty(t, snapshots)
	harness.Eventually(t, "a later LASTSAVE", func() error {
		if reply := conn.Do("BGSAVE"); conn.Do("LASTSAVE").Int() == started {
			return fmt.Errorf("BGSAVE returns %s", reply)
		}
		return nil
	})

	conn.Expect("OK", "SET", "later", "v")
	conn.Send("SHUTDOWN", "NOSAVE")
	require.Zero(t, n.Wait())
	n.Restart()
	n.Dial().Expect("[v v]", "MGET", "k", "later")
}

func TestANodeInMemoryRefusesWhatNeedsADisk(t *testing.T) {
	t.Parallel()
	n := harness.StartNode(t, harness.Options{Memory: true})
	conn := n.Dial()
	for _, command := range [][]any{{"SAVE"}, {"BGSAVE"}, {"SHUTDOWN", "SAVE"}, {"RAFT", "TRANSFER"}} {
		require.ErrorContains(t, conn.Do(command...).Err(), "--memory")
	}
	refused(t, "--memory", at(n, "backup", filepath.Join(t.TempDir(), "backup"))...)
	waitVoters(t, n, 1)
}
