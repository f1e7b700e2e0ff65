package operations

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/corral-cache/corral/tests/harness"
)

func restore(t *testing.T, file string) *harness.Node {
	n := harness.NewNode(t, harness.Options{})
	succeed(t, "restore", file, "--dir", n.Dir)
	n.Restart()
	return n
}

func TestBackupUnderWritesThenRestore(t *testing.T) {
	c := startCluster(t)
	conn, value := c.Leader().Dial(), strings.Repeat("v", 1000)
	conn.Each(5000, func(i int) []any { return []any{"SET", i, value} }, nil)
	conn.Expect("1", "BF.ADD", "ids", "old")
	conn.Expect("0", "BF.CHECK", "ids", "new")
	conn.Expect("OK", "GUARD.SET", "p:", "FILTER", "ids")
	conn.Expect("OK", "MSET", "a", 0, "b", 0)
	inFlight := conn.Do("GETORLOCK", "loading", "LOCK", "1h").Items[2]

	var writing errgroup.Group
	writer, done := c.Leader().Dial(), make(chan struct{})
	writing.Go(func() (err error) {
		for i := 1; err == nil; i++ {
			select {
			case <-done:
				return nil
			default:
				_, err = writer.Call("MSET", "a", i, "b", i)
			}
		}
		return err
	})
	acknowledged := conn.Do("GET", "a").Int()
	file := filepath.Join(t.TempDir(), "backup")
	succeed(t, at(c.Followers()[0], "backup", file)...)
	close(done)
	require.NoError(t, writing.Wait())
	conn.Expect("1", "BF.ADD", "ids", "new")
	lastToken := conn.Do("GETORLOCK", "later").Items[2].Int()
	info, err := os.Stat(file)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())

	conn = restore(t, file).Dial()
	conn.Expect("5003", "DBSIZE")
	conn.Expect(value, "GET", 4999)
	pair := conn.Do("MGET", "a", "b").Items
	require.Equal(t, pair[0], pair[1], "the backup is of one moment")
	require.GreaterOrEqual(t, pair[0].Int(), acknowledged)

	conn.Expect("1", "BF.CHECK", "ids", "new")
	require.Contains(t, conn.Do("GUARD.LIST").String(), "backup")
	conn.Expect("0", "FILL", "loading", inFlight.Text, "v", 60)
	require.Greater(t, conn.Do("GETORLOCK", "p:new").Items[2].Int(), lastToken)
}

func TestBackupAndRestoreDestroyNothing(t *testing.T) {
	t.Parallel()
	n := harness.StartNode(t, harness.Options{})
	conn, file := n.Dial(), filepath.Join(t.TempDir(), "backup")
	for _, value := range []string{"first", "second"} {
		conn.Expect("OK", "SET", "k", value)
		succeed(t, at(n, "backup", file)...)
	}
	restore(t, file).Dial().Expect("second", "GET", "k")

	notes := harness.WriteFile(t, "my notes")
	refused(t, "left alone", at(n, "backup", notes)...)
	refused(t, "not empty", "restore", file, "--dir", filepath.Dir(notes))
	kept, _ := os.ReadFile(notes)
	require.Equal(t, "my notes", string(kept))

	conn.Expect("OK", "SET", "k", "third")
	n.Terminate()
	refused(t, "not empty", "restore", file, "--dir", n.Dir)
	refused(t, "cannot use the node", at(n, "backup", file)...)
	left, _ := filepath.Glob(file + "*")
	require.Equal(t, []string{file}, left)
	n.Restart()
	n.Dial().Expect("third", "GET", "k")

	whole, err := os.ReadFile(file)
	require.NoError(t, err)
	flipped := slices.Clone(whole)
	flipped[len(whole)-10] ^= 1
	for _, bad := range [][]byte{nil, whole[:10], whole[:len(whole)/2], whole[:len(whole)-1], flipped, []byte("REDIS0011")} {
		path, dir := harness.WriteFile(t, string(bad)), filepath.Join(t.TempDir(), "data")
		refused(t, path, "restore", path, "--dir", dir)
		require.NoDirExists(t, dir)
	}
}

func TestBackupWithoutQuorumMustBeAskedFor(t *testing.T) {
	c := startCluster(t)
	survivor, file := c.Nodes[0], filepath.Join(t.TempDir(), "backup")
	survivor.Dial().Expect("OK", "SET", "k", "v")
	c.Nodes[1].Kill()
	c.Nodes[2].Kill()
	survivor.WaitLog("without quorum")
	refused(t, "--without-quorum", at(survivor, "backup", file)...)
	require.NoFileExists(t, file)
	succeed(t, at(survivor, "backup", file, "--without-quorum")...)
	restore(t, file).Dial().Expect("v", "GET", "k")
}
