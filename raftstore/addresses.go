package raftstore

import (
	"net"
	"os"

	"github.com/corral-cache/corral/raftstore/entry"
)

// noAddress stands in Raft's configuration for a lone node without a peer port.
const noAddress = "none"

func (n *Node) defaultPeerAddr() string {
	if n.options.PeerListener == nil {
		return noAddress
	}
	if n.options.PeerAdvertise != "" {
		return n.options.PeerAdvertise
	}
	return withHost(n.options.PeerListener.Addr().String(), "")
}

// member is what the cluster should know of this node.
func (n *Node) member() entry.Member {
	host, _, _ := net.SplitHostPort(n.target(n.id).Addr)
	return entry.Member{
		ID:           string(n.id),
		Addr:         withHost(n.options.Addr, host),
		SentinelAddr: withHost(n.options.SentinelAddr, host),
		Memory:       n.memory.advertised(),
	}
}

// withHost replaces a wildcard, which nobody can dial, by host or else by the
// machine's name.
func withHost(addr, host string) string {
	own, port, _ := net.SplitHostPort(addr)
	if !net.ParseIP(own).IsUnspecified() {
		return addr
	}
	if host == "" {
		host, _ = os.Hostname()
	}
	return net.JoinHostPort(host, port)
}
