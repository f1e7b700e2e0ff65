package raftstore

import (
	"fmt"
	"sync/atomic"

	"github.com/corral-cache/corral/commands"
	"github.com/corral-cache/corral/raftstore/entry"
)

// A memoryCheck keeps a mistyped --maxmemory from emptying the cluster, whose limit is
// the smallest member's. A node tells nobody of its limit until it has caught up and
// compared that with the data. The leader compares again, for members that do not.
type memoryCheck struct {
	node   *Node
	passed atomic.Bool
}

// run stops the node if its limit is too small. The machine must be current. It reports
// whether this was the first call, which is the only one that checks.
func (c *memoryCheck) run() (first bool) {
	if c.passed.Load() {
		return false
	}
	if err := c.node.machine.CheckOwnMemory(); err != nil {
		c.node.options.Fatal(fmt.Errorf("this node refuses to start: %w", err))
	}
	c.passed.Store(true)
	return true
}

// advertised is this node's memory for its record, and zero until the check has passed.
func (c *memoryCheck) advertised() commands.Memory {
	if !c.passed.Load() {
		return commands.Memory{}
	}
	return c.node.machine.Memory()
}

// amend returns a member's description of itself as the leader should log it. Where it
// names no limit, or one that is too small, the member keeps the one that it had.
func (c *memoryCheck) amend(m entry.Member) entry.Member {
	recorded := (*c.node.fsm.members.Load())[m.ID].Memory
	if m.Memory == recorded {
		return m
	}
	err := c.node.machine.CheckMemory(m.Memory)
	if err != nil {
		c.node.warnings.warn(fmt.Errorf("the memory limit of member %s is ignored, since it is under half of the data: correct its --maxmemory, or shrink on purpose with CONFIG SET maxmemory", m.ID))
	}
	if err != nil || m.Limit == 0 {
		m.Memory = recorded
	}
	return m
}
