package snapstore

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
)

// syncEvery is how much of a snapshot may be unsynced. With one sync at the end,
// the log's own syncs would queue behind gigabytes.
const syncEvery = 1 << 20

// A draft is a snapshot that is being written.
type draft struct {
	description
	store    *Store
	path     string
	file     vfs.File // nil once the draft has ended
	buffer   *bufio.Writer
	unsynced int
}

// Create begins a snapshot, which replaces the last one when it is closed.
func (s *Store) Create(_ raft.SnapshotVersion, index, term uint64, config raft.Configuration, configIndex uint64, _ raft.Transport) (raft.SnapshotSink, error) {
	d := &draft{store: s, description: description{Index: index, Term: term, Servers: config.Servers, ServersIndex: configIndex}}
	d.path = fmt.Sprint(s.Path(d.ID()), s.drafts.Add(1), unfinished)
	file, err := s.fs.Create(d.path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, d.report(err)
	}
	d.file, d.buffer = file, bufio.NewWriterSize(file, bufferSize)
	return d, nil
}

func (d *draft) ID() string { return idOf(d.Index) }

func (d *draft) Write(p []byte) (int, error) {
	d.Size, d.Sum = d.Size+int64(len(p)), addToSum(d.Sum, p) // first, since a vfs.File may change p
	n, err := d.buffer.Write(p)
	d.unsynced += n
	if err == nil && d.unsynced >= syncEvery {
		d.unsynced, err = 0, d.file.SyncData()
	}
	return n, d.report(err)
}

// Close makes the snapshot durable, or else leaves nothing of it.
func (d *draft) Close() error {
	if d.file == nil {
		return nil
	}
	_, _ = d.buffer.Write(d.encode()) // Flush repeats an error
	err := cmp.Or(d.buffer.Flush(), d.file.Sync(), d.file.Close())
	d.file = nil
	if err == nil {
		err = d.store.replace(d.path, &d.description)
	}
	if err != nil {
		_ = d.store.fs.Remove(d.path)
	}
	return d.report(err)
}

func (d *draft) Cancel() error {
	if d.file == nil {
		return nil
	}
	err := errors.Join(d.file.Close(), d.store.fs.Remove(d.path))
	d.file = nil
	return err
}

func (d *draft) report(err error) error {
	if err != nil {
		d.store.failed(err)
	}
	return err
}
