package logstore

import (
	"testing"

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
	metrics := s.db.Metrics()
	require.Greater(t, metrics.Total().TablesCount, int64(tables/2))
	require.LessOrEqual(t, metrics.FileCache.TableCount, int64(20))
}
