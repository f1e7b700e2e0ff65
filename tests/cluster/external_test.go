//go:build external

package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A node that cannot write a snapshot keeps all of its log, and reads it at its next start.
func TestALogMayHaveMoreTablesThanTheNodeHasDescriptors(t *testing.T) {
	const limit = 170
	n := startWithFiles(t, limit)
	snapshots := filepath.Join(n.Dir, "snapshots")
	require.NoError(t, os.RemoveAll(snapshots))
	conn, value := n.Dial(), strings.Repeat("v", 1<<20)
	var tables []string
	for written := 0; len(tables) < limit+20; written++ {
		require.Less(t, written, 2000, "MiB written")
		conn.Expect("OK", "SET", "k", value)
		tables, _ = filepath.Glob(filepath.Join(n.Dir, "log", "*.sst"))
	}
	n.Kill()
	require.NoError(t, os.Mkdir(snapshots, 0o700))
	n.Restart()
	n.Dial().Expect("1048576", "STRLEN", "k")
}
