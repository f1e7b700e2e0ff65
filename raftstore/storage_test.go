package raftstore

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/commands/machine"
	"github.com/corral-cache/corral/raftstore/entry"
)

func snapshotFile(t *testing.T, dir string) string {
	paths, err := filepath.Glob(filepath.Join(dir, "snapshots", "*"))
	require.NoError(t, err)
	require.Len(t, paths, 1)
	return paths[0]
}

func flipByte(t *testing.T, path string, at func(size int) int) {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	data[at(len(data))] ^= 0x55
	require.NoError(t, os.WriteFile(path, data, 0o600))
}

func nearEnd(size int) int { return size - 20 }
func middle(size int) int  { return size / 2 }

func TestDamageIsRefusedWithItsFileAndCure(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(dir string) (named string){
		"state": func(dir string) string {
			flipByte(t, snapshotFile(t, dir), middle)
			return snapshotFile(t, dir)
		},
		"description": func(dir string) string {
			flipByte(t, snapshotFile(t, dir), nearEnd)
			return snapshotFile(t, dir)
		},
		"no snapshot": func(dir string) string {
			require.NoError(t, os.Remove(snapshotFile(t, dir)))
			return filepath.Join(dir, "snapshots")
		},
		"no log": func(dir string) string {
			require.NoError(t, os.RemoveAll(filepath.Join(dir, "log")))
			return filepath.Join(dir, "log")
		},
	} {
		n := newNode(t).start()
		n.do("SET", "k", "v")
		n.cutLog()
		n.crash()
		named := damage(n.settings.Dir)
		err := n.open()
		require.ErrorContains(t, err, named, name)
		require.ErrorContains(t, err, "move the directory away", name)
	}
}

func TestHalfWrittenSnapshotIsSweptAway(t *testing.T) {
	t.Parallel()
	n := newNode(t).start()
	n.do("SET", "k", "v")
	n.crash()
	left := filepath.Join(n.settings.Dir, "snapshots", "9.snap1.tmp")
	require.NoError(t, os.WriteFile(left, nil, 0o600))
	require.Equal(t, "$1 v", n.start().do("GET", "k"))
	require.NoFileExists(t, left)
}

func TestLeaderReplacesItsDamagedSnapshot(t *testing.T) {
	c := startCluster(t)
	_, followers := c.roles()
	followers[0].crash()
	for _, n := range c.up() {
		n.do("INCR", "k")
		n.cutLog()
		flipByte(t, snapshotFile(t, n.settings.Dir), middle)
	}
	followers[0].start()
	c.converge()
}

func TestSnapshotBetweenFragments(t *testing.T) {
	t.Parallel()
	n := newNode(t).start()
	w := n.machine.NewSession(nil).Pack(n.request("SET", "k", strings.Repeat("v", 2*entry.MaxSize)))
	fragments := slices.Collect(entry.Split(entry.EncodeWrites(machine.Stamp{Rules: n.machine.Rules()}, entry.EncodeBatch(nil, 42, 1, []machine.Write{w}))))
	require.Len(t, fragments, 3)
	require.NoError(t, n.leader.paused(t.Context(), n.view.Term(), func() error {
		for i, fragment := range fragments {
			if require.NoError(t, n.view.Raft.Apply(fragment, 0).Error()); i == 1 {
				require.NoError(t, n.TakeSnapshot())
			}
		}
		return nil
	}))
	n.crash()
	require.Equal(t, ":524288", n.start().do("STRLEN", "k"))
}

// A crash can fall between a leader's snapshot and the emptying of the log.
func TestLogThatASnapshotSupersedesIsEmptied(t *testing.T) {
	t.Parallel()
	for snapshot, kept := range map[[2]uint64]uint64{{2, 1}: 3, {2, 2}: 0, {9, 2}: 0} {
		s := new(storage)
		err := s.open(Options{Dir: t.TempDir()}.withDefaults(), func(err error) { panic(err) })
		require.NoError(t, err)
		require.NoError(t, s.log.StoreLogs([]*raft.Log{{Index: 1, Term: 1}, {Index: 2, Term: 1}, {Index: 3, Term: 1}}))
		require.NoError(t, s.alignLog(&raft.SnapshotMeta{Index: snapshot[0], Term: snapshot[1]}))
		last, _ := s.log.LastIndex()
		require.Equal(t, kept, last, snapshot)
		require.NoError(t, s.close())
	}
}

func TestBackupAndRestore(t *testing.T) {
	c := startCluster(t)
	_, followers := c.roles()
	source := followers[0]
	source.do("SET", "k", "v")
	source.do("BF.ADD", "ids", "1")
	last := token(t, source.do("GETORLOCK", "a"))
	var backup bytes.Buffer
	require.NoError(t, source.Backup(&backup))
	restore := func(content []byte, dir string) error {
		file := filepath.Join(t.TempDir(), "backup")
		require.NoError(t, os.WriteFile(file, content, 0o600))
		return Restore(file, dir)
	}

	n := newPeer(t)
	whole := backup.Bytes()
	for size := 0; size < len(whole); size += 1 + len(whole)/50 {
		require.Error(t, restore(whole[:size], n.settings.Dir), "cut to %d bytes", size)
		flipped := slices.Clone(whole)
		flipped[size] ^= 1
		require.Error(t, restore(flipped, n.settings.Dir), "byte %d flipped", size)
	}
	require.ErrorContains(t, restore(append([]byte(magic+"\x03"), whole[len(magic)+1:]...), n.settings.Dir), "has format 3")
	require.NoError(t, restore(whole, n.settings.Dir))
	require.ErrorContains(t, restore(whole, n.settings.Dir), "already holds")

	n.start()
	require.Equal(t, "$1 v", n.do("GET", "k"))
	require.Equal(t, ":1", n.do("BF.CHECK", "ids", "2"), "the filter lacks what was added since")
	require.Greater(t, token(t, n.do("GETORLOCK", "b")), last)
	require.ErrorContains(t, source.Add(t.Context(), n.peerAddr), "of another cluster")

	joiner := newPeer(t)
	joiner.settings.Peers = []string{n.peerAddr, joiner.peerAddr}
	testCluster{n, joiner.start()}.converge()
}
