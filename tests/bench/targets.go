package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/procfs"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
)

// Where a pinned scenario runs.
const (
	serverCore = "0"
	loadCore   = "1"
)

// A target is a server under measurement.
type target struct {
	*harness.Server
	name string
	// baseline marks those with which the others are compared.
	baseline bool
	// replicas are further processes whose CPU time counts as the target's.
	replicas []*harness.Server
	// prepare, if set, runs before each of its turns.
	prepare func()
}

// pin keeps this program on one core, and the servers that it starts from now on
// on another. It is for work that one server process does alone.
func (b *bench) pin() {
	harness.Binary(b) // compiles while it still has every core
	b.cores = serverCore
	b.moveTo(loadCore, os.Getpid())
	runtime.GOMAXPROCS(1)
	b.Cleanup(func() {
		b.moveTo(fmt.Sprintf("0-%d", runtime.NumCPU()-1), os.Getpid())
		runtime.GOMAXPROCS(runtime.NumCPU())
	})
}

func (b *bench) moveTo(cores string, pid int) {
	harness.Run(b, "taskset", "--all-tasks", "--cpu-list", "--pid", cores, strconv.Itoa(pid))
}

// corral starts a single node.
func (b *bench) corral(options harness.Options) target {
	options.CPUs = b.cores
	return target{Server: harness.StartNode(b, options).Server, name: "Corral"}
}

// A deployment starts some nodes. Clients use the first.
type deployment struct {
	name  string
	start func(b *bench, flags ...string) []*harness.Node
}

func deployments() []deployment {
	return []deployment{
		{"in memory", func(b *bench, flags ...string) []*harness.Node {
			return []*harness.Node{harness.StartNode(b, harness.Options{Memory: true, Flags: flags})}
		}},
		{"through a follower", func(b *bench, flags ...string) []*harness.Node {
			cluster := harness.StartCluster(b, harness.Options{Flags: flags})
			return append(cluster.Followers(), cluster.Leader())
		}},
	}
}

// A peer is one of the servers of Redis's kind.
type peer struct{ name, folder string }

func peerKinds() []peer { return []peer{{"Redis 8", harness.Redis8}, {"Valkey 9", harness.Valkey}} }

func (b *bench) peer(kind peer, flags ...string) target {
	server := harness.NewRedis(b, kind.folder, append([]string{"--maxclients", "11000"}, flags...)...)
	server.CPUs = b.cores
	server.Restart()
	return target{Server: server, name: kind.name, baseline: true}
}

// peers starts Redis and Valkey.
func (b *bench) peers(flags ...string) (peers []target) {
	for _, kind := range peerKinds() {
		peers = append(peers, b.peer(kind, flags...))
	}
	return peers
}

// cli returns a redis-cli command line for a peer.
func (b *bench) cli(t target, args ...string) []string {
	return append([]string{harness.Tool(b, harness.Redis8, "redis-cli"), "-p", harness.Port(t.Addr)}, args...)
}

// inMemory starts Corral, which comes first, and its peers, all without a disk.
func (b *bench) inMemory() []target {
	return append([]target{b.corral(harness.Options{Memory: true})}, b.peers()...)
}

// durable is inMemory for servers that sync each write before they reply.
func (b *bench) durable() []target {
	return append([]target{b.corral(harness.Options{})}, b.peers(syncEveryWrite()...)...)
}

// settle waits, for a few seconds at most, until a target has finished what it does in the
// background, such as a snapshot. That work would otherwise slow the next server's run.
func (b *bench) settle(t target) {
	for end := time.Now().Add(3 * time.Second); time.Now().Before(end); {
		before := b.cpuTime(t)
		time.Sleep(30 * time.Millisecond)
		if b.cpuTime(t) == before && !slices.ContainsFunc(t.processes(), hasChild) {
			return
		}
	}
}

// hasChild reports whether a Redis is rewriting its log.
func hasChild(server *harness.Server) bool {
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%d/task/%[1]d/children", server.PID()))
	return len(children) > 0
}

func (t target) processes() []*harness.Server {
	return append([]*harness.Server{t.Server}, t.replicas...)
}

// cpuTime returns the user and system time that a target has used so far.
func (b *bench) cpuTime(t target) (total time.Duration) {
	const tick = 10 * time.Millisecond
	for _, server := range t.processes() {
		process, err := procfs.NewProc(server.PID())
		require.NoError(b, err)
		stat, err := process.Stat()
		require.NoError(b, err)
		// Redis rewrites its log in a child.
		total += tick * time.Duration(int(stat.UTime+stat.STime)+stat.CUTime+stat.CSTime)
	}
	return total
}
