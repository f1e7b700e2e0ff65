package raftstore

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"os"

	"github.com/hashicorp/raft"

	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/raftstore/cluster"
	"github.com/corral-cache/corral/raftstore/entry"
)

// A backup is a snapshot's image followed by its CRC-32C.

func newChecksum() hash.Hash32 { return crc32.New(crc32.MakeTable(crc32.Castagnoli)) }

// Backup writes this node's state to w, while the node goes on serving. Call
// Confirm first for a backup that holds every acknowledged write; without
// quorum, it holds what this node has applied.
func (n *Node) Backup(w io.Writer) error {
	source, err := n.snapshots.openFresh()
	if err != nil {
		return err
	}
	defer source.Close()
	sum := newChecksum()
	if _, err := io.Copy(io.MultiWriter(w, sum), source); err != nil {
		return err
	}
	_, err = w.Write(sum.Sum(nil))
	return err
}

// Restore makes dir, which must hold no data, the directory of a new cluster of
// one with the contents of a backup file.
func Restore(file, dir string) error {
	machine := machine.New(machine.Options{})
	defer machine.Close()
	if err := readBackup(file, machine.RestoreBackup); err != nil {
		return fmt.Errorf("the backup %s: %w", file, err)
	}
	s, options := new(storage), Options{Dir: dir}.withDefaults()
	if err := s.open(options, func(error) {}); err != nil { // seed returns what would be warned of
		return err
	}
	return errors.Join(s.seed(machine), s.close())
}

// CheckBackup returns why a file is not a whole backup, or nil.
func CheckBackup(file string) error { return readBackup(file, func(io.Reader) error { return nil }) }

// readBackup checks a file, and then hands the machine's part of it to load.
func readBackup(file string, load func(io.Reader) error) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	size := max(info.Size()-crc32.Size, 0)
	content := io.NewSectionReader(f, 0, size)
	if _, err := readPreface(content); err != nil {
		return err
	}
	sum := newChecksum()
	if _, err := io.Copy(sum, io.NewSectionReader(f, 0, size)); err != nil {
		return err
	}
	var stored uint32
	if err := binary.Read(io.NewSectionReader(f, size, crc32.Size), binary.BigEndian, &stored); err != nil || stored != sum.Sum32() {
		return errDamaged
	}
	return load(content)
}

// seed gives empty storage a first snapshot, in which its node is the only voter.
func (s *storage) seed(machine *machine.Machine) error {
	id := s.dir.Node()
	used, err := raft.HasExistingState(s.log, s.log, s.snapshots)
	if err != nil {
		return err
	}
	if cluster := s.dir.Cluster(); used || cluster != "" && cluster != id {
		return fmt.Errorf("%s already holds a node's data: restore into a new directory", s.dir.Path())
	}
	if err := errors.Join(s.dir.Raise(machine.Rules()), s.dir.Enrol(id)); err != nil {
		return err
	}
	alone := raft.Configuration{Servers: []raft.Server{{ID: raft.ServerID(id), Address: cluster.NoAddress}}}
	sink, err := s.snapshots.Create(raft.SnapshotVersionMax, 1, 1, alone, 1, nil)
	if err != nil {
		return err
	}
	im := image{preface{Applied: 1, Origins: map[uint64]origin{}, Members: map[string]entry.Member{}}, machine.Snapshot()}
	defer im.Release()
	if err := im.Persist(sink); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}
