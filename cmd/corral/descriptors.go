package main

import "syscall"

// A node that cannot open a file for its log must stop. So every port has a
// bound on its connections, and together they leave room for the node's own files.
const (
	// ownDescriptors covers the log, snapshots, listeners and calls to other members.
	ownDescriptors = 128
	// memberDescriptors covers the calls from other members.
	memberDescriptors = 64
	// maxPortDescriptors is above the 256 connections at which the HTTP port and
	// the peer port begin to turn callers away by themselves.
	maxPortDescriptors = 320
)

// A descriptorBudget is how many connections each port may have open.
type descriptorBudget struct{ clients, http, peers int }

// budgetDescriptors divides the process's limit on open files.
func budgetDescriptors() descriptorBudget {
	var limit syscall.Rlimit
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) // it fails only on a bad argument
	total := int(min(limit.Cur, 1<<30))
	port := min(total/16, maxPortDescriptors)
	peers := max(port, min(total/8, memberDescriptors))
	return descriptorBudget{clients: max(total-ownDescriptors-port-peers, 1), http: port, peers: peers}
}
