package logstore

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"
)

func entries(from, to, term uint64) (logs []*raft.Log) {
	for index := from; index <= to; index++ {
		logs = append(logs, &raft.Log{Index: index, Term: term, Data: fmt.Appendf(nil, "entry %d of term %d", index, term)})
	}
	return logs
}

// None of these losses leaves the log any shorter.
func TestALostVoteOrRewriteIsNoticed(t *testing.T) {
	for damaged, write := range map[string]func(s *Store){
		"candidate": func(s *Store) { require.NoError(t, s.Set([]byte("vote"), []byte("candidate"))) },
		string(logKey(6)): func(s *Store) {
			require.NoError(t, s.DeleteRange(3, 5))
			require.NoError(t, s.StoreLogs(entries(3, 4, 2)))
		},
	} {
		dir := t.TempDir()
		s, err := Open(vfs.Default, dir, fatal)
		require.NoError(t, err)
		require.NoError(t, s.StoreLogs(entries(1, 5, 1)))
		write(s)
		require.NoError(t, s.Close())
		files, _ := filepath.Glob(filepath.Join(dir, "*.log"))
		data, err := os.ReadFile(files[0])
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(files[0], data[:bytes.Index(data, []byte(damaged))], 0o600))

		_, err = Open(vfs.Default, dir, fatal)
		require.ErrorContains(t, err, "it is damaged")
	}
}

func TestAHoleInTheLogIsFatal(t *testing.T) {
	s, err := Open(vfs.NewMem(), "log", fatal)
	require.NoError(t, err)
	defer s.Close()
	require.NoError(t, s.StoreLogs(entries(1, 3, 1)))
	require.NoError(t, s.db.Delete(logKey(2), pebble.Sync))
	require.PanicsWithError(t, "the log in log: it is damaged: entry 2 is missing", func() { _ = s.GetLog(2, new(raft.Log)) })
}

func TestAPowerCutLosesNothingThatWasSettled(t *testing.T) {
	disk, random := vfs.NewCrashableMem(), rand.New(rand.NewPCG(1, 2))
	s, err := Open(disk, "log", fatal)
	require.NoError(t, err)
	defer s.Close()
	for term := uint64(1); term <= 20; term++ {
		from := 3*term - 2
		require.NoError(t, s.SetUint64([]byte("term"), term))
		require.NoError(t, s.StoreLogs(entries(from, from+1, term)))
		require.NoError(t, s.StoreLogsAhead(entries(from+2, from+2, term)))
		settled := from + 1
		if term%2 == 0 {
			s.Settle()
			settled++
		}
		require.NoError(t, s.DeleteRange(1, term))
		after, err := Open(disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * int(term%3), RNG: random}), "log", fatal)
		require.NoError(t, err)
		stored, err := after.GetUint64([]byte("term"))
		require.NoError(t, err)
		require.Equal(t, term, stored)
		require.NoError(t, after.GetLog(settled, new(raft.Log)))
		require.NoError(t, after.Close())
	}
}

// A sync that has failed may have dropped the data, so it must not be tried again.
func TestAFailedSyncIsFatal(t *testing.T) {
	failing := &errorfs.Toggle{Injector: errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSyncData {
			return errorfs.ErrInjected
		}
		return nil
	})}
	s, err := Open(errorfs.Wrap(vfs.NewMem(), failing), "log", fatal)
	require.NoError(t, err)
	failing.On()
	defer func() { require.Regexp(t, "the log in log: .*injected error", recover()) }()
	_ = s.StoreLogs(entries(1, 1, 1))
}
