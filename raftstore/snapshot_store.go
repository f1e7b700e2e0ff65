package raftstore

import (
	"fmt"
	"io"
	"math"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/raftstore/snapstore"
)

// snapshotStore is the store of snapshots as Raft sees it.
type snapshotStore struct {
	*snapstore.Store
	node *Node
}

// Open has a snapshot replaced that turns out to be damaged when a follower needs
// it. The state in memory is still good.
func (s snapshotStore) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	meta, source, err := s.Store.Open(id)
	if err != nil && id == s.Latest().ID {
		s.node.warnings.warn(fmt.Errorf("%w; another will be taken", err))
		s.node.fsm.backlog.Store(math.MaxInt64 / 4)
	}
	return meta, source, err
}
