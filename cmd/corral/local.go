package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

type localCmd struct {
	// Kubernetes sets CORRAL_PORT to a URL beside a service of that name, and a
	// variable that does not parse fails every subcommand.
	Port      uint16 `env:"-" default:"6379" placeholder:"N" help:"The first node's client port (${default}); the others take the next two. 0 chooses free ports."`
	Dir       string `default:"corral-cluster" placeholder:"DIR" help:"Where the nodes keep their data and logs (${default})."`
	MaxMemory string `name:"maxmemory" default:"1GiB" placeholder:"SIZE" help:"Each node's limit on stored data (${default})."`
	Password  string `placeholder:"P" help:"The password that clients must give."`
}

// A localNode is one process of a local cluster.
type localNode struct {
	name                        string
	addr, peer, sentinel, pages string
	log                         string
	*exec.Cmd
}

func (l *localCmd) Run(ctx context.Context) error {
	surviveHangUp()
	nodes, err := l.plan()
	if err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	exited := make(chan *localNode, len(nodes))
	for _, n := range nodes {
		if err := l.start(ctx, n, nodes); err != nil {
			return err
		}
		running.Go(func() {
			_ = n.Wait() // ProcessState says how it ended
			exited <- n
		})
	}
	return l.supervise(ctx, nodes, exited)
}

// plan chooses the nodes' addresses.
func (l *localCmd) plan() (nodes []*localNode, err error) {
	for i := range 3 {
		n := &localNode{name: fmt.Sprint("node", i+1)}
		n.log, nodes = filepath.Join(l.Dir, n.name+".log"), append(nodes, n)
		for offset, addr := range map[int]*string{0: &n.addr, peerPortOffset: &n.peer, sentinelPortOffset: &n.sentinel, httpPortOffset: &n.pages} {
			port := 0
			if l.Port != 0 {
				port = int(l.Port) + i + offset
			}
			ln, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
			if err != nil {
				return nil, fmt.Errorf("%w; choose other ports with --port", err)
			}
			defer ln.Close() // not before all are chosen, or one could be chosen twice
			*addr = ln.Addr().String()
		}
	}
	if err := os.MkdirAll(l.Dir, 0o700); err != nil {
		return nil, err
	}
	_, err = os.Stat(l.secretFile())
	if errors.Is(err, os.ErrNotExist) {
		err = os.WriteFile(l.secretFile(), []byte(rand.Text()+"\n"), 0o600)
	}
	return nodes, err
}

func (l *localCmd) secretFile() string { return filepath.Join(l.Dir, "secret") }

func (l *localCmd) start(ctx context.Context, n *localNode, all []*localNode) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.OpenFile(n.log, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	var peers []string
	for _, other := range all {
		peers = append(peers, other.peer)
	}
	n.Cmd = exec.CommandContext(ctx, program, "serve", "--dir", filepath.Join(l.Dir, n.name), "--maxmemory", l.MaxMemory,
		"--listen", n.addr, "--peer-listen", n.peer, "--sentinel", n.sentinel, "--http", n.pages,
		"--peers", strings.Join(peers, ","), "--secret-file", l.secretFile())
	// Settings that are meant for one node would clash among three.
	n.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool { return strings.HasPrefix(setting, "CORRAL_") })
	if l.Password != "" {
		n.Env = append(n.Env, "CORRAL_PASSWORD="+l.Password)
	}
	n.Stdout, n.Stderr, n.SysProcAttr = log, log, childAttributes()
	n.Cancel, n.WaitDelay = func() error { return n.Process.Signal(syscall.SIGTERM) }, 2*drainTime
	return n.Start()
}

// supervise reports each change of leader and each death, until ctx ends.
func (l *localCmd) supervise(ctx context.Context, nodes []*localNode, exited <-chan *localNode) error {
	var leader *localNode
	poll := time.NewTicker(200 * time.Millisecond)
	defer poll.Stop()
	for len(nodes) > 0 {
		select {
		case <-ctx.Done():
			return nil
		case <-poll.C:
			next := l.findLeader(ctx, nodes)
			if next == nil || next == leader {
				continue
			}
			if leader == nil {
				l.introduce(nodes)
			}
			leader = next
			fmt.Printf("%s leads. To see a failover: kill -9 %d\n", leader.name, leader.Process.Pid)
		case n := <-exited:
			if ctx.Err() != nil {
				return nil
			}
			if leader == nil {
				output, _ := os.ReadFile(n.log)
				return fmt.Errorf("%s did not start:\n%s", n.name, output)
			}
			nodes = slices.DeleteFunc(nodes, func(other *localNode) bool { return other == n })
			fmt.Printf("%s has stopped (%s). To bring it back:\n  %s%s\n", n.name, n.ProcessState, l.passwordHint(), shellWords(n.Args))
		}
	}
	return errors.New("all three nodes have stopped")
}

// findLeader returns the node that leads, if the others that run are ready too.
func (l *localCmd) findLeader(ctx context.Context, nodes []*localNode) (leader *localNode) {
	for _, n := range nodes {
		client, err := (&connectFlags{Addr: n.addr, Password: l.Password}).connect(ctx, 0)
		if err != nil {
			return nil
		}
		role, _ := client.Do(ctx, "ROLE").Slice()
		client.Close()
		switch {
		case len(role) > 0 && role[0] == "master":
			leader = n
		case !slices.Contains(role, "connected"):
			return nil
		}
	}
	return leader
}

func (l *localCmd) introduce(nodes []*localNode) {
	for _, n := range nodes {
		fmt.Printf("%s  pid %d  clients %s  sentinel %s  page http://%s  log %s\n", n.name, n.Process.Pid, n.addr, n.sentinel, n.pages, n.log)
	}
	_, port, _ := net.SplitHostPort(nodes[0].addr)
	fmt.Printf(`
Any node takes any command:  redis-cli -p %s
The members:                 %scorral cluster status --addr %s
Sentinel clients ask for the master name mymaster. Ctrl-C stops all three.

`, port, l.passwordHint(), nodes[0].addr)
}

func (l *localCmd) passwordHint() string {
	if l.Password == "" {
		return ""
	}
	return "CORRAL_PASSWORD=... "
}

// shellWords writes a command so that it can be pasted into a shell.
func shellWords(args []string) string {
	words := slices.Clone(args)
	for i, word := range words {
		if strings.ContainsAny(word, " \t\n'\"\\$`&|;<>()*?[]{}#~!") {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}
