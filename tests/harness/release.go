package harness

import (
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"
)

// firstRelease is the commit of release 0.1.0.
const firstRelease = "8061a33"

// FirstRelease returns the path of corral 0.1.0. The first call on a machine builds it
// from the repository's history, and keeps it under ToolsDir.
func FirstRelease(t T) string {
	t.Helper()
	path := filepath.Join(ToolsDir(t), "corral-0.1.0", "bin", "corral")
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	lock := flock.New(path + ".lock")
	require.NoError(t, lock.Lock())
	defer lock.Close()
	if _, err := os.Stat(path); err == nil {
		return path
	}
	source := Shell{Dir: t.TempDir()}
	archive := filepath.Join(source.Dir, "source.tar")
	Shell{Dir: Root(t)}.Run(t, "git", "archive", "--output", archive, firstRelease)
	source.Run(t, "tar", "-xf", archive)
	source.Run(t, "go", "build", "-buildvcs=false", "-ldflags", "-X main.version=v0.1.0", "-o", path+".new", "./cmd/corral")
	require.NoError(t, os.Rename(path+".new", path))
	return path
}

// SwitchTo restarts a node on another build, as the manual's rolling upgrade does.
func (n *Node) SwitchTo(program string) {
	n.t.Helper()
	if n.Running() {
		n.Terminate()
	}
	n.Args[0] = program
	n.Start()
	n.Await("corral cluster status to succeed", func() error {
		_, _, err := Shell{}.Try(program, "cluster", "status", "--addr", n.Addr)
		return err
	})
}

// Lead makes a member the leader, unless it is already.
func (n *Node) Lead() {
	n.t.Helper()
	n.Await("a transfer of the leadership", func() error {
		_, err := n.Ask("RAFT", "TRANSFER", n.Addr)
		return err
	})
}
