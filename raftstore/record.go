package raftstore

import (
	"fmt"
	"net"
	"os"
	"sync/atomic"

	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/raftstore/cluster"
	"github.com/corral-cache/corral/raftstore/entry"
)

// An ownRecord is what a node tells the cluster of itself.
//
// It also keeps a mistyped --maxmemory from emptying the cluster, whose limit is the
// smallest member's. The record names no limit until the node has caught up and
// compared its limit with the data.
type ownRecord struct {
	addr, sentinelAddr string
	view               *cluster.View
	machine            *machine.Machine
	log                *logger
	checked            atomic.Bool
}

func (o *ownRecord) get() entry.Member {
	host, _, _ := net.SplitHostPort(o.view.Target(o.view.ID).Addr)
	m := entry.Member{ID: string(o.view.ID), Addr: withHost(o.addr, host), SentinelAddr: withHost(o.sentinelAddr, host)}
	if o.checked.Load() {
		m.SetMemory(o.machine.Memory())
	}
	return m
}

// checkMemory stops the node if its limit is too small. The machine must be current.
// It reports whether this was the first call, which is the only one that checks.
func (o *ownRecord) checkMemory() (first bool) {
	if o.checked.Load() {
		return false
	}
	if err := o.machine.CheckOwnMemory(); err != nil {
		o.log.fatal(fmt.Errorf("this node refuses to start: %w", err))
	}
	o.checked.Store(true)
	return true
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
