package harness

import (
	"path/filepath"
)

// Options say how to run a node. The zero value is a durable single node.
type Options struct {
	Memory   bool // --memory instead of --dir
	Password string
	Flags    []string // added to the command line
	Env      []string // NAME=value
	CPUs     string   // as in Process
	Program  string   // another build than Binary
}

// A Node is one process of "corral serve". It keeps its addresses and its
// folder over restarts.
type Node struct {
	*Server
	PeerAddr, SentinelAddr, HTTPAddr string
	Dir                              string // unused with Memory
}

// NewNode prepares a node without starting it.
func NewNode(t T, options Options) *Node {
	t.Helper()
	n := &Node{
		PeerAddr: FreeAddr(t), SentinelAddr: FreeAddr(t), HTTPAddr: FreeAddr(t),
		Dir: filepath.Join(t.TempDir(), "data"),
	}
	addr := FreeAddr(t)
	if options.Program == "" {
		options.Program = Binary(t)
	}
	args := []string{options.Program, "serve", "--listen", addr}
	if options.Memory {
		args = append(args, "--memory")
	} else {
		args = append(args, "--dir", n.Dir)
	}
	if options.Password != "" {
		args = append(args, "--password", options.Password)
	}
	process := NewProcess(t, append(args, options.Flags...)...)
	// Set in the environment, these give way to a test's own flags.
	process.Env = append([]string{
		"CORRAL_PEER_LISTEN=" + n.PeerAddr,
		"CORRAL_SENTINEL=" + n.SentinelAddr,
		"CORRAL_HTTP=" + n.HTTPAddr,
	}, options.Env...)
	process.CPUs = options.CPUs
	n.Server = &Server{Process: process, Addr: addr, Password: options.Password}
	return n
}

// StartNode starts a single node, and waits until it is ready.
func StartNode(t T, options Options) *Node {
	t.Helper()
	n := NewNode(t, options)
	n.Start()
	n.WaitReady()
	return n
}
