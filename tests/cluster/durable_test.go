package cluster

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/corral-cache/corral/tests/harness"
	"github.com/corral-cache/corral/tests/scenario"
)

func number(t *testing.T, token string) uint64 {
	n, err := strconv.ParseUint(token, 10, 64)
	require.NoError(t, err)
	return n
}

func TestKillLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	n := harness.StartNode(t, harness.Options{})
	var last uint64
	for round := range 3 {
		key, conn := fmt.Sprint("key", round), n.Dial()
		conn.Expect("1", "BF.ADD", "ids", key)
		token := scenario.Grant(t, conn, key, "LOCK", "1h")
		require.Greater(t, number(t, token), last)
		if last = number(t, token); round == 1 {
			conn.Expect("OK", "SAVE") // the next start is from a snapshot
		}
		load := scenario.Count(t, []string{n.Addr}, 20, 8)
		n.Restart()

		conn = n.Dial()
		load.Verify(conn)
		conn.Expect("[RETRY nil nil]", "GETORLOCK", key)
		conn.Expect("1", "FILL", key, token, "row", "1h")
		for earlier := range round + 1 {
			conn.Expect("1", "BF.EXISTS", "ids", fmt.Sprint("key", earlier))
			conn.Expect("row", "GET", fmt.Sprint("key", earlier))
		}
	}
	digest := n.Dial().Do("DEBUG", "DIGEST").Text
	n.Terminate()
	n.Restart()
	n.Dial().Expect(digest, "DEBUG", "DIGEST")
}

// files describes every file under dir, by path.
func files(dir string) map[string]fs.FileInfo {
	found := map[string]fs.FileInfo{}
	_ = filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil { // a running node deletes files
			found[path] = info
		}
		return nil
	})
	return found
}

func TestDiskIsBoundedAndPrivate(t *testing.T) {
	t.Parallel()
	n := harness.StartNode(t, harness.Options{})
	conn := n.Dial()
	for range rounds(4) {
		churn(t, conn, n)
	}
	harness.Eventually(t, "the log to be cut", func() error {
		var size int64
		for path, info := range files(n.Dir) {
			size += info.Size()
			require.Zero(t, info.Mode().Perm()&0o077, path)
		}
		if size > (5+256)<<20 { // the manual's bound; the rounds write at least 384 MiB
			return fmt.Errorf("1 MiB of data, written over and over, takes %d MiB", size>>20)
		}
		return nil
	})
}

func TestTheDiskShrinksWithTheData(t *testing.T) {
	t.Parallel()
	n := harness.StartNode(t, harness.Options{})
	conn, value := n.Dial(), strings.Repeat("v", 1<<20)
	conn.Each(200, func(i int) []any { return []any{"SET", i, value} }, nil)
	conn.Expect("OK", "FLUSHALL")
	harness.Eventually(t, "a snapshot of nothing, and a short log", func() error {
		sizes := map[string]int64{}
		for path, info := range files(n.Dir) {
			sizes[filepath.Ext(path)] += info.Size()
		}
		if sizes[".snap"] > 1<<20 || sizes[".log"] > 255<<20 {
			return fmt.Errorf("the files take %v", sizes)
		}
		return nil
	})
}

// A limit on the size of its files stands in for a full disk.
func TestNodeWhoseDiskFailsStopsAndTheOthersGoOn(t *testing.T) {
	c := start(t)
	leader, n := c.Leader(), c.Followers()[0]
	n.Kill()
	args := n.Args
	n.Args = append([]string{"sh", "-c", `ulimit -f 1024 && exec "$@"`, "sh"}, args...)
	n.Restart()
	conn := leader.Dial()
	for i := 0; n.Running(); i++ {
		require.Less(t, i, 1000, "the node ignores its disk")
		conn.Expect("OK", "SET", i, strings.Repeat("v", 100<<10))
	}
	require.Equal(t, 1, n.Wait())
	require.Regexp(t, "corral: the log in "+n.Dir+".*file too large.*if the disk is full, make room", n.Log())
	conn.Expect("OK", "SET", "k", "v")
	n.Args = args
}

func TestSecondProcessIsRefused(t *testing.T) {
	t.Parallel()
	first, second := harness.StartNode(t, harness.Options{}), harness.NewNode(t, harness.Options{})
	setFlag(second, "--dir", first.Dir)
	require.Equal(t, "corral: the data directory "+first.Dir+" is in use by another process", requireRefusal(t, second))
	first.Dial().Expect("OK", "SET", "k", "v")
}

func TestNewerFormatIsRefusedUntouched(t *testing.T) {
	t.Parallel()
	n := harness.StartNode(t, harness.Options{})
	n.Terminate()
	require.NoError(t, os.WriteFile(filepath.Join(n.Dir, "node.json"), []byte(`{"format":3}`), 0o600))
	before := files(n.Dir)
	require.Contains(t, requireRefusal(t, n), "has format 3, and this version of Corral reads formats 1 to 2")
	after := files(n.Dir)
	require.Len(t, after, len(before))
	for path, info := range before {
		require.Equal(t, info.ModTime(), after[path].ModTime(), path)
	}
}

func TestBadClusterFlags(t *testing.T) {
	t.Parallel()
	for want, options := range map[string]harness.Options{
		"a cluster needs --secret":    {Flags: []string{"--peers", "127.0.0.1:1"}},
		"needs at least 16":           {Flags: []string{"--secret", "hunter2"}},
		`"node-a" is not a HOST:PORT`: {Flags: []string{"--peers", "node-a", "--secret", harness.Secret}},
		"another node can dial":       {Flags: []string{"--peer-advertise", "0.0.0.0:16379", "--secret", harness.Secret}},
		"--memory is for a single":    {Memory: true, Flags: []string{"--peers", "127.0.0.1:1", "--secret", harness.Secret}},
	} {
		said := requireRefusal(t, harness.NewNode(t, options))
		require.Contains(t, said, want)
		require.NotContains(t, said, "hunter2")
	}
}
