package harness

import (
	"fmt"
	"slices"
	"strings"
)

// Secret is what the nodes of a test cluster share.
const Secret = "the-secret-of-a-test-cluster-0123456789"

// A Cluster is a set of nodes. A test that adds or removes a member changes
// Nodes to match.
type Cluster struct {
	Nodes []*Node
	t     T
}

// NewCluster prepares three founding nodes without starting them.
func NewCluster(t T, options Options) *Cluster {
	t.Helper()
	c := &Cluster{t: t}
	var peers []string
	for range 3 {
		n := NewNode(t, options)
		c.Nodes = append(c.Nodes, n)
		peers = append(peers, n.PeerAddr)
	}
	for _, n := range c.Nodes {
		n.Args = append(n.Args, "--peer-listen", n.PeerAddr, "--peers", strings.Join(peers, ","), "--secret", Secret)
	}
	return c
}

// StartCluster starts three nodes, and waits until all are ready.
func StartCluster(t T, options Options) *Cluster {
	t.Helper()
	c := NewCluster(t, options)
	c.Start()
	return c
}

// Start starts the nodes that are not running, and waits until all are ready.
func (c *Cluster) Start() {
	c.t.Helper()
	for _, n := range c.Nodes {
		if !n.Running() {
			n.Start()
		}
	}
	for _, n := range c.Up() {
		n.WaitReady()
	}
}

// Up returns the nodes that are neither stopped nor frozen.
func (c *Cluster) Up() []*Node {
	return slices.DeleteFunc(slices.Clone(c.Nodes), func(n *Node) bool { return !n.Up() })
}

// Addrs returns the client addresses of the nodes that are up.
func (c *Cluster) Addrs() []string {
	var addrs []string
	for _, n := range c.Up() {
		addrs = append(addrs, n.Addr)
	}
	return addrs
}

// Leader waits until exactly one of the nodes that are up says that it leads.
func (c *Cluster) Leader() *Node {
	c.t.Helper()
	var leaders []*Node
	Eventually(c.t, "one leader", func() error {
		leaders = slices.DeleteFunc(c.Up(), func(n *Node) bool {
			role, err := n.Ask("ROLE")
			return err != nil || role.Items[0].Text != "master"
		})
		if len(leaders) != 1 {
			return fmt.Errorf("%d nodes say that they lead", len(leaders))
		}
		return nil
	})
	return leaders[0]
}

// Followers returns the nodes that are up, but for the leader.
func (c *Cluster) Followers() []*Node {
	c.t.Helper()
	leader := c.Leader()
	return slices.DeleteFunc(c.Up(), func(n *Node) bool { return n == leader })
}

// WithoutElection calls try again while an election comes during it, as one can whenever a busy
// machine stalls the leader. It fails if that happens several times in a row.
func (c *Cluster) WithoutElection(try func(elected func() bool)) {
	c.t.Helper()
	const tries = 4
	for range tries {
		term := c.Leader().Count("raft_term")
		elected := func() bool { return c.Leader().Count("raft_term") != term }
		try(elected)
		if !elected() {
			return
		}
	}
	c.t.Fatalf("each of %d tries met an election", tries)
}

// WaitConverged waits until the nodes that are up hold the same state.
func (c *Cluster) WaitConverged() {
	c.t.Helper()
	Eventually(c.t, "equal digests", func() error {
		var digests []string
		for _, n := range c.Up() {
			digest, err := n.Ask("DEBUG", "DIGEST")
			if err != nil {
				return err
			}
			digests = append(digests, digest.Text)
		}
		if len(slices.Compact(slices.Clone(digests))) != 1 {
			return fmt.Errorf("they are %v", digests)
		}
		return nil
	})
}
