// Package snapstore keeps a node's last snapshot, in one file.
//
// Raft's own file store has no checksum on a snapshot's index and members, passes
// over a snapshot that it cannot read, and leaves a half-written one on a disk
// that is full. Each of those can lose acknowledged writes, or the node.
package snapstore

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/raftstore/datadir"
)

// A snapshot's name is its index, padded so that names sort by age.
const (
	finished   = ".snap"
	unfinished = ".tmp"
)

// A Store is a raft.SnapshotStore.
type Store struct {
	fs     vfs.FS
	dir    string
	failed func(error)
	drafts atomic.Uint64 // tells apart two that are being written

	replacing sync.Mutex
	latest    atomic.Pointer[description]
}

// Open opens the store in dir, and deletes what a crash has left there. Raft keeps
// a store's errors to itself, so those of a write also go to failed.
func Open(fs vfs.FS, dir string, failed func(error)) (*Store, error) {
	s := &Store{fs: fs, dir: dir, failed: failed}
	s.latest.Store(new(description))
	names, err := fs.List(dir)
	if err != nil {
		return nil, err
	}
	slices.Sort(names)
	for _, name := range slices.Backward(names) {
		switch id, whole := strings.CutSuffix(name, finished); {
		case whole && s.Latest().ID == "":
			err = s.adopt(id)
		case whole || strings.HasSuffix(name, unfinished):
			err = fs.Remove(filepath.Join(dir, name))
		}
		if err != nil {
			return nil, err
		}
	}
	return s, nil
}

// adopt makes a file the last snapshot. It syncs the folder, which a crash may have prevented.
func (s *Store) adopt(id string) error {
	f, err := s.fs.Open(s.Path(id))
	if err != nil {
		return err
	}
	defer f.Close()
	d, err := readDescription(f)
	if err == nil && idOf(d.Index) != id {
		err = errDamaged
	}
	if err != nil {
		return s.about(id, err)
	}
	s.latest.Store(d)
	return datadir.Sync(s.fs, s.dir)
}

func idOf(index uint64) string { return fmt.Sprintf("%020d", index) }

// Path returns the file of a snapshot.
func (s *Store) Path(id string) string { return filepath.Join(s.dir, id+finished) }

func (s *Store) about(id string, err error) error {
	return fmt.Errorf("the snapshot %s: %w", s.Path(id), err)
}

// Latest describes the last snapshot. It is zero if there is none.
func (s *Store) Latest() *raft.SnapshotMeta { return s.latest.Load().meta() }

// List returns the last snapshot, if there is one.
func (s *Store) List() ([]*raft.SnapshotMeta, error) {
	if latest := s.Latest(); latest.ID != "" {
		return []*raft.SnapshotMeta{latest}, nil
	}
	return nil, nil
}

// Open checks the whole of the last snapshot, and then returns its content.
func (s *Store) Open(id string) (*raft.SnapshotMeta, io.ReadCloser, error) {
	f, err := s.fs.Open(s.Path(id))
	if err != nil {
		return nil, nil, err
	}
	d, err := readDescription(f)
	if err == nil {
		err = d.verify(f)
	}
	if err != nil {
		_ = f.Close()
		return nil, nil, s.about(id, err)
	}
	return d.meta(), content{bufio.NewReaderSize(io.NewSectionReader(f, 0, d.Size), bufferSize), f}, nil
}

type content struct {
	io.Reader
	io.Closer
}

// replace makes a finished draft the last snapshot.
func (s *Store) replace(draft string, d *description) error {
	s.replacing.Lock()
	defer s.replacing.Unlock()
	old, id := s.Latest(), idOf(d.Index)
	if d.Index < old.Index {
		// Raft would take it for the last, and think that the node has less than it does.
		return errors.New("a later one has arrived from the leader")
	}
	if err := s.fs.Rename(draft, s.Path(id)); err != nil {
		return err
	}
	if err := datadir.Sync(s.fs, s.dir); err != nil {
		return err
	}
	s.latest.Store(d)
	if old.ID != "" && old.ID != id {
		_ = s.fs.Remove(s.Path(old.ID)) // or else at the next start
	}
	return nil
}
