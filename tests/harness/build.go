package harness

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/require"
)

var (
	root   = sync.OnceValues(findRoot)
	binary = sync.OnceValues(func() (string, error) { return Build("corral") })
)

// Root returns the top folder of the source tree.
func Root(t T) string {
	t.Helper()
	dir, err := root()
	require.NoError(t, err)
	return dir
}

// Binary returns the path of corral, built from this tree.
func Binary(t T) string {
	t.Helper()
	path, err := binary()
	require.NoError(t, err)
	return path
}

func findRoot() (string, error) {
	out, err := exec.Command("go", "env", "GOMOD").Output()
	return filepath.Dir(strings.TrimSpace(string(out))), err
}

// Build builds corral with flags of go build, and returns its path. That is always
// the same for one name, since the go command does not link again what is up to
// date. The lock lets one test package link for all.
func Build(name string, flags ...string) (string, error) {
	dir, err := root()
	if err != nil {
		return "", err
	}
	if err := declareSources(dir); err != nil {
		return "", err
	}
	path := filepath.Join(dir, "tests", ".bin", name)
	if Raced {
		path += "-race"
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	args := []string{"build", "-buildvcs=false", "-race=" + strconv.FormatBool(Raced), "-o", path}
	cmd := exec.Command("go", slices.Concat(args, flags, []string{"./cmd/corral"})...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building corral: %w\n%s", err, out)
	}
	return path, nil
}

// declareSources lists the server's folders. go test watches what a test reads,
// and would otherwise report a cached pass after the server has changed.
func declareSources(dir string) error {
	return filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "docs", "tests"}, entry.Name()) {
			return fs.SkipDir
		}
		return err
	})
}
