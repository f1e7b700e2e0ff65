package cluster

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// requireIdle requires that a node neither serves nor is ready, and returns what /readyz says.
func requireIdle(t *testing.T, n *harness.Node) string {
	t.Helper()
	requireError(t, "CLUSTERDOWN", n.Dial().Do("GET", "k"))
	requireError(t, "CLUSTERDOWN", n.Dial().Do("SET", "lock", "x", "NX"))
	status, body := harness.Get(t, http.DefaultClient, "http://"+n.HTTPAddr+"/readyz")
	require.Equal(t, http.StatusServiceUnavailable, status)
	return body
}

func wipe(t *testing.T, nodes ...*harness.Node) {
	for _, n := range nodes {
		n.Kill()
		require.NoError(t, os.RemoveAll(n.Dir))
	}
}

// restoreOn gives each node a directory from one backup, in which k is v.
func restoreOn(t *testing.T, nodes ...*harness.Node) {
	source, file := harness.StartNode(t, harness.Options{}), filepath.Join(t.TempDir(), "backup")
	source.Dial().Expect("OK", "SET", "k", "v")
	harness.Run(t, harness.Binary(t), "backup", file, "--addr", source.Addr)
	source.Kill()
	for _, n := range nodes {
		harness.Run(t, harness.Binary(t), "restore", file, "--dir", n.Dir)
	}
}

func newMember(t *testing.T, c *harness.Cluster) *harness.Node {
	var peers []string
	for _, n := range c.Nodes {
		peers = append(peers, n.PeerAddr)
	}
	return harness.NewNode(t, harness.Options{Flags: []string{"--secret", harness.Secret, "--peers", strings.Join(peers, ",")}})
}

func TestABackupRestoredOnEveryNodeServesNowhere(t *testing.T) {
	c := prepare(t)
	restoreOn(t, c.Nodes...)
	for _, n := range c.Nodes {
		n.Start()
	}
	for _, n := range c.Nodes {
		n.WaitLog("restored on more than one node")
		require.Contains(t, requireIdle(t, n), "serves nothing")
	}

	// The cure is to keep the data on one. Two of the three are then a majority.
	wipe(t, c.Nodes[1:]...)
	c.Nodes[1].Restart()
	c.Nodes[1].Dial().Expect("OK", "SET", "lock", "x", "NX")
	c.Start()
	c.Nodes[2].Dial().Expect("[v x]", "MGET", "k", "lock")
}

func TestASoleVoterWaitsForAMajorityOfItsPeers(t *testing.T) {
	c := prepare(t)
	c.Nodes = append(c.Nodes, newMember(t, c), newMember(t, c))
	peers := newMember(t, c).Args
	for _, n := range c.Nodes {
		setFlag(n, "--peers", peers[len(peers)-1])
	}
	first, second := c.Nodes[0], c.Nodes[1]
	restoreOn(t, first)
	first.Start()
	second.Start()
	first.WaitLog("adding a member")
	first.WaitLog("waits until 3 of its 5 peers")
	requireIdle(t, second)
	requireIdle(t, first)
	first.Kill()
	first.Start()
	requireIdle(t, first)

	c.Nodes[2].Restart()
	waitVoter(t, second)
	second.Dial().Expect("[v nil]", "MGET", "k", "lock")
}

func TestAReplacementThatRanAloneDoesNotServe(t *testing.T) {
	c := start(t)
	stray, healthy := c.Nodes[0], c.Nodes[1]
	healthy.Dial().Expect("OK", "SET", "k", "v")
	wipe(t, stray)
	runAlone(stray, func(conn *harness.Conn) { conn.Expect("OK", "SET", "k", "stray") })
	stray.Start()
	requireIdle(t, stray)
	lenient := stray.Dial()
	lenient.Expect("OK", "READONLY")
	requireError(t, "CLUSTERDOWN", lenient.Do("GET", "k"))
	stray.WaitLog("move its data directory away")

	// Without peers to ask, it learns from the cluster's calls.
	stray.Kill()
	setFlag(stray, "--peers", "")
	stray.Start()
	stray.Await("the cluster's call", func() error {
		if _, err := stray.Ask("GET", "k"); err == nil {
			return errors.New("it serves")
		}
		return nil
	})
	require.Regexp(t, "expects a member at this address.*move its data directory away", requireIdle(t, stray))

	healthy.Restart()
	healthy.Dial().Expect("OK", "SET", "lock", "x", "NX")
	wipe(t, stray)
	stray.Restart()
	stray.Dial().Expect("v", "GET", "k")
}

func TestFoundersThatLostTheirDisksFoundNoSecondCluster(t *testing.T) {
	c := start(t)
	survivors := []*harness.Node{newMember(t, c), newMember(t, c)}
	for _, n := range survivors {
		n.Start()
		n.WaitLog("listening for peers")
		c.Nodes[0].Dial().Expect("OK", "RAFT", "ADD", n.PeerAddr)
	}
	survivors[0].Dial().Expect("OK", "SET", "k", "v")
	wipe(t, c.Nodes...)
	for _, n := range c.Nodes {
		n.Start()
	}
	for _, n := range c.Nodes {
		n.WaitLog("founds no new cluster.*backup --without-quorum")
	}
	for _, n := range c.Nodes {
		requireIdle(t, n)
	}

	// What the log advises brings the data back, and the survivors do not hinder it.
	file := filepath.Join(t.TempDir(), "backup")
	harness.Run(t, harness.Binary(t), "backup", file, "--without-quorum", "--addr", survivors[0].Addr)
	wipe(t, c.Nodes[0])
	harness.Run(t, harness.Binary(t), "restore", file, "--dir", c.Nodes[0].Dir)
	c.Start()
	c.Nodes[2].Dial().Expect("v", "GET", "k")
	for _, n := range survivors {
		n.WaitLog(regexp.QuoteMeta("Keep this node's data directory"))
		require.NotContains(t, n.Log(), "empty data directory")
		requireIdle(t, n)
	}
}
