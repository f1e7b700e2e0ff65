package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

func TestFoundersWaitForEachOther(t *testing.T) {
	c := prepare(t)
	c.Nodes[2].Start()
	c.Nodes[0].Start()
	c.Nodes[2].WaitLog(regexp.QuoteMeta("waiting for " + c.Nodes[1].PeerAddr + ", to found the cluster"))
	requireError(t, "CLUSTERDOWN", c.Nodes[2].Dial().Do("SET", "k", "v"))
	c.Start()
	c.Nodes[2].Dial().Expect("OK", "SET", "k", "v")
}

// runAlone runs a founder once as a lone node, which gives it a cluster of its own.
func runAlone(n *harness.Node, use func(*harness.Conn)) {
	args := slices.Clone(n.Args)
	setFlag(n, "--peers", "")
	setFlag(n, "--secret", "")
	n.Restart()
	use(n.Dial())
	n.Terminate()
	n.Args = args
}

func TestOneNodeGrowsIntoThree(t *testing.T) {
	c := prepare(t)
	first := c.Nodes[0]
	runAlone(first, func(conn *harness.Conn) { conn.Expect("OK", "SET", "k", "v") })
	c.Nodes[1].Start()
	first.Restart()
	load := scenario.Count(t, []string{first.Addr}, 10, 4)
	c.Start()
	for _, n := range c.Nodes {
		waitVoter(t, n)
	}
	require.Empty(t, load.Stop().Errors)

	first.Kill()
	c.Nodes[1].WaitReady()
	conn := c.Nodes[1].Dial()
	conn.Expect("v", "GET", "k")
	load.Verify(conn)
}

func TestNodeThatLostItsDiskIsReplaced(t *testing.T) {
	c := start(t)
	for round, n := range c.Nodes {
		n.Dial().Expect(fmt.Sprint(round+1), "INCR", "k")
		n.Kill()
		require.NoError(t, os.RemoveAll(n.Dir))
		if round == 2 {
			setFlag(n, "--peers", "") // as on a first node, which never had any
			c.Leader()
		}
		n.Start()
		waitVoter(t, n)
		n.Dial().Expect(fmt.Sprint(round+1), "GET", "k")
	}
	c.Leader().WaitInfo("connected_slaves", 2)
}

// Were the empty node to vote, it would elect the one that lacks the write.
func TestNodeThatLostItsDiskDoesNotVote(t *testing.T) {
	c := start(t)
	leader, followers := c.Leader(), c.Followers()
	behind, wiped := followers[0], followers[1]
	behind.Kill()
	leader.Dial().Expect("OK", "SET", "k", "acknowledged")
	leader.Kill()
	wiped.Kill()
	require.NoError(t, os.RemoveAll(wiped.Dir))
	wiped.Start()
	behind.Start()
	for _, n := range followers {
		requireError(t, "CLUSTERDOWN", n.Dial().Do("GET", "k"))
	}

	c.Start()
	wiped.Dial().Expect("acknowledged", "GET", "k")
}

func TestLaggingNodeCatchesUpBySnapshot(t *testing.T) {
	c := start(t)
	lagging := c.Followers()[0]
	lagging.Kill()
	conn := c.Leader().Dial()
	token := scenario.Grant(t, conn, "k", "LOCK", "1h")
	churn(t, conn, c.Up()...)
	load := scenario.Count(t, c.Addrs(), 10, 4)
	lagging.Restart()
	conn = lagging.Dial()
	require.Empty(t, load.Verify(conn).Errors)
	conn.Expect("1", "FILL", "k", token, "row", "1h")
	lagging.Restart()
}

func TestOtherSecretIsRefusedAndSaysSo(t *testing.T) {
	c := start(t)
	stranger := c.Followers()[0]
	setFlag(stranger, "--secret", "some-other-secret-0123456789")
	stranger.Kill()
	stranger.Start()
	stranger.WaitLog("it has another secret")
	c.Leader().WaitLog(regexp.QuoteMeta(stranger.PeerAddr + ": it has another secret"))
	requireError(t, "CLUSTERDOWN", stranger.Dial().Do("GET", "k"))
	for _, n := range c.Nodes {
		require.NotContains(t, n.Log(), "0123456789")
	}
	stranger.Kill()
	setFlag(stranger, "--secret", harness.Secret)
}

func TestOtherClusterIsRefusedAndSaysSo(t *testing.T) {
	c := start(t)
	stranger := c.Followers()[0]
	stranger.Kill()
	setFlag(stranger, "--dir", filepath.Join(t.TempDir(), "other"))
	runAlone(stranger, func(conn *harness.Conn) { conn.Expect("OK", "SET", "k", "foreign") })
	leader := c.Leader()
	stranger.Start()
	stranger.WaitLog("of another cluster")
	leader.WaitLog("of another cluster")
	leader.Dial().Expect("nil", "GET", "k")
	stranger.Kill()
	setFlag(stranger, "--dir", stranger.Dir)
}

func TestSecretChangesWithoutDowntime(t *testing.T) {
	c := start(t)
	file := filepath.Join(t.TempDir(), "secret")
	require.NoError(t, os.WriteFile(file, []byte("a-new-secret-for-the-cluster\n"), 0o600))
	for _, old := range []string{harness.Secret, ""} {
		for _, n := range c.Nodes {
			setFlag(n, "--secret", "")
			setFlag(n, "--secret-file", file)
			setFlag(n, "--old-secret", old)
			scenario.Interrupt(t, c, n, n.Terminate)
		}
	}
}

func TestClientsAreToldTheAdvertisedAddresses(t *testing.T) {
	c := prepare(t)
	port := map[*harness.Node]int{}
	for i, n := range c.Nodes {
		port[n] = 7001 + i
		setFlag(n, "--advertise", fmt.Sprint("cache.example:", port[n]))
	}
	c.Start()
	harness.Eventually(t, "every node to name the others", func() error {
		leader := c.Leader()
		for _, n := range c.Followers() {
			ofLeader, ofFollower := n.Dial().Do("ROLE").String(), leader.Dial().Do("ROLE").String()
			if !strings.Contains(ofLeader, fmt.Sprint("cache.example ", port[leader])) || !strings.Contains(ofFollower, fmt.Sprint("cache.example ", port[n])) {
				return fmt.Errorf("they say %s and %s", ofLeader, ofFollower)
			}
		}
		return nil
	})
}

func TestWholeClusterMovesToNewAddresses(t *testing.T) {
	c := start(t)
	c.Nodes[0].Dial().Expect("OK", "SET", "k", "v")
	isolate(c, nil)
	peers := []string{harness.FreeAddr(t), harness.FreeAddr(t), harness.FreeAddr(t)}
	for i, n := range c.Nodes {
		setFlag(n, "--peer-listen", peers[i])
		setFlag(n, "--peers", strings.Join(peers, ","))
	}
	c.Start()
	for _, n := range c.Nodes {
		n.Dial().Expect("v", "GET", "k")
	}
	c.Leader().WaitLog("a member has moved")
}

func TestMemberNeedsItsSecret(t *testing.T) {
	c := start(t)
	n := c.Nodes[0]
	n.Kill()
	args := slices.Clone(n.Args)
	setFlag(n, "--peers", "")
	setFlag(n, "--secret", "")
	require.Contains(t, requireRefusal(t, n), "needs the cluster's secret")
	n.Args = args
}
