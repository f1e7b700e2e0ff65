package raftstore

import (
	"fmt"
	"io"
	"math"
	"path/filepath"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/raftstore/datadir"
)

// snapshotStore is the store of snapshots as Raft sees it.
type snapshotStore struct {
	raft.SnapshotStore
	node *Node
}

// Open has a snapshot replaced that turns out to be damaged when a follower needs
// it. The state in memory is still good.
func (s snapshotStore) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	meta, source, err := s.SnapshotStore.Open(id)
	if err != nil {
		s.node.warnings.warn(fmt.Errorf("cannot read the snapshot %s, so another will be taken: %w", id, err))
		s.node.fsm.backlog.Store(math.MaxInt64 / 4)
	}
	return meta, source, err
}

func (s snapshotStore) Create(version raft.SnapshotVersion, index, term uint64, config raft.Configuration, configIndex uint64, t raft.Transport) (raft.SnapshotSink, error) {
	sink, err := s.SnapshotStore.Create(version, index, term, config, configIndex, t)
	if err != nil {
		return nil, err
	}
	return &pacedSink{SnapshotSink: sink, path: filepath.Join(s.node.storage.dir.Snapshots(), sink.ID()+".tmp", "state.bin")}, nil
}

// syncEvery is how much of a snapshot may be unsynced.
const syncEvery = 8 << 20

// A pacedSink syncs as it goes. The library syncs once, at the end, and the log's
// own syncs would then queue behind gigabytes.
type pacedSink struct {
	raft.SnapshotSink
	path     string
	unsynced int
}

func (s *pacedSink) Write(p []byte) (int, error) {
	n, err := s.SnapshotSink.Write(p)
	if s.unsynced += n; err == nil && s.unsynced >= syncEvery {
		s.unsynced, err = 0, datadir.Sync(s.path)
	}
	return n, err
}
