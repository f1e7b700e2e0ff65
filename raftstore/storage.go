package raftstore

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/raftstore/datadir"
	"github.com/corral-cache/corral/raftstore/logstore"
)

// storage is all that a node keeps on disk.
type storage struct {
	dir       *datadir.Dir
	log       *logstore.Store
	snapshots *raft.FileSnapshotStore
}

func openStorage(path string, fatal func(error)) (*storage, error) {
	dir, err := datadir.Open(path)
	if err != nil {
		return nil, err
	}
	s := &storage{dir: dir}
	// A node that has joined a cluster must never forget its votes.
	if files, _ := os.ReadDir(dir.Log()); len(files) == 0 && dir.Cluster() != "" {
		_ = dir.Close()
		return nil, withCure(fmt.Errorf("the log in %s is missing", dir.Log()))
	}
	if s.snapshots, err = raft.NewFileSnapshotStoreWithLogger(path, 1, hclog.NewNullLogger()); err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	if s.log, err = logstore.Open(dir.Log(), func(err error) { fatal(withCure(err)) }); err != nil {
		_ = dir.Close()
		return nil, withCure(err)
	}
	return s, nil
}

func (s *storage) close() error { return errors.Join(s.log.Close(), s.dir.Close()) }

func withCure(err error) error {
	if _, newer := errors.AsType[*datadir.FormatError](err); newer {
		return err
	}
	return fmt.Errorf("%w; if the disk is full, make room; if the data is damaged, move the directory away, and "+
		"the node will copy the data from its cluster (a lone node needs `corral restore`)", err)
}

// restore loads the last snapshot, and checks that the log goes on from it.
func (s *storage) restore(into raft.FSM) error {
	latest, err := s.sweepSnapshots()
	if err == nil && latest.Index > 0 {
		err = s.load(latest, into)
	}
	if err == nil {
		err = s.alignLog(latest)
	}
	if err != nil {
		return withCure(err)
	}
	return nil
}

// latest describes the last snapshot. Its index is 0 if there is none.
func (s *storage) latest() (*raft.SnapshotMeta, error) {
	list, err := s.snapshots.List()
	if len(list) == 0 {
		return new(raft.SnapshotMeta), err
	}
	return list[0], nil
}

// sweepSnapshots deletes what a crash left half written, and returns the last
// snapshot. Raft would keep the former for ever, and skip a damaged one silently.
func (s *storage) sweepSnapshots() (*raft.SnapshotMeta, error) {
	latest, err := s.latest()
	if err != nil {
		return nil, err
	}
	folders, err := os.ReadDir(s.dir.Snapshots())
	for _, folder := range folders {
		path := filepath.Join(s.dir.Snapshots(), folder.Name())
		switch {
		case strings.HasSuffix(path, ".tmp"):
			err = errors.Join(err, os.RemoveAll(path))
		case folder.IsDir() && latest.Index == 0:
			return nil, fmt.Errorf("the snapshot %s has no readable meta.json", path)
		}
	}
	return latest, err
}

func (s *storage) load(meta *raft.SnapshotMeta, into raft.FSM) error {
	_, source, err := s.snapshots.Open(meta.ID) // verifies the checksum
	if err == nil {
		defer source.Close()
		err = into.Restore(source)
	}
	if err != nil {
		return fmt.Errorf("the snapshot %s: %w", filepath.Join(s.dir.Snapshots(), meta.ID), err)
	}
	return nil
}

// alignLog empties a log that a leader's snapshot has superseded, as Raft would
// have done but for a crash.
func (s *storage) alignLog(snapshot *raft.SnapshotMeta) error {
	first, _ := s.log.FirstIndex()
	last, _ := s.log.LastIndex()
	if first > snapshot.Index+1 {
		return fmt.Errorf("the log in %s starts at entry %d, and no snapshot in %s leads up to it", s.dir.Log(), first, s.dir.Snapshots())
	}
	if first == 0 || first > snapshot.Index {
		return nil
	}
	var joint raft.Log
	err := s.log.GetLog(snapshot.Index, &joint)
	if errors.Is(err, raft.ErrLogNotFound) || err == nil && joint.Term != snapshot.Term {
		return s.log.DeleteRange(first, last)
	}
	return err
}
