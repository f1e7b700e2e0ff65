package snapstore

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"
)

const dir = "/"

func open(t *testing.T, fs vfs.FS) *Store {
	s, err := Open(fs, dir, func(error) {})
	require.NoError(t, err)
	return s
}

func contentOf(index uint64, size int) string {
	return strings.Repeat(strconv.FormatUint(index, 10), size)
}

func members() raft.Configuration {
	return raft.Configuration{Servers: []raft.Server{{ID: "a", Address: "a:1"}, {Suffrage: raft.Nonvoter, ID: "b", Address: "b:1"}}}
}

// write takes the steps that Raft takes.
func write(s *Store, index uint64, size int) error {
	sink, err := s.Create(raft.SnapshotVersionMax, index, 3, members(), 1, nil)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(sink, contentOf(index, size)); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

// held starts a store on fs, and returns the index of its one whole snapshot.
func held(t *testing.T, fs vfs.FS, size int) uint64 {
	s := open(t, fs)
	meta, source, err := s.Open(s.Latest().ID)
	require.NoError(t, err)
	defer source.Close()
	content, err := io.ReadAll(source)
	require.NoError(t, err)
	require.True(t, contentOf(meta.Index, size) == string(content))
	require.Equal(t, &raft.SnapshotMeta{
		Version: 1, ID: meta.ID, Index: meta.Index, Term: 3, Configuration: members(), ConfigurationIndex: 1, Size: int64(size),
	}, s.Latest())
	names, err := fs.List(dir)
	require.NoError(t, err)
	require.Len(t, names, 1)
	return meta.Index
}

func TestACrashAtAnyStepLeavesTheOldSnapshotOrTheNew(t *testing.T) {
	const size = 3 * bufferSize / 2
	disk, random := vfs.NewCrashableMem(), rand.New(rand.NewPCG(1, 2))
	require.NoError(t, write(open(t, disk), 1, size))
	var found []uint64
	crash := func(errorfs.Op) error {
		for _, kept := range []int{0, 50, 50, 100} { // from a power cut to a kill
			found = append(found, held(t, disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: kept, RNG: random}), size))
		}
		return nil
	}
	require.NoError(t, write(open(t, errorfs.Wrap(disk, errorfs.InjectorFunc(crash))), 2, size))
	require.Subset(t, found, []uint64{1, 2})
	require.EqualValues(t, 2, held(t, disk.CrashClone(vfs.CrashCloneCfg{}), size))
}

func TestAFailureAtAnyStepIsReportedAndLeavesNoDraft(t *testing.T) {
	const size = syncEvery + 1
	for step := 0; ; step++ {
		disk, left := vfs.NewMem(), -1
		require.NoError(t, write(open(t, disk), 1, size))
		var reported error
		s, err := Open(errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if left--; left == -1 && op.Kind != errorfs.OpRemove {
				return syscall.ENOSPC
			}
			return nil
		})), dir, func(err error) { reported = cmp.Or(reported, err) })
		require.NoError(t, err)
		left = step
		if err = write(s, 2, size); err == nil {
			require.Greater(t, step, 5)
			require.EqualValues(t, 2, held(t, disk, size))
			return
		}
		require.ErrorIs(t, reported, syscall.ENOSPC, "step %d", step)
		require.EqualValues(t, 1, s.Latest().Index)
		names, _ := disk.List(dir)
		require.NotContains(t, strings.Join(names, " "), unfinished, "step %d", step)
		held(t, disk, size)
	}
}

func TestEveryFlippedBitAndEveryCutIsNoticed(t *testing.T) {
	disk := vfs.NewMem()
	s := open(t, disk)
	require.NoError(t, write(s, 1, 10))
	id, path := s.Latest().ID, s.Path(s.Latest().ID)
	f, err := disk.Open(path)
	require.NoError(t, err)
	whole, err := io.ReadAll(f)
	require.NoError(t, err)
	refused := func(data []byte) {
		f, err := disk.Create(path, vfs.WriteCategoryUnspecified)
		require.NoError(t, err)
		_, err = f.Write(bytes.Clone(data))
		require.NoError(t, errors.Join(err, f.Close()))
		_, _, err = s.Open(id)
		require.ErrorContains(t, err, path+": it is damaged", "%q", data)
	}
	for at := range whole {
		refused(whole[:at])
		for bit := range 8 {
			flipped := slices.Clone(whole)
			flipped[at] ^= 1 << bit
			refused(flipped)
		}
	}
}

// A node's own snapshot can end after a later one has come from the leader.
func TestTheLastSnapshotNeverGoesBack(t *testing.T) {
	disk := vfs.NewMem()
	s := open(t, disk)
	require.NoError(t, write(s, 5, 1))
	require.NoError(t, write(s, 5, 1))
	require.Error(t, write(s, 4, 1))
	require.EqualValues(t, 5, held(t, disk, 1))
}
