//go:build external

package cluster

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// A node that cannot write a snapshot keeps all of its log.
func TestALongLogStaysWithinTheDescriptorReserve(t *testing.T) {
	n, conn := crowd(t)
	require.NoError(t, os.RemoveAll(filepath.Join(n.Dir, "snapshots")))
	value := strings.Repeat("v", 1<<20)
	for written := 0; ; written++ {
		require.Less(t, written, 2000, "MiB written")
		conn.Expect("OK", "SET", "k", value)
		tables, _ := filepath.Glob(filepath.Join(n.Dir, "log", "*.sst"))
		if len(tables) > 160 {
			return
		}
	}
}
