package operations

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

func TestTheLogSaysWhoSentADestructiveCommand(t *testing.T) {
	t.Parallel()
	n := harness.StartNode(t, harness.Options{Memory: true, Flags: []string{"--log-format", "json", "--log-level", "warn"}})
	conn := n.Dial()
	conn.Expect("OK", "CLIENT", "SETNAME", "deploy")
	for range 100 {
		conn.Expect("0", "PREFIX.DEL", "a\nb")
	}
	conn.Do("CONFIG", "SET", "requirepass", "hunter2")
	conn.Do("MULTI")
	conn.Do("FLUSHDB")
	conn.Do("EXEC")
	conn.Expect("OK", "FLUSHALL")
	conn.Do("FEED.CLEAR", "", ".*")
	conn.Do("FEED.RESET", "shop", 1, "ids")
	conn.Do("FEED.DEL", "shop")

	counts := map[string]int{}
	for text := range strings.Lines(n.Log()) {
		var line struct{ Level, Command, On, User, Addr, Client string }
		require.NoError(t, json.Unmarshal([]byte(text), &line))
		require.Equal(t, []string{"WARN", "default", "deploy"}, []string{line.Level, line.User, line.Client})
		require.Regexp(t, `^127\.0\.0\.1:\d+$`, line.Addr)
		counts[line.Command+" "+line.On]++
	}
	require.Less(t, counts["prefix.del a\nb"], 50)
	counts["prefix.del a\nb"] = min(counts["prefix.del a\nb"], 10)
	require.Equal(t, map[string]int{
		"prefix.del a\nb": 10, "config|set requirepass": 1, "flushdb ": 1, "flushall ": 1, "feed.clear ": 1, "feed.reset shop": 1, "feed.del shop": 1,
	}, counts)
	require.NotContains(t, n.Log(), "hunter2")
}

func TestAnErrorThatEndsANodeIsJSONToo(t *testing.T) {
	t.Parallel()
	said, code := corral(t, "serve", "--log-format", "json", "--password-file", "/nowhere")
	var line struct{ Level, Msg string }
	require.NoError(t, json.Unmarshal([]byte(said), &line))
	require.Equal(t, []any{1, "ERROR"}, []any{code, line.Level})
	require.Contains(t, line.Msg, "/nowhere")
}

func TestAMemberThatGoesAndReturnsShowsInTheLogsAndTheStatus(t *testing.T) {
	c := startCluster(t)
	leader, gone, other := c.Leader(), c.Followers()[0], c.Followers()[1]
	eventuallySucceed(t, at(leader, "cluster", "status", "--all")...)
	gone.Kill()
	leader.WaitLog(`a member is down.* addr=` + gone.Addr)
	other.WaitLog(`a member is down.* addr=` + gone.Addr)
	refused(t, "the member "+gone.Addr+" is down", at(other, "cluster", "status", "--all")...)

	var members []struct {
		Addr, State string
		Self        bool
		Down        int `json:"down_ms"`
	}
	require.NoError(t, json.Unmarshal([]byte(succeed(t, at(leader, "cluster", "status", "--json")...)), &members))
	require.Len(t, members, 3)
	for _, m := range members {
		require.Equal(t, []bool{m.Addr == leader.Addr, m.Addr == gone.Addr, m.Addr == gone.Addr}, []bool{m.Self, m.State == "down", m.Down > 0})
	}
	gone.Restart()
	other.WaitLog(`a member is back.* addr=` + gone.Addr)
}

func TestTheLossOfTwoDisksNamesItsCureOnEveryNode(t *testing.T) {
	c := startCluster(t)
	for _, n := range c.Nodes[1:] {
		n.Kill()
		require.NoError(t, os.RemoveAll(n.Dir))
	}
	for _, n := range c.Nodes[1:] {
		n.Launch()
	}
	for _, n := range c.Nodes {
		n.WaitLog("corral backup --without-quorum")
	}
}

// A name with an empty label fails at once, with no question to any server.
func TestANameThatDoesNotResolveIsNotToldToJoin(t *testing.T) {
	t.Parallel()
	n := harness.NewNode(t, harness.Options{Flags: []string{"--secret", harness.Secret, "--peers", "corral..invalid:16379"}})
	n.Launch()
	n.WaitLog("corral..invalid:16379 does not resolve yet")
	require.NotContains(t, n.Log(), "cluster add")
}

func TestALimitAboveTheMachinesMemoryGetsAWarning(t *testing.T) {
	t.Parallel()
	harness.StartNode(t, harness.Options{Memory: true, Flags: []string{"--maxmemory", "900000GiB"}}).WaitLog("WARN.*--maxmemory is more than")
}

func TestABackupGoesToStandardOutput(t *testing.T) {
	t.Parallel()
	source, restored, shell := harness.StartNode(t, harness.Options{}), harness.NewNode(t, harness.Options{}), harness.Shell{Dir: t.TempDir()}
	source.Dial().Expect("OK", "SET", "k", "v")
	file := filepath.Join(shell.Dir, "backup")
	require.NoError(t, os.WriteFile(file, []byte(shell.Run(t, harness.Binary(t), "backup", "-", "--addr", source.Addr)), 0o600))
	require.NoFileExists(t, filepath.Join(shell.Dir, "-"))
	succeed(t, "restore", file, "--dir", restored.Dir)
	restored.Restart()
	restored.Dial().Expect("v", "GET", "k")
}

func TestAPreferredNodeTakesTheLeadership(t *testing.T) {
	c := startCluster(t)
	preferred := c.Followers()[0]
	preferred.Args = append(preferred.Args, "--prefer-leader")
	preferred.Restart()
	preferred.WaitInfo("role", "master")
}

func TestTheHealthCheckTrustsTheNodesOwnCertificate(t *testing.T) {
	t.Parallel()
	certificate := harness.NewCertificate(t, "*.corral.example")
	n := harness.NewNode(t, harness.Options{Memory: true, Flags: certificate.Flags()})
	n.Launch()
	n.WaitLog("msg=listening ")
	check := harness.Shell{Env: []string{"CORRAL_TLS_CERT=" + certificate.File, "CORRAL_ADDR=" + n.Addr}}
	require.Contains(t, check.Run(t, harness.Binary(t), "cluster", "status"), "leader")
	refused(t, "is not the one in", "cluster", "status", "--addr", n.Addr, "--tls-cert", harness.NewCertificate(t, "*.corral.example").File)
	refused(t, "if it serves TLS, give --tls", "cluster", "status", "--addr", n.Addr)
}
