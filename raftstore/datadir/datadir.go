// Package datadir owns a node's data directory: its lock, its format version,
// and the identity that lives and dies with it.
package datadir

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/gofrs/flock"

	"github.com/corral-cache/corral/cachestore/rules"
)

const (
	identityFile = "node.json"
	lockFile     = "lock"
	logFolder    = "log"
	unusableFile = "condemned" // says why the directory must not be used again
)

type identity struct {
	Format  int    `json:"format"`
	Node    string `json:"node"`
	Cluster string `json:"cluster"`
	// Rules are the highest that the log and the snapshots may hold. Format 1 has none.
	Rules rules.Version `json:"rules,omitempty"`
	// Sum covers the ids and the rules. A node that took another's would vote a second time.
	Sum uint32 `json:"sum"`
}

func (id identity) sum() uint32 {
	text := id.Node + " " + id.Cluster
	if id.Rules != 0 {
		text += fmt.Sprint(" ", id.Rules)
	}
	return crc32.ChecksumIEEE([]byte(text))
}

func (id identity) rules() rules.Version { return max(id.Rules, rules.V1) }

// ErrDamaged means that the directory's identity cannot be trusted.
var ErrDamaged = errors.New("damaged")

// A Dir is a data directory that this process has to itself.
type Dir struct {
	path string
	lock *flock.Flock

	writing  sync.Mutex
	identity atomic.Pointer[identity]
}

// Open locks the directory at path, which it creates if need be. A new
// directory gets a new node id, so a node that lost its disk cannot come back
// as the voter that it was.
func Open(path string) (*Dir, error) {
	d := &Dir{path: path, lock: flock.New(filepath.Join(path, lockFile))}
	d.identity.Store(new(identity))
	// A directory that is refused must stay untouched, without even a lock file.
	if err := cmp.Or(d.read(), d.checkUsable()); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return nil, fmt.Errorf("cannot create the data directory: %w", err)
	}
	locked, err := d.lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("cannot lock the data directory: %w", err)
	}
	if !locked {
		return nil, fmt.Errorf("the data directory %s is in use by another process", path)
	}
	if err := d.identify(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Dir) identify() error {
	if err := d.read(); err != nil || d.Node() != "" {
		return err
	}
	// The libraries create files that others may read, so their folders are
	// made here, closed, whatever the mode of a directory that already existed.
	for _, folder := range []string{d.Log(), d.Snapshots()} {
		if err := os.MkdirAll(folder, 0o700); err != nil {
			return err
		}
	}
	// Without this, a power cut could take the whole directory, and its votes.
	if err := Sync(vfs.Default, filepath.Dir(filepath.Clean(d.path))); err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return d.write(identity{Node: newID()})
}

func (d *Dir) read() error {
	name := filepath.Join(d.path, identityFile)
	data, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		if logs, _ := os.ReadDir(d.Log()); len(logs) > 0 {
			return fmt.Errorf("the data directory is %w: %s is missing, but %s is not empty", ErrDamaged, name, d.Log())
		}
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot read the data directory: %w", err)
	}
	var id identity
	err = json.Unmarshal(data, &id)
	if id.Format > Format { // of which nothing else is known
		return CheckFormat(name, id.Format)
	}
	if err != nil || id.Format != FormatFor(id.rules()) || id.Sum != id.sum() {
		return fmt.Errorf("%s is %w", name, ErrDamaged)
	}
	if err := id.Rules.Check(); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	d.identity.Store(&id)
	return nil
}

// write replaces the identity file atomically and durably.
func (d *Dir) write(id identity) error {
	name := filepath.Join(d.path, identityFile)
	id.Format, id.Sum = FormatFor(id.rules()), id.sum()
	data, _ := json.Marshal(id)
	err := os.WriteFile(name+".tmp", append(data, '\n'), 0o600)
	if err == nil {
		err = Sync(vfs.Default, name+".tmp")
	}
	if err == nil {
		err = os.Rename(name+".tmp", name)
	}
	if err == nil {
		err = Sync(vfs.Default, d.path)
	}
	if err == nil {
		d.identity.Store(&id)
	}
	return err
}

// Sync makes a folder or a file durable.
func Sync(disk vfs.FS, path string) error {
	f, err := disk.OpenDir(path) // which opens a file too
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

// newID returns a random id for a node or a cluster.
func newID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // never fails
	return hex.EncodeToString(id[:])
}

// Path returns the directory's path.
func (d *Dir) Path() string { return d.path }

// Log returns the folder of the log.
func (d *Dir) Log() string { return filepath.Join(d.path, logFolder) }

// Snapshots returns the folder of the snapshots.
func (d *Dir) Snapshots() string { return filepath.Join(d.path, "snapshots") }

// Node returns the node's id.
func (d *Dir) Node() string { return d.identity.Load().Node }

// Cluster returns the id of the node's cluster, or "" if it has none yet.
func (d *Dir) Cluster() string { return d.identity.Load().Cluster }

// Rules returns the highest rules that the directory may hold.
func (d *Dir) Rules() rules.Version { return d.identity.Load().rules() }

// Raise lets the directory hold higher rules, and closes it for good to the releases
// that lack them. It must return before anything under those rules is stored.
func (d *Dir) Raise(to rules.Version) error {
	d.writing.Lock()
	defer d.writing.Unlock()
	if to <= d.Rules() {
		return nil
	}
	raised := *d.identity.Load()
	raised.Rules = to
	return d.write(raised)
}

// Enrol ties the node to a cluster for good, unless it already has one.
func (d *Dir) Enrol(cluster string) error {
	d.writing.Lock()
	defer d.writing.Unlock()
	if d.Cluster() != "" {
		return nil
	}
	enrolled := *d.identity.Load()
	enrolled.Cluster = cluster
	return d.write(enrolled)
}

// MarkUnusable makes every later Open fail with the given cause. Otherwise a supervisor would
// restart a node whose data is known to be wrong, and that would serve it.
func (d *Dir) MarkUnusable(cause string) error {
	name := filepath.Join(d.path, unusableFile)
	if err := os.WriteFile(name, []byte(cause+"\n"), 0o600); err != nil {
		return err
	}
	return errors.Join(Sync(vfs.Default, name), Sync(vfs.Default, d.path))
}

func (d *Dir) checkUsable() error {
	name := filepath.Join(d.path, unusableFile)
	cause, err := os.ReadFile(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("cannot read the data directory: %w", err)
	}
	return fmt.Errorf("the data directory must not be used again, as %s says: %s", name, bytes.TrimSpace(cause))
}

// Close releases the directory.
func (d *Dir) Close() error { return d.lock.Unlock() }
