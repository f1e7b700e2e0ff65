package logstore

import (
	"cmp"
	"regexp"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/corral-cache/corral/raftstore/datadir"
)

// A folder is where a store keeps its files.
type folder struct {
	fs  vfs.FS
	dir string
}

func (f folder) path(name string) string { return f.fs.PathJoin(f.dir, name) }

// open makes the folder if need be, and lists it. It syncs it too, which a crash may have
// prevented after a file was renamed.
func (f folder) open() (names []string, err error) {
	parent := folder{f.fs, f.fs.PathDir(f.dir)}
	if err := cmp.Or(f.fs.MkdirAll(f.dir, 0o700), parent.sync(), f.sync()); err != nil {
		return nil, err
	}
	return f.fs.List(f.dir)
}

func (f folder) sync() error { return datadir.Sync(f.fs, f.dir) }

// replace gives a file a new content durably, or leaves it the old one.
func (f folder) replace(name string, content []byte) error {
	draft := f.path(name + ".tmp")
	file, err := f.fs.Create(draft, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := f.fs.Rename(draft, f.path(name)); err != nil {
		return err
	}
	return f.sync()
}

// remove deletes the files whose names match.
func (f folder) remove(pattern *regexp.Regexp) error {
	names, err := f.fs.List(f.dir)
	for _, name := range names {
		if err == nil && pattern.MatchString(name) {
			err = f.fs.Remove(f.path(name))
		}
	}
	return err
}
