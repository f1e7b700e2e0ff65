package logstore

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"
)

func (s *Store) db() *pebble.DB { return s.layout.(*pebbleLog).db }

// None of these losses leaves the log any shorter.
func TestALostVoteOrRewriteIsNoticed(t *testing.T) {
	for damaged, write := range map[string]func(s *Store){
		"candidate": func(s *Store) { require.NoError(t, s.Set([]byte("vote"), []byte("candidate"))) },
		string(logKey(math.MaxUint64)): func(s *Store) {
			require.NoError(t, s.DeleteRange(3, 5))
			require.NoError(t, s.StoreLogs(entries(3, 4, 2)))
		},
	} {
		dir := t.TempDir()
		s := open(t, vfs.Default, dir, true)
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
	s := open(t, vfs.NewMem(), "log", true)
	defer s.Close()
	require.NoError(t, s.StoreLogs(entries(1, 3, 1)))
	require.NoError(t, s.db().Delete(logKey(2), pebble.Sync))
	require.PanicsWithError(t, "the log in log: it is damaged: entry 2 is missing", func() { _ = s.GetLog(2, new(raft.Log)) })
}

func TestALongLogKeepsFewFilesOpen(t *testing.T) {
	const tables = 150
	s := open(t, vfs.NewMem(), "log", true)
	defer s.Close()
	for index := uint64(1); index <= tables; index++ {
		require.NoError(t, s.StoreLogs(entries(index, index, 1)))
		require.NoError(t, s.db().Flush())
	}
	for index := uint64(1); index <= tables; index++ {
		require.NoError(t, s.GetLog(index, new(raft.Log)))
	}
	require.Greater(t, s.db().Metrics().Total().TablesCount, int64(tables/2))
	// Pebble closes tables in the background.
	require.Eventually(t, func() bool { return s.db().Metrics().FileCache.TableCount <= 16 }, time.Minute, time.Millisecond)
}

func TestFormat1HasAKeyForEachPartOfAVote(t *testing.T) {
	s := open(t, vfs.NewMem(), "log", true)
	defer s.Close()
	require.NoError(t, s.SetUint64([]byte(voteTerm), 2))
	require.NoError(t, s.Set([]byte(voteCandidate), []byte("long")))
	for key, want := range map[string]string{"aLastVoteTerm": "\x00\x00\x00\x00\x00\x00\x00\x02", "aLastVoteCand": "long"} {
		stored, closer, err := s.db().Get([]byte(key))
		require.NoError(t, err)
		require.Equal(t, want, string(stored))
		require.NoError(t, closer.Close())
	}
}
