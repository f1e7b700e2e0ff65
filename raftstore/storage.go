package raftstore

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/cachestore/rules"
	"github.com/corral-cache/corral/raftstore/datadir"
	"github.com/corral-cache/corral/raftstore/logstore"
	"github.com/corral-cache/corral/raftstore/snapstore"
)

// storage is all that a node keeps on disk.
type storage struct {
	dir       *datadir.Dir
	log       *logstore.Store
	snapshots *snapstore.Store
}

func (s *storage) open(options Options, warn func(error)) error {
	dir, err := datadir.Open(options.Dir)
	if errors.Is(err, datadir.ErrDamaged) {
		return withCure(err)
	} else if err != nil {
		return err
	}
	s.dir = dir
	// A node that has joined a cluster must never forget its votes.
	if files, _ := os.ReadDir(dir.Log()); len(files) == 0 && dir.Cluster() != "" {
		_ = dir.Close()
		return withCure(fmt.Errorf("the log in %s is missing", dir.Log()))
	}
	s.snapshots, err = snapstore.Open(options.Disk, dir.Snapshots(), func(err error) {
		warn(fmt.Errorf("cannot write a snapshot in %s: %w; if the disk is full, make room", dir.Snapshots(), rootCause(err)))
	})
	if err == nil {
		s.log, err = logstore.Open(options.Disk, dir.Log(), func(err error) { options.Fatal(withCure(err)) })
	}
	if err != nil {
		_ = dir.Close()
		return withCure(err)
	}
	s.log.OldFormat = func() bool { return datadir.FormatFor(dir.Rules()) == datadir.OldestFormat }
	return nil
}

// rootCause drops the name of a file that is new at each try, so that a warning
// can be seen to repeat.
func rootCause(err error) error {
	if inFile, ok := errors.AsType[*os.PathError](err); ok {
		return inFile.Err
	}
	return err
}

func (s *storage) close() error { return errors.Join(s.log.Close(), s.dir.Close()) }

// withCure adds to an error of the storage what the operator can do about it.
func withCure(err error) error {
	_, newerFormat := errors.AsType[*datadir.FormatError](err)
	_, newerRules := errors.AsType[*rules.UnknownError](err)
	if err == nil || newerFormat || newerRules {
		return err // nothing is damaged
	}
	return fmt.Errorf("%w; if the disk is full, make room; if the data is damaged, move the directory away, and "+
		"the node will copy the data from its cluster (a lone node needs `corral restore`)", err)
}

// restore loads the last snapshot, and checks that the log goes on from it.
func (s *storage) restore(into func(io.Reader) error) error {
	latest := s.snapshots.Latest()
	if latest.Index > 0 {
		_, source, err := s.snapshots.Open(latest.ID)
		if err != nil {
			return withCure(err)
		}
		defer source.Close()
		if err := into(source); err != nil {
			return withCure(fmt.Errorf("the snapshot %s: %w", s.snapshots.Path(latest.ID), err))
		}
	}
	return withCure(s.alignLog(latest))
}

// holds reports whether the log has an entry.
func (s *storage) holds(index, term uint64) bool {
	var log raft.Log
	return s.log.GetLog(index, &log) == nil && log.Term == term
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
