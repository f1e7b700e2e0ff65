package logstore

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/cockroachdb/pebble/v2/vfs/vfstest"
	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"
)

func useSmallSegments(t *testing.T) {
	usual := segmentSize
	segmentSize = 100
	t.Cleanup(func() { segmentSize = usual })
}

// A holding is what a store has, as text.
type holding struct {
	term    uint64
	entries []string
}

func holdingOf(t *testing.T, s *Store) (h holding) {
	h.term, _ = s.GetUint64([]byte("term"))
	for index := s.current().first; s.current().holds(index); index++ {
		var log raft.Log
		require.NoError(t, s.GetLog(index, &log))
		h.entries = append(h.entries, fmt.Sprint(log.Index, log.Term, log.Type, string(log.Data)))
	}
	return h
}

// A failingDisk keeps what a power cut would leave before each of its writes.
type failingDisk struct {
	*vfs.MemFS
	mu     sync.Mutex
	random *rand.Rand
	left   []*vfs.MemFS
}

func (d *failingDisk) watched() vfs.FS {
	return errorfs.Wrap(d.MemFS, errorfs.InjectorFunc(func(op errorfs.Op) error {
		d.mu.Lock()
		defer d.mu.Unlock()
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			d.left = append(d.left, d.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * d.random.IntN(3), RNG: d.random}))
		}
		return nil
	}))
}

func (d *failingDisk) takeLeft() (left []*vfs.MemFS) {
	d.mu.Lock()
	defer d.mu.Unlock()
	left, d.left = d.left, nil
	return left
}

// Entries of one term are all alike, so what a file held before could pass for the log's end.
func TestAPowerCutAtAnyStepLeavesTheStateBeforeOrAfter(t *testing.T) {
	useSmallSegments(t)
	random := rand.New(rand.NewPCG(3, 4))
	disk := &failingDisk{MemFS: vfs.NewCrashableMem(), random: random}
	s := open(t, disk.watched(), "log", false)
	next, cuts := uint64(1), 0
	for step := range uint64(150) {
		before, held := holdingOf(t, s), s.current()
		some := held.first + random.Uint64N(held.last-held.first+1)
		switch choice := random.IntN(12); {
		case choice == 0:
			require.NoError(t, s.SetUint64([]byte("term"), step))
		case choice == 1:
			require.NoError(t, s.Close())
			s = open(t, disk.watched(), "log", false)
		case choice == 2 && held.last > 0:
			require.NoError(t, s.DeleteRange(some, held.last))
			next = some
		case choice == 3 && held.last > 0:
			require.NoError(t, s.DeleteRange(held.first, some))
		default:
			require.NoError(t, s.StoreLogs(entries(next, next, 1)))
			next++
		}
		after := holdingOf(t, s)
		for _, left := range disk.takeLeft() {
			cuts++
			restarted := open(t, left, "log", false)
			require.Contains(t, []holding{before, after}, holdingOf(t, restarted), "step %d", step)
			require.NoError(t, restarted.Close())
		}
		require.Equal(t, after, holdingOf(t, open(t, disk.CrashClone(vfs.CrashCloneCfg{}), "log", false)), "step %d", step)
	}
	require.Greater(t, cuts, 500)
}

func TestAPowerCutAtAnyStepOfAMigrationLosesNothing(t *testing.T) {
	disk := &failingDisk{MemFS: vfs.NewCrashableMem(), random: rand.New(rand.NewPCG(5, 6))}
	s := open(t, disk.watched(), "log", true)
	defer s.Close()
	require.NoError(t, s.SetUint64([]byte("term"), 7))
	require.NoError(t, s.StoreLogs(entries(1, 9, 7)))
	require.False(t, s.NeedsMigration())
	whole := holdingOf(t, s)
	disk.takeLeft()

	s.OldFormat = func() bool { return false }
	require.True(t, s.NeedsMigration())
	require.NoError(t, s.Migrate(4))
	left := append(disk.takeLeft(), disk.CrashClone(vfs.CrashCloneCfg{}))
	require.Greater(t, len(left), 20)
	for _, fs := range left {
		restarted := open(t, fs, "log", false)
		if restarted.NeedsMigration() {
			require.Equal(t, whole, holdingOf(t, restarted))
			require.NoError(t, restarted.Migrate(4))
		}
		require.Equal(t, holding{7, whole.entries[3:]}, holdingOf(t, restarted))
		require.NoError(t, restarted.StoreLogs(entries(10, 10, 7)))
		require.NoError(t, restarted.Close())
		names, _ := fs.List("log")
		require.False(t, slices.ContainsFunc(names, pebbleFile.MatchString), "%s", names)
	}
}

func TestAMigrationWithNoRoomLeavesTheOldLogInUse(t *testing.T) {
	full := &errorfs.Toggle{Injector: errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileWriteAt && strings.Contains(op.Path, "entries-") {
			return errorfs.ErrInjected
		}
		return nil
	})}
	s := open(t, errorfs.Wrap(vfs.NewMem(), full), "log", true)
	defer s.Close()
	require.NoError(t, s.StoreLogs(entries(1, 2, 1)))
	s.OldFormat = func() bool { return false }
	full.On()
	require.ErrorIs(t, s.Migrate(1), errorfs.ErrInjected)
	require.NoError(t, s.StoreLogs(entries(3, 3, 1)))
	full.Off()
	require.NoError(t, s.Migrate(1))
	require.Len(t, holdingOf(t, s).entries, 3)
}

func TestANewStoreTakesItsFormatAtItsFirstRealWrite(t *testing.T) {
	fs := vfs.NewMem()
	s := open(t, fs, "log", true)
	defer s.Close()
	require.NoError(t, s.SetUint64([]byte("term"), 0))
	s.OldFormat = func() bool { return false }
	require.NoError(t, s.StoreLogs(entries(1, 1, 1)))
	require.False(t, s.NeedsMigration())
}

func TestFilesAreUsedAgainAndFewStaySpare(t *testing.T) {
	useSmallSegments(t)
	fs := vfs.NewMem()
	s := open(t, fs, "log", false)
	defer s.Close()
	files := func() []string {
		names, _ := fs.List("log")
		slices.Sort(names)
		return slices.DeleteFunc(names, func(name string) bool { return !segmentFile.MatchString(name) })
	}
	fill := func(from, segments uint64) {
		for i := range segments {
			require.NoError(t, s.StoreLogs(entries(from+3*i, from+3*i+2, 1)))
		}
	}
	fill(1, 12)
	require.Len(t, files(), 12)
	require.NoError(t, s.DeleteRange(1, 34))
	kept := files()
	require.Len(t, kept, 1+minSpares)
	fill(37, minSpares)
	require.Equal(t, kept, files())

	fill(37+3*minSpares, 8)
	s.ExpectGrowth(10 * segmentSize)
	require.NoError(t, s.DeleteRange(1, 70))
	require.Len(t, files(), 1+10)
}

func TestLostContentsOrAnOldCopyOfThemIsNoticed(t *testing.T) {
	fs := vfs.NewMem()
	s := open(t, fs, "log", false)
	require.NoError(t, s.StoreLogs(entries(1, 5, 1)))
	require.NoError(t, vfs.Copy(fs, "log/contents", "old"))
	require.NoError(t, s.Set([]byte("vote"), []byte("candidate")))
	require.NoError(t, s.Close())
	for _, damage := range []func() error{
		func() error { return fs.Rename("old", "log/contents") },
		func() error { return fs.Remove("log/contents") },
		func() error { return fs.Remove("log/synced") },
	} {
		require.NoError(t, damage())
		_, err := Open(fs, "log", fatal)
		require.ErrorContains(t, err, "it is damaged")
	}
}

func TestAHoleInAnEarlierSegmentIsFatal(t *testing.T) {
	useSmallSegments(t)
	fs := vfs.NewMem()
	s := open(t, fs, "log", false)
	defer s.Close()
	require.NoError(t, s.StoreLogs(entries(1, 3, 1)))
	require.NoError(t, s.StoreLogs(entries(4, 6, 1)))
	require.NoError(t, fs.Remove("log/"+s.layout.(*segments).contents.Segments[0].File))
	require.PanicsWithError(t, "the log in log: it is damaged: entry 2 is missing", func() { _ = s.GetLog(2, new(raft.Log)) })
}

func FuzzSegment(f *testing.F) {
	s := &segment{Salt: 1, First: 1}
	var h header
	s.encode(&h, entries(1, 1, 1)[0])
	f.Add(string(h[:]) + "entry 1 of term 1")
	f.Fuzz(func(t *testing.T, file string) {
		offsets, err := s.scan(strings.NewReader(file))
		require.NoError(t, err)
		for i, offset := range offsets {
			log, err := s.readAt(strings.NewReader(file), offset, uint64(i+1))
			require.NoError(t, err)
			require.Len(t, log.Data, int(binary.BigEndian.Uint32([]byte(file[offset+4:]))))
		}
	})
}

func TestManySegmentsKeepTwoFilesOpen(t *testing.T) {
	useSmallSegments(t)
	fs, describeOpenFiles := vfstest.WithOpenFileTracking(vfs.NewMem())
	s := open(t, fs, "log", false)
	defer s.Close()
	for index := uint64(1); index < 60; index += 3 {
		require.NoError(t, s.StoreLogs(entries(index, index+2, 1)))
	}
	require.Len(t, holdingOf(t, s).entries, 60)
	var open strings.Builder
	describeOpenFiles(&open)
	require.Contains(t, open.String(), "2 open files")
}

// A writeSpy passes on where each write to a segment ends.
type writeSpy struct {
	vfs.FS
	ended func(offset int64)
}

func (s writeSpy) OpenReadWrite(name string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	file, err := s.FS.OpenReadWrite(name, category, options...)
	if err != nil || !segmentFile.MatchString(s.PathBase(name)) {
		return file, err
	}
	return spiedFile{file, s.ended}, nil
}

type spiedFile struct {
	vfs.File
	ended func(offset int64)
}

func (f spiedFile) WriteAt(p []byte, offset int64) (int, error) {
	f.ended(offset + int64(len(p)))
	return f.File.WriteAt(p, offset)
}

func TestNoAppendLeavesPartOfABlockForTheSystemToRead(t *testing.T) {
	const appends = 50
	random, writes := rand.New(rand.NewPCG(7, 8)), 0
	s := open(t, writeSpy{vfs.NewMem(), func(end int64) {
		writes++
		require.Zero(t, end%blockSize)
	}}, "log", false)
	defer s.Close()
	for range appends {
		next := s.current().last + 1
		logs := entries(next, next+random.Uint64N(2*entriesAtOnce), 1)
		for _, log := range logs {
			log.Data = make([]byte, random.IntN(1<<random.IntN(18)))
		}
		require.NoError(t, s.StoreLogs(logs))
	}
	require.GreaterOrEqual(t, writes, appends)
}
