//go:build external

package clients_test

import (
	"strings"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/clients"
	"github.com/corral-cache/corral/tests/harness"
)

// The back-off doubles with each failure, so a caller soon comes within it.
func (t *trial) failure() {
	t.throw("failure")
	t.expect("failure: secret")
	var told string
	t.until("a caller to be kept from the origin", func() bool {
		told = t.fetchOn(1)
		return told != "failure: secret"
	})
	assert.Regexp(t, "^origin_down: .*OriginFailure", told)
	assert.NotContains(t, told, "secret")
}

// There are more errors than a back-off or a breaker would let through.
func (t *trial) ordinaryError() {
	t.throw("ordinary")
	for range 7 {
		assert.Regexp(t, "^ordinary: .*secret", t.fetchOn(0))
	}
	t.serve("v")
	t.expect("v")
}

// useNode points the trial at a node of its own, under the configuration's new name.
func (t *trial) useNode(name string, node *harness.Node) {
	t.node = node
	t.request.Config.Name = name
	t.request.Config.Addr = node.Addr
}

// Memory fills up during the first load, and is full before the second.
func (t *trial) fullMemory() {
	t.useNode("full", harness.StartNode(t, harness.Options{Memory: true, Flags: []string{"--maxmemory", "16MiB", "--evict", "none"}}))
	value := strings.Repeat("v", 24<<10)
	t.answerWith(func(keys []string) clients.Row {
		for size := 16 << 20; size >= 8<<10; size /= 2 { // each is stored if it fits
			_, _ = t.node.Call("SETRANGE", size, size, "x")
		}
		return clients.Found(keys, value)
	})
	t.expect(value)
	t.expect(value)
	assert.Zero(t, t.node.Count("loads_failed"), "a refused fill is no failure of the origin")
}

// The first process loses the server, and the second starts without it.
func (t *trial) outage() {
	const bound = 2
	t.useNode("outage", harness.StartNode(t, harness.Options{Memory: true}))
	t.request.Config.MaxFallbacks = bound
	t.request.Config.ReplyTimeoutMS = 1000
	t.serve("v")
	t.expect("v")
	t.node.Kill()
	require.Equal(t, "v", t.fetchOn(1))

	var running atomic.Int64
	t.answerWith(func(keys []string) clients.Row {
		defer running.Add(-1)
		assert.LessOrEqual(t, running.Add(1), int64(bound), "loads at once")
		time.Sleep(gathering / 2)
		return clients.Found(keys, "v")
	})
	var herd []func(string)
	for range 4 * bound {
		herd = append(herd, t.withKey(clients.NewName()).begin(1))
	}
	for _, finish := range herd {
		finish("v")
	}
	t.ordinaryError()

	t.node.Restart()
	t.awaitCaching()
}

// secure uses TLS, a password, a prefix and Sentinel together.
func (t *trial) secure() {
	certificate := harness.NewCertificate(t)
	node := harness.NewNode(t, harness.Options{Memory: true, Password: "p@ss/word", Flags: certificate.Flags()})
	node.TLS = certificate.Client
	node.Restart()
	t.useNode("wrong password", node)
	config := &t.request.Config
	config.TLSCA = certificate.File
	config.Username = "default"
	config.Password = "hunter2"
	t.serve("v")
	refusal := t.fetchOn(0)
	assert.Regexp(t, "^other: ", refusal)
	assert.NotContains(t, refusal, config.Password)
	assert.Zero(t, t.origin.Queries(), "a wrong password is no outage")

	config.Name = "secure"
	config.Password = node.Password
	config.Prefix = "acme:"
	t.reach(node)
	t.awaitCaching()
	open := t.serveLater("v")
	finish := t.begin(2)
	t.until("a waiter to park", func() bool { return node.Count("blocked_clients") > 0 })
	open()
	finish("v")
	assert.Equal(t, 1, t.origin.Queries())
	assert.Regexp(t, "^acme:", t.stored())
	t.change("delete")
	assert.Empty(t, t.listed())
}

// reach has the application find the nodes through their Sentinel ports. One that cannot
// gets the address of the last.
func (t *trial) reach(nodes ...*harness.Node) {
	t.node = nodes[len(nodes)-1]
	config := &t.request.Config
	config.Addr = t.node.Addr
	if t.app.Has(clients.Sentinel) {
		config.Addr = ""
		for _, node := range nodes {
			config.Sentinels = append(config.Sentinels, node.SentinelAddr)
		}
	}
}

// useCluster points the trial at a cluster of its own, with the package's default timeouts.
func (t *trial) useCluster(name string) (cluster *harness.Cluster, leader *harness.Node) {
	cluster = harness.StartCluster(t, harness.Options{})
	leader = cluster.Leader()
	t.request.Config = clients.Config{Name: name}
	t.reach(append([]*harness.Node{leader}, cluster.Followers()...)...)
	t.awaitCaching()
	return cluster, leader
}

// loseLeader takes the leader away from a waiting herd. A process that gives up on the server
// loads by itself, so there may be more than one query.
func (t *trial) loseLeader(name string, callers int, lose func(*harness.Node)) {
	cluster, leader := t.useCluster(name)
	open := t.serveLater("v")
	finish := t.begin(callers)
	t.awaitQuery()
	time.Sleep(gathering)
	lose(leader)
	lost := time.Now()
	t.node = cluster.Leader()
	t.node.WaitReady()
	open()
	finish("v")
	queries := t.origin.Queries()
	t.awaitCaching()
	t.Logf("%d callers made %d queries, and all processes were caching again after %v", callers, queries, time.Since(lost))
}

func (t *trial) killedLeader() { t.loseLeader("killed", 50, (*harness.Node).Kill) }

func (t *trial) frozenLeader() { t.loseLeader("frozen", 6, (*harness.Node).Freeze) }
