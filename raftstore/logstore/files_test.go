package logstore

import (
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/require"
)

func TestALongLogKeepsFewFilesOpen(t *testing.T) {
	const tables = 150
	s, err := Open(vfs.NewMem(), "log", fatal)
	require.NoError(t, err)
	defer s.Close()
	for index := uint64(1); index <= tables; index++ {
		require.NoError(t, s.StoreLogs(entries(index, index, 1)))
		require.NoError(t, s.db.Flush())
	}
	for index := uint64(1); index <= tables; index++ {
		require.NoError(t, s.GetLog(index, new(raft.Log)))
	}
	require.Greater(t, s.db.Metrics().Total().TablesCount, int64(tables/2))
	// Pebble closes tables in the background.
	require.Eventually(t, func() bool { return s.db.Metrics().FileCache.TableCount <= 16 }, time.Minute, time.Millisecond)
}
