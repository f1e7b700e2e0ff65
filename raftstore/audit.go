package raftstore

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/raftstore/checksum"
	"github.com/corral-cache/corral/raftstore/cluster"
)

// An auditor stops its node if that has come to differ from the majority. Followers
// send their checksums with each check-in, and the leader answers with everyone's, so
// each node judges only itself.
type auditor struct {
	view *cluster.View
	fsm  *fsm
	log  *logger

	differences atomic.Uint64

	mu      sync.Mutex
	reports checksum.Reports // those that have reached this node as the leader
}

// relay takes a follower's points on the leader, and returns all members'.
func (a *auditor) relay(from string, points []checksum.Point) checksum.Reports {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.reports[from] = points
	a.reports[string(a.view.ID)] = a.fsm.trail.Points()
	maps.DeleteFunc(a.reports, func(id string, _ []checksum.Point) bool { return !a.view.IsMember(raft.ServerID(id)) })
	a.judge(a.reports)
	return maps.Clone(a.reports)
}

// judge does not return if the node is outvoted.
func (a *auditor) judge(reports checksum.Reports) {
	if len(reports) == 0 {
		return // the answer to a read
	}
	var voters []string
	for _, server := range a.view.Voters() {
		voters = append(voters, string(server.ID))
	}
	difference := reports.Compare(a.fsm.trail.Points(), voters)
	if difference == nil {
		return
	}
	a.differences.Add(1)
	others := strings.Join(difference.Nodes, " and ")
	if !difference.Outvoted {
		a.log.recurring(fmt.Errorf("the data of node %s differs from this node's: whichever a majority of the voters contradicts "+
			"will stop, so start any that are down; if none stops, see \"A node differs\" in the runbook", others))
		return
	}
	cause := fmt.Sprintf("this node's data differs from the majority's (nodes %s) at entry %d of the log, through a bug or faulty hardware. "+
		"To rebuild it, move %s away and start the node with the same flags: it copies the data from its cluster",
		others, difference.Index, a.fsm.storage.dir.Path())
	a.log.fatal(errors.Join(errors.New(cause), a.fsm.storage.dir.MarkUnusable(cause)))
}
