// Package datadir owns a node's data directory: its lock, its format version,
// and the identity that lives and dies with it.
package datadir

import (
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

	"github.com/gofrs/flock"
)

// Format is the version of everything that a node stores or sends to a peer.
const Format = 1

const (
	identityFile = "node.json"
	lockFile     = "lock"
	logFolder    = "log"
)

// A FormatError refuses what was written in a format that this build lacks.
type FormatError struct {
	what   string
	format int
}

func (e *FormatError) Error() string {
	return fmt.Sprintf("%s has format %d, and this version of Corral reads format %d: use the version that wrote it", e.what, e.format, Format)
}

// CheckFormat returns a FormatError unless format is Format.
func CheckFormat(what string, format int) error {
	if format != Format {
		return &FormatError{what, format}
	}
	return nil
}

type identity struct {
	Format  int    `json:"format"`
	Node    string `json:"node"`
	Cluster string `json:"cluster"`
	// Sum covers the ids. A node that took another's would vote a second time.
	Sum uint32 `json:"sum"`
}

func (id identity) sum() uint32 { return crc32.ChecksumIEEE([]byte(id.Node + " " + id.Cluster)) }

// ErrDamaged means that the directory's identity cannot be trusted.
var ErrDamaged = errors.New("damaged")

// A Dir is a data directory that this process has to itself.
type Dir struct {
	path string
	lock *flock.Flock

	mu       sync.Mutex
	identity identity
}

// Open locks the directory at path, which it creates if need be. A new
// directory gets a new node id, so a node that lost its disk cannot come back
// as the voter that it was.
func Open(path string) (*Dir, error) {
	d := &Dir{path: path, lock: flock.New(filepath.Join(path, lockFile))}
	// A directory that is refused must stay untouched, without even a lock file.
	if err := d.read(); err != nil {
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
	if err := d.read(); err != nil || d.identity.Node != "" {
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
	if err := syncPath(filepath.Dir(filepath.Clean(d.path))); err != nil && !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return d.write(identity{Format: Format, Node: newID()})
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
	if err != nil || id.Format != Format || id.Sum != id.sum() {
		return fmt.Errorf("%s is %w", name, ErrDamaged)
	}
	d.identity = id
	return nil
}

// write replaces the identity file atomically and durably.
func (d *Dir) write(id identity) error {
	name := filepath.Join(d.path, identityFile)
	id.Sum = id.sum()
	data, _ := json.Marshal(id)
	err := os.WriteFile(name+".tmp", append(data, '\n'), 0o600)
	if err == nil {
		err = syncPath(name + ".tmp")
	}
	if err == nil {
		err = os.Rename(name+".tmp", name)
	}
	if err == nil {
		err = syncPath(d.path)
	}
	if err == nil {
		d.identity = id
	}
	return err
}

// syncPath makes a file or a folder durable.
func syncPath(path string) error {
	f, err := os.Open(path)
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
func (d *Dir) Node() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.identity.Node
}

// Cluster returns the id of the node's cluster, or "" if it has none yet.
func (d *Dir) Cluster() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.identity.Cluster
}

// Enrol ties the node to a cluster for good, unless it already has one.
func (d *Dir) Enrol(cluster string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.identity.Cluster != "" {
		return nil
	}
	enrolled := d.identity
	enrolled.Cluster = cluster
	return d.write(enrolled)
}

// Close releases the directory.
func (d *Dir) Close() error { return d.lock.Unlock() }
